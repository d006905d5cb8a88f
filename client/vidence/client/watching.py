"""Follows a log across restarts of the gateway."""

import time
from collections.abc import Iterator

import grpc

from vidence.client.connection import Connection, Request, Response
from vidence.common.errors import Unavailable
from vidence.v1.library_pb2 import WatchChangesRequest, WatchChangesResponse

_PAUSE_SECONDS = 0.5


def resuming(
    connection: Connection, method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request
) -> Iterator[Response]:
    """Sends the request again whenever the stream breaks, so the caller must keep its cursor up to date."""
    while True:
        try:
            yield from connection.stream(method, request)
        except Unavailable:
            time.sleep(_PAUSE_SECONDS)
            if not connection.comes_back():
                raise


def watch(
    connection: Connection, cursor: int, *, with_progress: bool = False
) -> Iterator[WatchChangesResponse]:
    request = WatchChangesRequest(cursor=cursor, with_progress=with_progress)
    for event in resuming(connection, connection.library.WatchChanges, request):
        request.cursor = event.change.cursor or request.cursor
        yield event
