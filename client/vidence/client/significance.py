"""Paired randomisation tests of two methods. Each gives a two-sided p-value."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy.stats import permutation_test

from vidence.common.storage.arrays import Array

_RESAMPLES = 9_999
_NUMBERS_AT_ONCE = 2_000_000


def over_topics(first: Sequence[float], second: Sequence[float]) -> float:
    """Swap each topic's two scores at random."""
    return _p_value(np.array(first), np.array(second), lambda scores: scores.mean(axis=-1))


def over_videos(first: Sequence[str], second: Sequence[str], relevant: Collection[str]) -> float:
    """For a single topic: swap each video's two ranks at random, and compare the average precisions."""
    names = list(dict.fromkeys([*first, *second]))
    is_relevant = np.array([name in relevant for name in names])

    def ranks(order: Sequence[str]) -> Array:
        places = {name: place for place, name in enumerate(order)}
        return np.array([places.get(name, len(names)) for name in names])

    def average_precision(places: Array) -> Array:
        hits = is_relevant[np.argsort(places, axis=-1, kind="stable")]
        precisions = hits * np.cumsum(hits, axis=-1) / np.arange(1, len(names) + 1)
        return np.asarray(precisions.sum(axis=-1) / max(1, len(relevant)))

    return _p_value(ranks(first), ranks(second), average_precision)


def _p_value(first: Array, second: Array, measure: Callable[[Array], Array]) -> float:
    if len(first) < 2 or np.array_equal(first, second):
        return 1.0
    result = permutation_test(
        (first, second),
        lambda ours, theirs, axis: measure(ours) - measure(theirs),
        permutation_type="samples",
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=max(1, _NUMBERS_AT_ONCE // len(first)),
        rng=0,
    )
    return float(result.pvalue)
