"""The part of a video that a request asks for: all of it, a span, or the microshot at a marked time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from vidence.common.errors import InvalidInput
from vidence.common.tracks.records import MICROSHOT_SECONDS, Timeline
from vidence.decoder.microshots import sample
from vidence.decoder.playback import Playback, Shown
from vidence.internal.v1.decoder_pb2 import DecodeRequest

# Durations are shown rounded, and a user may type the one shown.
_ROUNDING_SECONDS = 0.05


@dataclass(frozen=True)
class Part:
    start_seconds: float = 0
    end_seconds: float = math.inf
    mark_seconds: float | None = None

    @classmethod
    def of(cls, request: DecodeRequest) -> Self:
        if request.HasField("mark_seconds"):
            mark, half = _checked(request.mark_seconds), MICROSHOT_SECONDS / 2
            return cls(max(0, mark - half), mark + half, mark)
        if request.HasField("span"):
            start, end = _checked(request.span.start_seconds), request.span.end_seconds
            if not start < end:
                raise InvalidInput(f"The span {start:g}-{end:g} must end after it starts.")
            return cls(start, end)
        return cls()

    def frames(self, playback: Playback) -> Iterator[Shown]:
        """At least one frame, on a clock whose zero is the start of the part."""
        start, end = self.start_seconds, self.end_seconds
        for shown in playback.frames(start, every_frame=self.mark_seconds is not None):
            if shown.end_seconds > start:
                first, last = (min(max(at, start), end) for at in (shown.start_seconds, shown.end_seconds))
                yield Shown(shown.frame, first - start, last - start, shown.lead_seconds)
            if shown.end_seconds >= end:
                return
        if shown.end_seconds <= start or shown.end_seconds + _ROUNDING_SECONDS < (self.mark_seconds or 0):
            raise InvalidInput(
                f"{self.mark_seconds or start:g} s is past the end of the video, "
                f"which is {shown.end_seconds:.1f} s long."
            )

    def sample(self, frames: Iterator[Shown], per_second: float) -> Iterator[tuple[Shown, float, float]]:
        """The frames that may become key frames, each with the start and end of its share."""
        if self.mark_seconds is None:
            yield from sample(frames, per_second)
            return
        marked = shown = next(frames)
        for shown in frames:
            if shown.start_seconds <= self.mark_seconds - self.start_seconds + 1e-6:
                marked = shown
        yield marked, 0, shown.end_seconds

    def on_video_clock(self, timeline: Timeline) -> Timeline:
        return replace(
            timeline,
            key_seconds=timeline.key_seconds + self.start_seconds,
            run_bounds_seconds=timeline.run_bounds_seconds + self.start_seconds,
        )


def _checked(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise InvalidInput(f"{seconds:g} is not a time in a video: give seconds from its start.")
    return seconds
