"""Streams the change log, and the progress of running jobs, to callers."""

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from vidence.common.errors import OutOfRange
from vidence.common.runtime.bus import Topic
from vidence.gateway.catalog import changes
from vidence.gateway.context import Library
from vidence.gateway.log_consumer import follow
from vidence.v1.library_pb2 import Progress, WatchChangesRequest, WatchChangesResponse


class Watchers:
    def __init__(self, library: Library) -> None:
        self._library = library
        # What wakes each watcher, and each video's latest progress, so that a slow one holds nothing back.
        self._watchers: dict[threading.Event, dict[str, Progress] | None] = {}
        library.runtime.bus.listen(Topic.CHANGED, self._wake)
        library.runtime.bus.listen(Topic.PROGRESS, self._relay)
        library.runtime.on_stop.callback(self._wake, b"")

    def _wake(self, _: bytes) -> None:
        for woken in list(self._watchers):
            woken.set()

    def _relay(self, payload: bytes) -> None:
        progress = Progress.FromString(payload)
        for latest in list(self._watchers.values()):
            if latest is not None:
                latest[progress.video_id] = progress

    def stream(
        self, request: WatchChangesRequest, confined_to: Mapping[str, str], is_active: Callable[[], bool]
    ) -> Iterator[WatchChangesResponse]:
        if not 0 <= request.cursor <= (head := self._library.catalog.head().cursor):
            raise OutOfRange(f"cursor is {request.cursor}, but this library's changes run from 0 to {head}.")
        with self._library.catalog.reading() as connection:
            if 0 < request.cursor < changes.reader_cursor(connection, changes.FORGOTTEN):
                raise OutOfRange(
                    f"The cursor {request.cursor} has expired: watch from 0 for all that remains."
                )
        woken, read = threading.Event(), partial(changes.read_changes, confined_to=confined_to)
        self._watchers[woken] = {} if request.with_progress and not confined_to else None
        try:
            for page, _ in follow(self._library, read, request.cursor, is_active, woken):
                while latest := self._watchers[woken]:
                    yield WatchChangesResponse(progress=latest.popitem()[1])
                yield from (WatchChangesResponse(change=change) for change in page)
        finally:
            del self._watchers[woken]
