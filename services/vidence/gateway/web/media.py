"""Answers with a picture or a video itself, and in ranges, which browsers need for seeking."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Send

from vidence.common.errors import Exhausted, NotReady, OutOfRange, VidenceError
from vidence.gateway.web.calls import Call
from vidence.gateway.web.failures import failure_response
from vidence.gateway.web.public_methods import PublicMethod
from vidence.v1.media_pb2 import Media

# The app adds the content's hash to a media URL under this name, so that a browser may keep the answer.
VERSION = "v"
_OFFSET = "offset_bytes"
# HTTP lets a server answer any other form, such as several ranges, with the whole file.
_RANGE = re.compile(r"bytes=(?:(?P<first>[0-9]{1,18})-(?P<last>[0-9]{1,18})?|-(?P<suffix>[0-9]{1,18}))")
_BUSY_SECONDS = 0.25


class _Download(StreamingResponse):
    async def stream_response(self, send: Send) -> None:
        # Once the headers have gone, only a connection that closes early can say that a download has failed.
        with suppress(VidenceError):
            await super().stream_response(send)


def _range_in(http: Request) -> re.Match[str] | None:
    return _RANGE.fullmatch(http.headers.get("range", ""))


def fields_for_range(http: Request, method: PublicMethod) -> dict[str, str]:
    """Give the request's field that makes its first answer start where the range does."""
    asked = _range_in(http)
    reads_from_offset = _OFFSET in method.request_type.DESCRIPTOR.fields_by_name
    return {_OFFSET: asked["first"]} if asked and asked["first"] and reads_from_offset else {}


def response(http: Request, method: PublicMethod, request: Any, first: Media, call: Call) -> Response:
    """Answer `request`, to which the method's first response held `first`."""
    headers = {"content-length": str(first.size_bytes)}
    if VERSION in http.query_params:
        headers |= {"cache-control": "private, max-age=86400", "vary": "cookie, authorization"}
    if method.gives_stream:
        return _Download(_streamed(first, call), headers=headers, media_type=first.media_type)
    headers["accept-ranges"] = "bytes"
    part = _part_wanted(http, request, first)
    if part is not None:
        if not part:
            error = OutOfRange(f"The range lies outside the file, which has {first.size_bytes:,} bytes.")
            return failure_response(error, {"content-range": f"bytes */{first.size_bytes}"})
        headers["content-length"] = str(len(part))
        headers["content-range"] = f"bytes {part[0]}-{part[-1]}/{first.size_bytes}"
    status, wanted = (206, part) if part else (200, range(first.size_bytes))
    if http.method == "HEAD" or len(first.data) == len(wanted) == first.size_bytes:
        return Response(first.data, status, headers, first.media_type)
    return _Download(_read(wanted, request, first, call), status, headers, first.media_type)


def _part_wanted(http: Request, request: Any, first: Media) -> range | None:
    """Return the positions of the wanted bytes, or None for the whole file."""
    size, offset = first.size_bytes, getattr(request, _OFFSET, 0)
    if asked := _range_in(http):
        if asked["suffix"]:
            return range(max(0, size - int(asked["suffix"])), size)
        return range(int(asked["first"]), min(size, int(asked["last"] or size) + 1))
    if (offset or _OFFSET in http.query_params) and len(first.data) < size:
        return range(offset, offset + len(first.data))
    return None


async def _read(wanted: range, request: Any, piece: Media, call: Call) -> AsyncIterator[bytes]:
    """Make one call for each piece, so that a paused player holds no place at the gate."""
    position, offset, content_hash = wanted.start, getattr(request, _OFFSET, 0), piece.content_hash
    while position < wanted.stop and call.is_connected:
        if not offset <= position < offset + len(piece.data):
            request.offset_bytes = offset = position
            piece = await _next_piece(request, call)
            if piece.content_hash != content_hash or not piece.data:
                raise NotReady("The video was replaced while it was being sent.")
        data = piece.data[position - offset : wanted.stop - offset]
        position += len(data)
        yield data


async def _next_piece(request: Any, call: Call) -> Media:
    """Wait for a place at the gate, because a download that has begun cannot be told to try again."""
    while True:
        try:
            piece: Media = (await call.again(request)).media
            return piece
        except Exhausted:
            if not call.is_connected:
                raise
            await asyncio.sleep(_BUSY_SECONDS)


async def _streamed(first: Media, call: Call) -> AsyncIterator[bytes]:
    yield first.data
    while following := await call.next():
        yield following.media.data
