"""Notices when the subtitle files beside a video come, change or go."""

import functools
import hashlib
import os
from collections.abc import Iterable, Mapping

from vidence.common.sources.subtitle_files import subtitles_in
from vidence.common.sources.walk import stamp_of
from vidence.gateway.catalog import files, tracks
from vidence.gateway.catalog.database import Connection


class SubtitleStamps:
    def __init__(self) -> None:
        self.stored: Mapping[bytes, str] = {}
        self._in_folder = functools.lru_cache(64)(subtitles_in)

    def of(self, video: bytes) -> str | None:
        if not (paths := self._in_folder(video[: video.rfind(b"/")] or b"/").get(video)):
            return None
        stamps = [(os.path.basename(path), stamp_of(path)) for path in paths]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]

    def have_changed(self, video: bytes) -> bool:
        return self.of(video) != self.stored.get(video)

    def follow(self, connection: Connection, key: int, paths: Iterable[bytes]) -> None:
        for path in paths:
            stamp, stored = self.of(path), self.stored.get(path)
            if stamp or stored:
                files.note_subtitles(connection, path, stamp)
            if stamp != stored:
                tracks.redo(connection, "speech", key)
