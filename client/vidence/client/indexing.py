"""Follows videos from queued to searchable or failed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from vidence.client.connection import Connection
from vidence.client.values import Video
from vidence.client.watching import watch
from vidence.common.errors import NotFound
from vidence.v1 import video_pb2
from vidence.v1.library_pb2 import GetVideoRequest


@dataclass
class IndexReport:
    indexed: list[Video] = field(default_factory=list)
    failed: list[Video] = field(default_factory=list)
    pending: list[Video] = field(default_factory=list)  # only if the call was told not to wait
    unchanged: int = 0  # files whose content was searchable already
    passed_over: int = 0  # files that are not videos
    missing: int = 0  # videos whose last file has gone since the time before
    redated: int = 0  # videos that were indexed already, and have gained a date or a better one
    removed_earlier: int = 0  # files that stay out because a user has removed them
    clutter: list[str] = field(default_factory=list)  # files in the library that scans pass over
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # folders that could not be read, and refused uploads


@dataclass(frozen=True)
class IndexProgress:
    scanning: bool  # while this holds, the totals still grow
    videos_done: int
    videos: int
    bytes_done: float
    bytes: int
    # For each track, how many videos are done with it, and how many have it or are to gain it.
    tracks: Mapping[str, tuple[int, int]] = field(default_factory=dict)


OnProgress = Callable[[IndexProgress], None]


class Tracker:
    def __init__(self, connection: Connection, on_progress: OnProgress | None) -> None:
        self.report = IndexReport()
        self._connection = connection
        self._on_progress = on_progress
        self._open: dict[str, video_pb2.Video] = {}
        self._sizes: dict[str, int] = {}
        self._fractions: dict[str, float] = {}
        self._bytes = self._bytes_done = 0.0
        self._cursor: int | None = None
        self._tracks: Counter[str] = Counter()
        self._waiting: Counter[str] = Counter()
        self._pending: dict[str, list[str]] = {}

    def add(self, videos: Iterable[video_pb2.Video], cursor: int) -> None:
        """`cursor` is a change from before any of these videos could have finished."""
        for video in videos:
            if video.video_id not in self._sizes:
                self._cursor = cursor if self._cursor is None else min(self._cursor, cursor)
                self._open[video.video_id], self._sizes[video.video_id] = video, video.size_bytes
                self._bytes += video.size_bytes
                self._tracks.update(video.tracks.keys())
                self._update(video.video_id, video)
        self._tell(scanning=True)

    def finish(self, *, wait: bool) -> IndexReport:
        if wait and self._open:
            self._tell(scanning=False)
            for event in watch(
                self._connection, self._cursor or 0, with_progress=self._on_progress is not None
            ):
                if event.progress.video_id in self._open:
                    self._advance(event.progress.video_id, event.progress.fraction)
                elif event.change.video_id in self._open:
                    self._update(event.change.video_id, event.change.video)
                else:
                    continue
                self._tell(scanning=False)
                if not self._open:
                    break
        self.report.pending = [Video.of(video) for video in self._open.values()]
        return self.report

    def _update(self, video_id: str, video: video_pb2.Video) -> None:
        pending = [
            name
            for name, it in video.tracks.items()
            if video.indexing and it.state == video_pb2.STATE_PENDING
        ]
        self._waiting.subtract(self._pending.get(video_id, ()))
        self._waiting.update(pending)
        self._pending[video_id] = pending
        if not video.indexing or (pending and "picture" not in pending):
            self._advance(video_id, 1)
        if not video.indexing:
            queued = self._open.pop(video_id)
            video = video if video.video_id else self._successor(queued)
            if video.indexing:  # a successor that is still gaining tracks
                self.add([video], self._cursor or 0)
            elif video.video_id:
                (self.report.failed if video.error else self.report.indexed).append(Video.of(video))

    def _successor(self, deleted: video_pb2.Video) -> video_pb2.Video:
        """A file that proved to hold other footage is a new video. One that a user removed has none."""
        for path in deleted.paths[:1]:
            with suppress(NotFound):
                return self._connection.call(
                    self._connection.library.GetVideo, GetVideoRequest(video=path)
                ).video
        return video_pb2.Video()

    def _advance(self, video_id: str, fraction: float) -> None:
        self._bytes_done += (fraction - self._fractions.get(video_id, 0)) * self._sizes[video_id]
        self._fractions[video_id] = fraction

    def _tell(self, *, scanning: bool) -> None:
        if self._on_progress:
            videos = len(self._sizes)
            tracks = {
                name: (max(0, total - self._waiting[name]), total) for name, total in self._tracks.items()
            }
            self._on_progress(
                IndexProgress(
                    scanning, videos - len(self._open), videos, self._bytes_done, int(self._bytes), tracks
                )
            )
