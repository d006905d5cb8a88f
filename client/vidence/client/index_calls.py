"""The calls that put videos into a library."""

from collections.abc import Mapping

from vidence.client import uploads
from vidence.client.connection import Connected
from vidence.client.indexing import IndexReport, OnProgress, Tracker
from vidence.client.references import selection
from vidence.client.values import (
    AnyPath,
    Filter,
    Quality,
    enum_number,
)
from vidence.common.errors import Denied
from vidence.common.walk import canonical
from vidence.v1 import library_pb2 as api
from vidence.v1 import video_pb2


class IndexCalls(Connected):
    def index(
        self,
        *paths: AnyPath,
        quality: Quality = "default",
        tags: Mapping[str, str] | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> IndexReport:
        """Index files and folders in place, skipping content that is known. One bad file stops no other.

        What a server cannot read under its source roots is uploaded to it.
        """
        request = api.RegisterFilesRequest(
            paths=map(canonical, paths), tags=tags, quality=enum_number(video_pb2.Quality, quality)
        )
        tracker = Tracker(self._connection, on_progress)
        self._add(request, tracker)
        return tracker.finish(wait=wait)

    def _add(self, request: api.RegisterFilesRequest, tracker: Tracker) -> None:
        try:
            for batch in self._connection.stream(self._connection.library.RegisterFiles, request):
                tracker.report.unchanged += batch.unchanged
                tracker.report.passed_over += batch.passed_over
                tracker.report.problems += batch.problems
                tracker.add(batch.videos, batch.cursor)
        except Denied:
            paths = list(request.paths)
            if len(paths) == 1:
                header = api.UploadHeader(tags=request.tags, quality=request.quality)
                uploads.send_all(self._connection, paths, header, tracker)
            else:
                for path in paths:  # some of them may lie under the roots
                    request.paths[:] = [path]
                    self._add(request, tracker)

    def retry(
        self,
        *videos: AnyPath,
        where: Filter = Filter(),
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> IndexReport:
        """Index failed videos again, and resume pending ones: those named, or all that pass the filter."""
        tracker = Tracker(self._connection, on_progress)
        request = api.RetryVideosRequest(selection=selection(videos, where))
        for batch in self._connection.stream(self._connection.library.RetryVideos, request):
            tracker.add(batch.videos, batch.cursor)
        return tracker.finish(wait=wait)
