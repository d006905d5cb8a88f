"""What is offered, and how it is scored."""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.v1 import quiz_pb2 as api

QUESTIONS = 10
MICROSHOTS_OFFERED = 8
POINTS_PER_QUESTION = 100
POINTS_PER_REVEAL = 10
# The offers go twice as deep into the ranking for each this many more yeses than noes.
_SURPLUS_PER_DOUBLING = 5
_WIDEST_STRIDE = 64

_OUTCOMES = {
    (True, True): api.OUTCOME_DETECTED,
    (False, False): api.OUTCOME_REJECTED,
    (False, True): api.OUTCOME_FALSE_ALARM,
    (True, False): api.OUTCOME_MISSED,
    (None, True): api.OUTCOME_SAID_YES,
    (None, False): api.OUTCOME_SAID_NO,
}


def outcome(truth: bool | None, answer: bool | None) -> api.Outcome.ValueType:
    return api.OUTCOME_UNSPECIFIED if answer is None else _OUTCOMES[truth, answer]


def points_left(reveals: int) -> int:
    return POINTS_PER_QUESTION - POINTS_PER_REVEAL * reveals


def draw(known: Mapping[int, bool]) -> list[int]:
    """As many positives as negatives, where there are enough of each."""
    sides = [[key for key, relevant in known.items() if relevant == side] for side in (True, False)]
    return [key for side in sides for key in random.sample(side, min(len(side), QUESTIONS // 2))]


def teaching_stride(positives: int, negatives: int) -> int:
    """Offer every nth video from the top of the ranking.

    An answer teaches most where the search is least sure. For a rare event that is the very top. While
    the answers are mostly yes, the doubt lies further down, so the offers spread until noes balance them.
    """
    doublings = max(0, positives - negatives) // _SURPLUS_PER_DOUBLING
    return min(1 << doublings, _WIDEST_STRIDE)


def offered_microshots(
    spans_seconds: Array, interestingness: Array, evidence_seconds: Sequence[float]
) -> Array:
    """Indexes of (N, 2) spans: the most interesting of each stretch, unless known evidence lies in it."""
    merit = interestingness.astype(float)
    for seconds in evidence_seconds:
        merit[np.abs(spans_seconds.mean(axis=1) - seconds).argmin()] = np.inf
    stretches = np.array_split(np.arange(len(merit)), min(len(merit), MICROSHOTS_OFFERED))
    return np.array([stretch[merit[stretch].argmax()] for stretch in stretches])
