"""Answers with a picture or a video itself, and in ranges, which browsers need for seeking."""

import re
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from vidence.common.errors import OutOfRange
from vidence.gateway.web.calls import Call
from vidence.gateway.web.public_methods import PublicMethod
from vidence.v1.media_pb2 import Media

_OFFSET = "offset_bytes"


def _range_of(http: Request) -> tuple[int, int | None] | None:
    """Its first and last byte. Any other form of range may be ignored, and browsers send none."""
    asked = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", http.headers.get("range", ""), re.ASCII)
    return asked and (int(asked[1]), int(asked[2]) if asked[2] else None)


def _reads_from_offset(method: PublicMethod) -> bool:
    return _OFFSET in method.request_type.DESCRIPTOR.fields_by_name


def fields_for_range(http: Request, method: PublicMethod) -> dict[str, str]:
    asked = _range_of(http)
    return {_OFFSET: str(asked[0])} if asked and _reads_from_offset(method) else {}


def response(
    http: Request, method: PublicMethod, first: Media, call: Call, offset: int, *, keep: bool
) -> Response:
    """`first` holds the file's bytes from `offset` on."""
    headers = {"cache-control": "private, max-age=86400", "vary": "cookie, authorization"} if keep else {}
    if method.gives_stream:
        headers["content-length"] = str(first.size_bytes)
        return StreamingResponse(_pieces(first, call), headers=headers, media_type=first.media_type)
    headers["accept-ranges"] = "bytes"
    start, last = _range_of(http) or (offset, None)
    data = first.data[max(0, start - offset) : None if last is None else max(0, last + 1 - offset)]
    if not data:
        raise OutOfRange(f"The range lies outside the file, which has {first.size_bytes:,} bytes.")
    if len(data) == first.size_bytes and not _range_of(http):
        return Response(data, headers=headers, media_type=first.media_type)
    headers["content-range"] = f"bytes {start}-{start + len(data) - 1}/{first.size_bytes}"
    return Response(data, 206, headers, first.media_type)


async def _pieces(first: Media, call: Call) -> AsyncIterator[bytes]:
    yield first.data
    while following := await call.next():
        yield following.media.data
