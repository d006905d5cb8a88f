"""The call that copies a video into a library."""

import os
from collections.abc import Iterable, Mapping
from typing import IO

from vidence.client import uploads
from vidence.client.connection import Connected
from vidence.client.indexing import Tracker
from vidence.client.references import wire_tracks
from vidence.client.values import AnyPath, Quality, Video, enum_number
from vidence.common.errors import InvalidInput, NotFound
from vidence.v1 import video_pb2
from vidence.v1.library_pb2 import UploadHeader


class UploadCalls(Connected):
    def upload(
        self,
        file: AnyPath | IO[bytes],
        *,
        video_id: str | None = None,
        name: str | None = None,
        tags: Mapping[str, str] | None = None,
        quality: Quality = "default",
        tracks: str | Iterable[str] = (),
        idempotency_key: str | None = None,
        wait: bool = False,
    ) -> Video:
        """Store a path or a seekable file in the library, and return once it is durable.

        New content under a known `video_id` replaces the old, which stays searchable meanwhile. With
        `wait`, return only when indexing has ended, and see the video's `error` for whether it failed.
        """
        header = UploadHeader(
            video_id=video_id or "",
            name=name or "",
            tags=tags,
            quality=enum_number(video_pb2.Quality, quality),
            tracks=wire_tracks(tracks),
            idempotency_key=idempotency_key or "",
        )
        if isinstance(file, str | os.PathLike):
            try:
                response = uploads.send_path(self._connection, os.fsencode(os.path.expanduser(file)), header)
            except InvalidInput as error:
                raise InvalidInput(f"{file}: {error}") from None
        else:
            response = uploads.send(self._connection, file, header)
        tracker = Tracker(self._connection, on_progress=None)
        tracker.add([response.video], response.cursor)
        report = tracker.finish(wait=wait)
        for video in (*report.indexed, *report.failed, *report.pending):
            return video
        raise NotFound(f"The video {response.video.video_id} was deleted while it was being indexed.")
