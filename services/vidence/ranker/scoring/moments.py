"""Grows one video's best runs into moments, by judging each stretch against the rest of that video.

On a fixed camera the empty scene may be half of what was asked for, so a likely run is not enough.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.ranker.scoring.frames import Runs

# A video's background is the level that it stays above for all but this share of its time.
_BACKGROUND_SHARE = 0.1
# A moment lasts while it keeps this share of its peak's height above the background.
_HEIGHT_KEPT = 0.4
# It may always fall by the first of these log-odds, or by the second if its peak is clear, and never by more
# than the third.
_FAINT_DROP, _CLEAR_DROP, _MAX_DROP = 0.3, 2.5, 4
_CLEAR_LOG_ODDS = 2
# A dip that is no longer than this does not end a moment, and a look-alike run that is no longer starts none.
_FLICKER_SECONDS = 1.2


@dataclass(frozen=True)
class Stretch:
    """A moment, as numbers of runs."""

    first: int
    peak: int
    last: int


class Localiser:
    """Finds the moments in one event's (R,) log-odds. Rejected runs are in none, unless all are.

    Where another track than the picture leads, `passages` are not negative, and a moment keeps to its own.
    """

    def __init__(self, runs: Runs, log_odds: Array, rejected: Array, passages: Array | None = None) -> None:
        self._runs, self._log_odds = runs, log_odds
        self._passages = np.full(len(log_odds), -1) if passages is None else passages
        self._seconds = runs.ends_seconds - runs.starts_seconds
        self._free = ~rejected | rejected.all()
        rising = np.flatnonzero(self._free)[np.argsort(log_odds[self._free])]
        elapsed = np.cumsum(self._seconds[rising])
        self._background = log_odds[rising[np.searchsorted(elapsed, _BACKGROUND_SHARE * elapsed[-1])]]

    def moments(self) -> Iterator[Stretch]:
        """The best first, and none overlapping. What does not rise from the background is none."""
        seen, best = self._runs.seen | (self._passages >= 0), self._log_odds.max()
        floor = min(self._background + _HEIGHT_KEPT * (best - self._background), self._threshold(best))
        for place, peak in enumerate(np.lexsort((~seen, -self._log_odds)).tolist()):
            if self._log_odds[peak] < floor:
                return
            if self._free[peak] and (not place or seen[peak] or self._seconds[peak] > _FLICKER_SECONDS):
                yield self.around(peak)

    def around(self, peak: int, allowed: Array | None = None) -> Stretch:
        """Grow a moment over the (R,) allowed runs that no earlier one has taken."""
        free = self._free if allowed is None else self._free & allowed
        if self._passages[peak] >= 0:
            free = free & (self._passages == self._passages[peak])
        threshold, ends = self._threshold(self._log_odds[peak]), []
        for direction in (-1, 1):
            end, run, dip = peak, peak + direction, 0.0
            while 0 <= run < len(free) and free[run] and dip <= _FLICKER_SECONDS:
                end, dip = (run, 0) if self._log_odds[run] >= threshold else (end, dip + self._seconds[run])
                run += direction
            ends.append(end)
        self._free[ends[0] : ends[1] + 1] = False
        return Stretch(ends[0], peak, ends[1])

    def _threshold(self, peak: float) -> float:
        least = np.interp(peak, [0, _CLEAR_LOG_ODDS], [_FAINT_DROP, _CLEAR_DROP])
        falls_to = peak - min(max((1 - _HEIGHT_KEPT) * (peak - self._background), least), _MAX_DROP)
        # However clear the peak, what is clear too and well above the background goes on with it.
        return float(min(falls_to, max(_CLEAR_LOG_ODDS, (peak + self._background) / 2)))


def step_moments(
    runs: Runs, log_odds: Array, rejected: Array, passages: Array, peaks: Sequence[int]
) -> list[Stretch]:
    """One for each step, from (R, steps) log-odds and each step's run."""
    found: list[Stretch] = []
    for step, peak in enumerate(peaks):
        # Where two steps meet, a run goes to the one that it shows better.
        allowed = log_odds[:, step] >= log_odds[:, step : step + 2].max(axis=1)
        allowed[: found[-1].last + 1 if found else 0] = False
        allowed[min(peaks[step + 1 :], default=len(allowed)) :] = False
        found.append(
            Localiser(runs, log_odds[:, step], rejected[:, step], passages[:, step]).around(peak, allowed)
        )
    return found
