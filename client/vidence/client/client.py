"""The synchronous client."""

import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from vidence.client.connection import Connection
from vidence.client.indexing import IndexReport, OnProgress, Tracker
from vidence.client.values import (
    AnyPath,
    Change,
    Filter,
    Hit,
    Hits,
    Moment,
    Quality,
    Status,
    Video,
    enum_number,
    from_message,
)
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.walk import canonical, printable
from vidence.v1 import library_pb2 as api
from vidence.v1 import search_pb2, video_pb2


class Client:
    """Talks to the gateway at `server`, or with none hosts the library in this process.

    With no arguments it follows VIDENCE_SERVER, and then VIDENCE_LIBRARY. A `video` is an id, a file name
    or a path. Every failure is a `VidenceError`. Threads may share one client.
    """

    def __init__(
        self,
        library: AnyPath | None = None,
        *,
        server: str | None = None,
        timeout_seconds: float | None = 120,
    ) -> None:
        self._connection = Connection(library, server, timeout_seconds)
        self._library = self._connection.library
        self._finalizer = weakref.finalize(self, self._connection.close)

    def close(self) -> None:
        """Unfinished indexing in an embedded library resumes with the next `index` or `retry`."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def index(
        self,
        *paths: AnyPath,
        quality: Quality = "default",
        tags: Mapping[str, str] | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> IndexReport:
        """Index files and folders in place, skipping content that is known. One bad file stops no other."""
        request = api.RegisterFilesRequest(
            paths=map(canonical, paths), tags=tags, quality=enum_number(video_pb2.Quality, quality)
        )
        tracker = Tracker(self._connection, on_progress)
        for batch in self._connection.stream(self._library.RegisterFiles, request):
            tracker.report.unchanged += batch.unchanged
            tracker.report.passed_over += batch.passed_over
            tracker.report.problems += batch.problems
            tracker.add(batch.videos, batch.cursor)
        return tracker.finish(wait=wait)

    def search(
        self, text: str, *, where: Filter = Filter(), limit: int | None = 10, allow_partial: bool = False
    ) -> Hits:
        """The best `limit` videos for an English description. A limit of None ranks them all."""
        if limit is not None and limit < 1:
            raise InvalidInput(f"The limit is {limit}, and must be 1 or more.")
        request = search_pb2.SearchRequest(
            text=_text(text), filter=where.to_message(), allow_partial=allow_partial
        )
        hits = Hits()
        while True:
            request.page_size = (
                limits.PAGE_SIZE if limit is None else min(limit - len(hits), limits.PAGE_SIZE)
            )
            page = self._connection.call(self._connection.search.Search, request)
            hits.extend(map(Hit.of_hit, page.hits))
            hits.missing_shards.update(page.missing_shards)
            request.page_token = page.next_page_token
            if not page.next_page_token or len(hits) == limit:
                return hits

    def videos(self, where: Filter = Filter()) -> Iterator[Video]:
        """In the order in which they were added."""
        request = api.ListVideosRequest(filter=where.to_message(), page_size=limits.PAGE_SIZE)
        while True:
            page = self._connection.call(self._library.ListVideos, request)
            yield from map(Video.of, page.videos)
            request.page_token = page.next_page_token
            if not page.next_page_token:
                return

    def get(self, video: AnyPath) -> Video:
        return Video.of(
            self._connection.call(self._library.GetVideo, api.GetVideoRequest(video=_reference(video))).video
        )

    def microshots(self, video: AnyPath) -> list[Moment]:
        """What indexing kept of a video, in order of time."""
        request = api.GetVideoRequest(video=_reference(video), with_microshots=True)
        return [
            Moment.of(moment) for moment in self._connection.call(self._library.GetVideo, request).microshots
        ]

    def tag(
        self,
        *videos: AnyPath,
        tags: Mapping[str, str] | None = None,
        remove: Iterable[str] = (),
        where: Filter = Filter(),
    ) -> int:
        """Set and remove tags on the named videos, or on all that pass the filter. Return how many."""
        request = api.TagVideosRequest(selection=_selection(videos, where), set_tags=tags, remove_tags=remove)
        return self._connection.call(self._library.TagVideos, request).count

    def retry(
        self,
        *videos: AnyPath,
        where: Filter = Filter(),
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> IndexReport:
        """Index failed videos again, and resume pending ones: those named, or all that pass the filter."""
        tracker = Tracker(self._connection, on_progress)
        request = api.RetryVideosRequest(selection=_selection(videos, where))
        for batch in self._connection.stream(self._library.RetryVideos, request):
            tracker.add(batch.videos, batch.cursor)
        return tracker.finish(wait=wait)

    def remove(self, *videos: AnyPath, where: Filter = Filter()) -> int:
        """Erase videos from the library, and return how many. Indexed files are never touched."""
        request = api.DeleteVideosRequest(selection=_selection(videos, where))
        return self._connection.call(self._library.DeleteVideos, request).count

    def status(self, where: Filter = Filter()) -> Status:
        request = api.GetStatusRequest(filter=where.to_message())
        return from_message(Status, self._connection.call(self._library.GetStatus, request))

    def changes(self, cursor: int = 0) -> Iterator[Change]:
        """Every change after `cursor`, in order and without end. Keep each one's cursor to resume from."""
        for event in self._connection.stream(
            self._library.WatchChanges, api.WatchChangesRequest(cursor=cursor)
        ):
            yield Change.of(event.change)


def _text(text: str) -> str:
    """Command-line arguments can hold bytes that are no text, which protobuf would refuse."""
    return printable(text.encode(errors="surrogateescape"))


def _reference(video: AnyPath) -> str:
    name = os.fspath(video)
    return printable(canonical(name)) if os.sep in name else _text(name)


def _selection(videos: Iterable[AnyPath], where: Filter) -> api.Selection:
    return api.Selection(videos=map(_reference, videos), filter=where.to_message())
