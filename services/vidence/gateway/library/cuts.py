"""The spans of a timeline or a reel, with all that is known of their videos."""

import os
from dataclasses import dataclass
from fractions import Fraction
from typing import Self
from urllib.parse import quote

from vidence.common.sources.walk import S3
from vidence.gateway.catalog import lookup
from vidence.gateway.context import Library
from vidence.gateway.library.renditions import Original, Renditions
from vidence.gateway.library.timecode import Clock
from vidence.internal.v1.rendition_pb2 import Rendition, SourceClock
from vidence.v1.video_pb2 import Video


@dataclass(frozen=True)
class Source:
    video: Video
    original: Original
    clock: Clock
    sound_channels: int

    @classmethod
    def read(cls, library: Library, renditions: Renditions, reference: str) -> Self:
        with library.catalog.reading() as connection:
            key = lookup.resolve(connection, reference)
            video, original = lookup.read_videos(connection, [key])[key], Original.of(connection, key)
        told = SourceClock.FromString(
            renditions.cached(original, Rendition(kind=Rendition.KIND_SOURCE_CLOCK))
        )
        return cls(
            video, original, Clock.starting_at(told.timecode, Fraction(told.frame_rate)), told.sound_channels
        )

    @property
    def path(self) -> bytes:
        """An upload has only its name, by which an editor links it to a file."""
        return self.original.source.file.path or os.fsencode(self.video.name)

    @property
    def is_on_disk(self) -> bool:
        return self.original.source.file.path.startswith(b"/")

    @property
    def url(self) -> str:
        if self.path.startswith(S3):
            return quote(self.path, safe="/:")
        return f"file://{quote(self.path)}" if self.is_on_disk else quote(self.path, safe="")


@dataclass(frozen=True)
class Cut:
    source: Source
    start_seconds: float
    end_seconds: float

    def frames(self, rate: Fraction) -> range:
        """Return the nearest frames at a rate, counted from the video's start. There is at least one."""
        total = max(1, round(self.source.original.duration_seconds * rate))
        first = min(round(self.start_seconds * rate), total - 1)
        return range(first, max(first + 1, round(self.end_seconds * rate)))
