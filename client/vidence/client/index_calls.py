"""The calls that put videos into a library."""

import copy
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import TypedDict, Unpack

from vidence.client import uploads
from vidence.client.connection import Connected
from vidence.client.indexing import IndexReport, OnProgress, Tracker
from vidence.client.references import selection, wire_tracks
from vidence.client.values import AnyPath, Filter, Quality, enum_number
from vidence.common.errors import Denied, Exhausted, NotFound, Unavailable
from vidence.common.sources.clutter import Exclusions
from vidence.common.sources.walk import S3, Walk, canonical
from vidence.v1 import library_pb2 as api
from vidence.v1 import video_pb2

# Between two looks at what is watched. S3 charges for each, and a large folder takes longer to look through.
_PAUSE_SECONDS = 1
_S3_PAUSE_SECONDS = 15
_PAUSE_SECONDS_PER_FILE = 2e-4


class Choice(TypedDict, total=False):
    """Which files a scan takes."""

    exclude: Iterable[str]  # globs, which the library remembers for these folders
    forget_exclude: Iterable[str]
    include_removed: bool  # also those that a user has removed
    remove_clutter: bool  # erase the videos that are indexed already, but that the scan passes over


class IndexCalls(Connected):
    def index(
        self,
        *paths: AnyPath,
        quality: Quality = "default",
        tags: Mapping[str, str] | None = None,
        tracks: str | Iterable[str] = (),
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **choice: Unpack[Choice],
    ) -> IndexReport:
        """Index files and folders in place, skipping content that is known. One bad file stops no other.

        What a server cannot read under its source roots is uploaded to it. `tracks` chooses among
        "picture", "speech", "text" and "sound", and is all of them by default. `Choice` has the rest.
        """
        tracker = Tracker(self._connection, on_progress)
        self._add(_request(paths, quality, tags, tracks, choice), tracker, None)
        return tracker.finish(wait=wait)

    def watch(
        self,
        *paths: AnyPath,
        quality: Quality = "default",
        tags: Mapping[str, str] | None = None,
        tracks: str | Iterable[str] = (),
        on_progress: OnProgress | None = None,
        **choice: Unpack[Choice],
    ) -> Iterator[IndexReport]:
        """Keep indexing these paths as they change, each file once it is fully written.

        Yields a report of the first look, and of each later one that has news. It looks, rather than asking
        the system for events, because those do not come from a NAS, from S3 or from a drive that returns.
        """
        request, sent = _request(paths, quality, tags, tracks, choice, watching=True), uploads.Sent()
        shortest = _S3_PAUSE_SECONDS if any(path.startswith(S3) for path in request.paths) else _PAUSE_SECONDS
        problems: list[str] | None = None
        while True:
            tracker = Tracker(self._connection, on_progress)
            try:
                self._add(request, tracker, sent)
                report = tracker.finish(wait=True)
            except (Unavailable, NotFound, Exhausted) as error:
                if problems is None:
                    raise
                report = IndexReport(problems=[str(error)])
            # These are wishes of the moment, which must not undo what is done later.
            request.include_removed = request.remove_clutter = False
            del request.forget_exclude[:]
            is_first, earlier, problems = problems is None, set(problems or ()), report.problems
            report.problems = [problem for problem in problems if problem not in earlier]
            if not is_first:
                report.clutter, report.notes = [], []
            if is_first or report.indexed or report.failed or report.missing or report.problems:
                yield report
            time.sleep(shortest + report.unchanged * _PAUSE_SECONDS_PER_FILE)

    def _add(self, request: api.RegisterFilesRequest, tracker: Tracker, sent: uploads.Sent | None) -> None:
        try:
            for batch in self._connection.stream(self._connection.library.RegisterFiles, request):
                tracker.report.unchanged += batch.unchanged
                tracker.report.passed_over += batch.passed_over
                tracker.report.missing += batch.missing
                tracker.report.redated += batch.redated
                tracker.report.removed_earlier += batch.removed_earlier
                tracker.report.clutter += batch.clutter
                tracker.report.notes += batch.notes
                tracker.report.problems += batch.problems
                tracker.add(batch.videos, batch.cursor)
        except Denied:
            if len(request.paths) > 1:
                for path in request.paths:  # some of them may lie under the roots
                    single = copy.copy(request)
                    single.paths[:] = [path]
                    self._add(single, tracker, sent)
            elif request.paths[0].startswith(S3):
                raise
            else:
                header = api.UploadHeader(tags=request.tags, quality=request.quality, tracks=request.tracks)
                walk = Walk(
                    list(request.paths), exclusions=Exclusions(product(request.paths, request.exclude))
                )
                uploads.send_all(self._connection, walk, header, tracker, sent)

    def retry(
        self,
        *videos: AnyPath,
        where: Filter = Filter(),
        tracks: str | Iterable[str] = (),
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> IndexReport:
        """Index failed videos again, and resume pending ones: those named, or all that pass the filter.

        Those that lack any of `tracks` gain them.
        """
        tracker = Tracker(self._connection, on_progress)
        request = api.RetryVideosRequest(selection=selection(videos, where), tracks=wire_tracks(tracks))
        for batch in self._connection.stream(self._connection.library.RetryVideos, request):
            tracker.add(batch.videos, batch.cursor)
        return tracker.finish(wait=wait)


def _request(
    paths: Iterable[AnyPath],
    quality: Quality,
    tags: Mapping[str, str] | None,
    tracks: str | Iterable[str],
    choice: Choice,
    *,
    watching: bool = False,
) -> api.RegisterFilesRequest:
    if unknown := choice.keys() - Choice.__annotations__.keys():
        raise TypeError(f"A scan takes no argument '{min(unknown)}'.")
    return api.RegisterFilesRequest(
        paths=map(canonical, paths),
        tags=tags,
        quality=enum_number(video_pb2.Quality, quality),
        watching=watching,
        tracks=wire_tracks(tracks),
        **choice,
    )
