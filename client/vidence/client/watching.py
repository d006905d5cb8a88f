"""Follows the change log across restarts of the gateway."""

import time
from collections.abc import Iterator

from vidence.client.connection import Connection
from vidence.common.errors import Unavailable
from vidence.v1.library_pb2 import WatchChangesRequest, WatchChangesResponse

_PAUSE_SECONDS = 0.5


def watch(
    connection: Connection, cursor: int, *, with_progress: bool = False
) -> Iterator[WatchChangesResponse]:
    while True:
        request = WatchChangesRequest(cursor=cursor, with_progress=with_progress)
        try:
            for event in connection.stream(connection.library.WatchChanges, request):
                cursor = event.change.cursor or cursor
                yield event
        except Unavailable:
            time.sleep(_PAUSE_SECONDS)
            if not connection.comes_back():
                raise
