"""Decides whether two videos hold the same footage, by whether their microshots agree at one shift in time.

Two copies seldom have the same key frames, so each key frame is compared with the microshot that stands for
that instant of the other video. Footage that is only alike matches here and there, and not all along.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Microshots

# Cosines. Copies have at least one pair of frames that is this alike.
LEAST_BEST_COSINE = 0.89
# A pair of frames speaks for a shift above the first, and against it below, by the second at most.
_NEUTRAL_COSINE, _MOST_AGAINST = 0.85, 0.02
_OTHER_SCENE = 0.75
# A match's strength is its mean cosine, with a part of how far that lies above the mean of the same frames
# in any order, and a little for cuts at the same times.
_TIMING_WEIGHT, _MOST_TIMING = 0.5, 0.1
_LEAST_STRENGTH, _LIKELY_STRENGTH, _SURE_STRENGTH = 0.9, 0.955, 1.0
# With less, the footage hardly changes, and time proves nothing.
_LEAST_TIMING = 0.02
# The share of the shorter video that must match. Less may be a title or an advertisement that both have.
_LEAST_SHARE = 0.6
_MOST_OF_BOTH = 0.8
_ANCHORS = 8
# The decoder looks at three frames a second, so two copies put one cut this far apart.
_CUT_SECONDS = 0.35
_CUT_WEIGHT = 0.02


class Overlap(NamedTuple):
    """A span of a first video that is in a second too."""

    start_seconds: float
    end_seconds: float
    shift_seconds: float  # how much later it comes in the second
    first_seconds: float  # the two videos' durations
    second_seconds: float

    @classmethod
    def whole(cls, seconds: float) -> Self:
        """Of a video with itself."""
        return cls(0, seconds, 0, seconds, seconds)

    @property
    def is_most_of_both(self) -> bool:
        longer = max(self.first_seconds, self.second_seconds)
        return self.end_seconds - self.start_seconds >= _MOST_OF_BOTH * longer

    def reversed(self) -> "Overlap":
        start, end, shift, first, second = self
        return Overlap(max(0, start + shift), min(second, end + shift), -shift, second, first)

    def then(self, onward: "Overlap") -> "Overlap":
        """Return the overlap with a third video, given that of the second with it."""
        start = max(self.start_seconds, onward.start_seconds - self.shift_seconds)
        end = max(start, min(self.end_seconds, onward.end_seconds - self.shift_seconds))
        shift = self.shift_seconds + onward.shift_seconds
        return Overlap(start, end, shift, self.first_seconds, onward.second_seconds)


class Alignment(NamedTuple):
    overlap: Overlap
    is_likely: bool
    is_sure: bool  # if not, the pictures themselves should be looked at


@dataclass(frozen=True)
class Footage:
    embeddings: Array  # (N, D) float32
    key_seconds: Array  # (N,)
    bounds_seconds: Array  # (R + 1,) of the runs
    run_microshots: Array  # (R,)

    @classmethod
    def of(cls, microshots: Microshots) -> Self:
        times = microshots.key_seconds, microshots.run_bounds_seconds
        return cls(microshots.embeddings.astype(np.float32), *times, microshots.run_microshots)

    @property
    def seconds(self) -> float:
        return float(self.bounds_seconds[-1])

    def runs_at(self, seconds: Array) -> Array:
        return np.searchsorted(self.bounds_seconds[1:-1], seconds, side="right")


def align(first: Footage, second: Footage) -> Alignment | None:
    if first.seconds > second.seconds:
        found = align(second, first)
        return found and found._replace(overlap=found.overlap.reversed())
    cosines = first.embeddings @ second.embeddings.T
    if cosines.max() < LEAST_BEST_COSINE:
        return None
    shifts = _shifts(first, second, cosines)
    agreement = np.hstack(
        [_agreement(first, second, cosines, shifts), _agreement(second, first, cosines.T, -shifts)]
    )
    cuts = _shared_cuts(first, second, shifts)
    gains = np.nan_to_num(np.maximum(agreement - _NEUTRAL_COSINE, -_MOST_AGAINST))
    # Videos of one length most likely start together.
    together = (shifts == 0) & (second.seconds - first.seconds < 2 * _CUT_SECONDS)
    best = int((gains.sum(axis=1) + _CUT_WEIGHT * (cuts + 2 * together)).argmax())
    shift, agreed = float(shifts[best]), agreement[best]
    times = np.concatenate([first.key_seconds, second.key_seconds - shift])
    start, end = _matching_span(first, times, agreed)
    start, end = max(start, -shift), min(end, second.seconds - shift)
    inside = (start <= times) & (times <= end) & ~np.isnan(agreed)
    if end - start < _LEAST_SHARE * first.seconds or not inside.any():
        return None
    mean = np.maximum(agreed[inside], _OTHER_SCENE).mean()
    pairs = cosines[inside[: len(cosines)]][:, inside[len(cosines) :]]
    above_chance = max(0, mean - pairs.mean()) if pairs.size else 0
    strength = (
        mean
        + _TIMING_WEIGHT * min(above_chance, _MOST_TIMING)
        + _CUT_WEIGHT * cuts[best] / len(first.bounds_seconds)
    )
    if strength < _LEAST_STRENGTH:
        return None
    is_sure = above_chance >= _LEAST_TIMING and strength + above_chance >= _SURE_STRENGTH
    return Alignment(
        Overlap(start, end, shift, first.seconds, second.seconds), strength >= _LIKELY_STRENGTH, is_sure
    )


def _matching_span(first: Footage, times: Array, agreed: Array) -> tuple[float, float]:
    """All of the first video, but for any runs at its ends in which the other shows something else."""
    good, bad = times[agreed >= _OTHER_SCENE], times[agreed < _OTHER_SCENE]
    if not len(good):
        return 0, 0
    early, late = first.runs_at(np.array([good.min(), good.max()]))
    start = first.bounds_seconds[early] if (bad < good.min()).any() else 0
    return float(start), float(first.bounds_seconds[late + 1 if (bad > good.max()).any() else -1])


def _shifts(first: Footage, second: Footage, cosines: Array) -> Array:
    """Those that line up the videos' ends, or the most alike frames, or the ends of their runs."""
    ours = np.argsort(-cosines.max(axis=1))[:_ANCHORS]
    times = first.key_seconds[ours], second.key_seconds[cosines[ours].argmax(axis=1)]
    runs = first.runs_at(times[0]), second.runs_at(times[1])
    ends = [second.bounds_seconds[runs[1] + side] - first.bounds_seconds[runs[0] + side] for side in (0, 1)]
    shifts = np.concatenate([[0, second.seconds - first.seconds], *ends, times[1] - times[0]])
    overhang = (1 - _LEAST_SHARE) * first.seconds
    fitting: Array = shifts[(shifts >= -overhang) & (shifts + first.seconds <= second.seconds + overhang)]
    return fitting


def _agreement(own: Footage, other: Footage, cosines: Array, shifts: Array) -> Array:
    """(shifts, N) cosines of each key frame with what the other video shows then, or NaN outside that."""
    there, rows = own.key_seconds + shifts[:, None], np.arange(len(cosines))
    early, late = (
        cosines[rows, other.run_microshots[other.runs_at(there + it)]] for it in (-_CUT_SECONDS, _CUT_SECONDS)
    )
    exact = cosines[rows, other.run_microshots[other.runs_at(there)]]
    return np.where(
        (there >= 0) & (there <= other.seconds), np.maximum(np.maximum(early, late), exact), np.nan
    )


def _shared_cuts(first: Footage, second: Footage, shifts: Array) -> Array:
    """(shifts,) about how many bounds of runs coincide."""
    there = first.bounds_seconds + shifts[:, None]
    runs = second.runs_at(there)
    gaps = np.minimum(
        np.abs(there - second.bounds_seconds[runs]), np.abs(there - second.bounds_seconds[runs + 1])
    )
    shared: Array = np.exp(-np.square(gaps / _CUT_SECONDS)).sum(axis=1)
    return shared
