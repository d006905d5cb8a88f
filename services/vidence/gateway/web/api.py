"""One mapping from HTTP to every public method. docs/http.md describes it."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

from vidence.common import limits
from vidence.common.errors import Cancelled, Exhausted, InvalidInput, NotFound, TimedOut, VidenceError
from vidence.gateway.web import media
from vidence.gateway.web.calls import Backend, Call
from vidence.gateway.web.encoding import to_json
from vidence.gateway.web.failures import described, failure_response
from vidence.gateway.web.folders import Folders
from vidence.gateway.web.public_methods import PublicMethod

_STALLED_UPLOAD_SECONDS = 120


class Api:
    def __init__(self, methods: Mapping[str, PublicMethod], backend: Backend, folders: Folders) -> None:
        self._methods = methods
        self._backend = backend
        self._folders = folders

    async def answer(self, http: Request) -> Response:
        # This comes first, so that a stranger's body is never read.
        visitor = self._folders.with_rights(http, await self._backend.sessions.visitor(http))
        name = http.path_params["name"]
        method = self._methods.get(name)
        if method is None:
            raise NotFound(f"The API has no method {name}.")
        if http.method != "POST" and not method.gives_media:
            raise InvalidInput(f"{name} takes POST, with its request as JSON.")
        argument = await _argument(http, method)
        call = Call(self._backend, http, visitor, method, argument)
        if not method.takes_stream:
            call.watch_caller()
        try:
            response = await _response(http, method, argument, call)
        except VidenceError as error:
            response = failure_response(error)
        response.headers["x-request-id"] = call.request_id
        return response


async def _argument(http: Request, method: PublicMethod) -> object:
    if method.takes_stream:
        first = http.query_params.get("request")
        opening = [] if first is None else [_parse(first, method)]
        length = http.headers.get("content-length", "")
        if (
            not opening
            and length.isdecimal()
            and "size_bytes" in method.request_type.DESCRIPTOR.fields_by_name
        ):
            opening = [_parse(json.dumps({"size_bytes": length}), method)]
        return _upload(http, method, opening, asyncio.get_running_loop())
    if http.method == "POST":
        return _parse(await _body(http) or b"{}", method)
    fields = {name: value for name, value in http.query_params.items() if name != media.VERSION}
    return _parse(json.dumps(fields | media.fields_for_range(http, method)), method)


async def _body(http: Request) -> bytes:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if max(len(body), int(http.headers.get("content-length", 0))) > limits.MESSAGE_BYTES:
            raise Exhausted(f"The request is larger than the limit of {limits.MESSAGE_BYTES:,} bytes.")
    return bytes(body)


def _parse(text: str | bytes, method: PublicMethod) -> Message:
    name = method.request_type.DESCRIPTOR.name
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict):
            raise InvalidInput(f"The request must be a JSON object with the fields of {name}.")
        request: Message = method.request_type()
        return json_format.ParseDict(fields, request)
    except (json_format.ParseError, ValueError, TypeError, RecursionError) as error:
        raise InvalidInput(
            f"The request is not a valid {name}: {' '.join(str(error).split())[:500]}"
        ) from None


def _upload(
    http: Request, method: PublicMethod, opening: list[Message], loop: asyncio.AbstractEventLoop
) -> Iterator[Message]:
    """Runs in the call's thread, and takes the body from the loop no faster than the call stores it."""
    yield from opening
    body = http.stream()

    async def next_chunk() -> bytes:
        try:
            return await asyncio.wait_for(anext(body, b""), _STALLED_UPLOAD_SECONDS)
        except ClientDisconnect:
            raise Cancelled("The upload was broken off.") from None
        except TimeoutError:
            raise TimedOut(f"The upload sent nothing for {_STALLED_UPLOAD_SECONDS} seconds.") from None

    while chunk := asyncio.run_coroutine_threadsafe(next_chunk(), loop).result():
        yield method.request_type(chunk=chunk)


async def _response(http: Request, method: PublicMethod, argument: object, call: Call) -> Response:
    first = await call.next()  # a call that fails at once still gets its own status
    if first is None and not call.is_connected:
        raise Cancelled("The caller went away.")
    if method.gives_media:
        return media.response(http, method, argument, first.media, call)
    if method.gives_stream:
        return StreamingResponse(_lines(first, call), media_type="application/x-ndjson")
    return Response(to_json(first), media_type="application/json")


async def _lines(response: Any, call: Call) -> AsyncIterator[str]:
    try:
        while response is not None:
            yield to_json(response) + "\n"
            response = await call.next()
    except VidenceError as error:
        yield json.dumps(described(error)) + "\n"
