"""SMPTE timecode, at any frame rate."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

_LABEL = re.compile(r"(\d\d)[:;.](\d\d)[:;.](\d\d)([:;.,])(\d{2,3})")
_DROP_FRAME_RATES = {Fraction(30_000, 1001), Fraction(60_000, 1001)}


@dataclass(frozen=True)
class Clock:
    """How a video or a sequence counts its frames."""

    rate: Fraction
    drops_frames: bool = False
    first_frame: int = 0

    @classmethod
    def starting_at(cls, label: str, rate: Fraction) -> Self:
        """A video with no timecode starts at zero."""
        if not (parts := _LABEL.fullmatch(label.strip())):
            return cls(rate)
        hours, minutes, seconds, frames = map(int, parts.group(1, 2, 3, 5))
        clock, minutes = cls(rate, parts[4] != ":" and rate in _DROP_FRAME_RATES), 60 * hours + minutes
        counted = (60 * minutes + seconds) * clock.base + frames
        return cls(rate, clock.drops_frames, counted - clock._dropped * (minutes - minutes // 10))

    @property
    def base(self) -> int:
        """The frames in a second of timecode."""
        return round(self.rate)

    @property
    def _dropped(self) -> int:
        """The labels that are skipped at the start of each minute, except of every tenth."""
        return self.base // 15 * self.drops_frames

    def label(self, frame: int) -> str:
        per_minute = 60 * self.base - self._dropped
        tens, within = divmod(frame, 10 * per_minute + self._dropped)
        counted = frame + self._dropped * (9 * tens + max(0, within - self._dropped) // per_minute)
        seconds, frames = divmod(counted, self.base)
        mark = ";" if self.drops_frames else ":"
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"

    def at_rate(self, rate: Fraction) -> "Clock":
        """Return a clock that starts at the same timecode, but for its frames."""
        if rate == self.rate:
            return self
        return Clock.starting_at(self.label(self.first_frame)[:8] + ":00", rate)
