"""Streams the change log to followers."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from vidence.common.errors import OutOfRange, Unavailable
from vidence.common.runtime.bus import Topic
from vidence.gateway.catalog import changes, customers
from vidence.gateway.catalog.lookup import read_videos
from vidence.gateway.context import Library
from vidence.v1.library_pb2 import Change, Progress, WatchChangesRequest, WatchChangesResponse

# Notifications are best effort, and never come from another embedded process.
_POLL_SECONDS = 0.5


@dataclass(eq=False)
class _Follower:
    woken: threading.Event = field(default_factory=threading.Event)
    # Only each video's latest report is kept, so a slow follower holds nothing back.
    progress: dict[str, Progress] | None = None


class Watchers:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._followers: set[_Follower] = set()
        library.runtime.bus.listen(Topic.CHANGED, self._wake)
        library.runtime.bus.listen(Topic.PROGRESS, self._relay)
        library.runtime.on_stop.callback(self._wake, b"")

    def _wake(self, _: bytes) -> None:
        for follower in list(self._followers):
            follower.woken.set()

    def _relay(self, payload: bytes) -> None:
        progress = Progress.FromString(payload)
        for follower in list(self._followers):
            if follower.progress is not None:
                follower.progress[progress.video_id] = progress

    @contextmanager
    def _following(self, with_progress: bool) -> Iterator[_Follower]:
        follower = _Follower(progress={} if with_progress else None)
        self._followers.add(follower)
        try:
            yield follower
        finally:
            self._followers.remove(follower)

    def stream(
        self, request: WatchChangesRequest, confined_to: Mapping[str, str], is_active: Callable[[], bool]
    ) -> Iterator[WatchChangesResponse]:
        catalog, cursor = self._library.catalog, request.cursor
        if not 0 <= cursor <= (head := catalog.head().cursor):
            raise OutOfRange(f"cursor is {cursor}, but this library's changes run from 0 to {head}.")
        with self._following(request.with_progress and not confined_to) as follower:
            while is_active():
                if self._library.runtime.stopping.is_set():
                    raise Unavailable("The gateway is stopping: watch again from the last cursor.")
                follower.woken.clear()
                with catalog.reading() as connection:
                    page, next_cursor = read_changes(connection, cursor, confined_to)
                while follower.progress:
                    yield WatchChangesResponse(progress=follower.progress.popitem()[1])
                yield from (WatchChangesResponse(change=change) for change in page)
                if next_cursor == cursor:
                    follower.woken.wait(_POLL_SECONDS)
                cursor = next_cursor


def read_changes(
    connection: Connection, cursor: int, confined_to: Mapping[str, str]
) -> tuple[list[Change], int]:
    """The next page of changes that the caller may see, and the cursor after it."""
    rows = changes.changes_after(connection, cursor)
    videos = read_videos(connection, [row.video_key for row in rows])
    page = []
    for row in rows:
        video = videos.get(row.video_key)
        tags = dict(video.tags) if video else row.last_tags or {}
        if confined_to.items() <= tags.items():
            page.append(
                Change(
                    cursor=row.cursor,
                    kind=row.kind,
                    video_id=customers.shown_id(row.video_id),
                    generation=row.generation,
                    video=video,
                )
            )
    return page, rows[-1].cursor if rows else cursor
