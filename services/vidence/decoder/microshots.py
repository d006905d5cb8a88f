"""Cuts a stream of frames into microshots, a window at a time, so that memory does not grow with length."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Timeline
from vidence.decoder import signatures
from vidence.decoder.interestingness import frame_interestingness, microshot_interestingness
from vidence.decoder.playback import Shown
from vidence.decoder.selection import Budget, choose

_WINDOW_CANDIDATES = 180
# Lets ten frames at 29.97 a second pass for a third of a second.
_LEEWAY = 1.01
# A scene that returns within this many microshots needs no new one.
_REMEMBERED = 64
# When assigning a frame to a microshot, being near in time breaks a near tie.
_NEARNESS_PER_SECOND = 0.02
_NEARNESS_SECONDS = 5


@dataclass(frozen=True)
class Candidate:
    """A frame that might be chosen, and the time that it samples."""

    pixels: Array
    key_seconds: float
    start_seconds: float
    end_seconds: float


def sample(frames: Iterable[Shown], per_second: float) -> Iterator[tuple[Shown, float, float]]:
    """The fewest frames that leave no longer gap than one interval, each with its share's start and end.

    The shares cover the whole video, and a video shorter than half an interval gives its last frame.
    """
    interval = _LEEWAY / per_second
    held, start, due = None, 0.0, interval / 2
    for shown in frames:
        # A frame whose time the next one repeats is never on screen.
        if shown.end_seconds > max(due, shown.start_seconds):
            if held is not None:
                boundary = (held.end_seconds + shown.start_seconds) / 2
                if shown.start_seconds - held.start_seconds > 2 * interval:
                    boundary = max(boundary - shown.lead_seconds, held.start_seconds + interval / 4)
                yield held, start, boundary
                start = boundary
            held, due = shown, shown.start_seconds + interval
    yield held or shown, start, shown.end_seconds


@dataclass(frozen=True)
class _Chosen:
    number: int
    signature: signatures.Signature
    key_seconds: float


class Cutter:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._remembered: deque[_Chosen] = deque(maxlen=_REMEMBERED)
        self._key_seconds: list[float] = []
        self._interestingness: list[float] = []
        self._run_bounds = [0.0]
        self._run_microshots: list[int] = []

    def key_frames(self, candidates: Iterator[Candidate]) -> Iterator[Array]:
        """The pixels of each microshot's key frame, in order of time."""
        while window := list(islice(candidates, _WINDOW_CANDIDATES)):
            yield from (window[frame].pixels for frame in self._cut(window))
            window.clear()

    def timeline(self) -> Timeline:
        """Call this when `key_frames` has run out."""
        return Timeline(
            np.array(self._key_seconds, np.float32),
            np.array(self._interestingness, np.float32),
            np.array(self._run_bounds, np.float32),
            np.array(self._run_microshots, np.int32),
        )

    def _cut(self, window: list[Candidate]) -> list[int]:
        seen = [signatures.Signature.of(candidate.pixels) for candidate in window]
        seconds = np.array([candidate.key_seconds for candidate in window])
        # The first frame has no previous one in the window, so it is compared with the next.
        previous = [seen[min(1, len(seen) - 1)], *seen[:-1]]
        by_frame = [
            frame_interestingness(now.gradients, now.luma, then.luma)
            for now, then in zip(seen, previous, strict=True)
        ]
        interest = microshot_interestingness(np.array(by_frame), seconds)

        earlier = list(self._remembered)
        distances = signatures.distances(seen, seen + [chosen.signature for chosen in earlier])
        gaps = np.abs(seconds[:, None] - [*seconds, *(chosen.key_seconds for chosen in earlier)])
        shown = np.array([candidate.end_seconds - candidate.start_seconds for candidate in window])
        detail = np.array([signature.gradients.mean() for signature in seen])
        frames = choose(distances, gaps, shown, interest, detail, self._budget)

        fresh = [
            _Chosen(len(self._key_seconds) + n, seen[frame], seconds[frame]) for n, frame in enumerate(frames)
        ]
        self._remembered += fresh
        self._key_seconds += seconds[frames].tolist()
        self._interestingness += interest[frames].tolist()

        columns = [*frames, *range(len(window), len(window) + len(earlier))]
        nearest = (distances + _NEARNESS_PER_SECOND * np.minimum(gaps, _NEARNESS_SECONDS))[:, columns].argmin(
            axis=1
        )
        numbers = [chosen.number for chosen in fresh + earlier]
        for candidate, column in zip(window, nearest, strict=True):
            self._extend_runs(numbers[column], candidate.end_seconds)
        return frames

    def _extend_runs(self, microshot: int, end_seconds: float) -> None:
        if self._run_microshots[-1:] == [microshot]:
            self._run_bounds[-1] = end_seconds
        else:
            self._run_microshots.append(microshot)
            self._run_bounds.append(end_seconds)
