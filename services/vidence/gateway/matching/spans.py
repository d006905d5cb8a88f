"""Grows a video's best runs into moments."""

from collections.abc import Iterator, Sequence

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import clear_concepts
from vidence.gateway.matching.probes import probability
from vidence.gateway.matching.views import View
from vidence.internal.v1.ranker_pb2 import Evidence

# The next run joins a moment if it is likely itself, is this near in log-odds, or looks this alike.
_DROP = 1.0
_LIKENESS = 0.8


def moments(view: View, log_odds: Array, floor: float = 0) -> Iterator[Evidence]:
    """From the runs' (R,) log-odds: the best first, none overlapping, and none less probable than `floor`."""
    free = np.ones(len(log_odds), bool)
    for peak in np.argsort(-log_odds, kind="stable").tolist():
        if probability(log_odds[peak]) < floor:
            return
        if free[peak]:
            yield _grown(view, log_odds, peak, free)


def step_moments(view: View, log_odds: Array, peaks: Sequence[int]) -> list[Evidence]:
    """One for each step, from (R, steps) log-odds and each step's run."""
    free = np.ones(len(log_odds), bool)
    free[list(peaks)] = False
    # Where two steps meet, a run goes to the one that it shows better.
    return [
        _grown(
            view, log_odds[:, step], peak, free, log_odds[:, step] >= log_odds[:, step : step + 2].max(axis=1)
        )
        for step, peak in enumerate(peaks)
    ]


def _grown(view: View, log_odds: Array, peak: int, free: Array, allowed: Array | None = None) -> Evidence:
    """Takes its runs out of `free`."""
    microshot = view.run_microshots[peak]
    look = view.embeddings[microshot].astype(np.float32)

    def belongs(run: int) -> bool:
        if not (0 <= run < len(free) and free[run] and (allowed is None or allowed[run])):
            return False
        alike = view.embeddings[view.run_microshots[run]] @ look >= _LIKENESS
        return bool(alike or log_odds[run] >= min(0, log_odds[peak] - _DROP))

    first = last = peak
    while belongs(first - 1):
        first -= 1
    while belongs(last + 1):
        last += 1
    free[first : last + 1] = False
    return Evidence(
        start_seconds=view.run_bounds_seconds[first],
        end_seconds=view.run_bounds_seconds[last + 1],
        score=log_odds[peak],
        probability=float(probability(log_odds[peak])),
        concepts=clear_concepts(view.frame_concepts[microshot], view.frame_scores[microshot]),
    )
