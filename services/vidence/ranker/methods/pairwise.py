"""SVM-rank: Can (2015), Eq. 3.6."""

from typing import Any

import numpy as np

from vidence.common.storage.arrays import Array

_MAX_STEPS = 2_000
_GAP = 1e-4


def rank_weights(positives: Any, negatives: Any, cost: float) -> Array:
    """The w that minimises ½‖w‖² + cost · the mean over pairs of max(0, 1 − w · (positive − negative)).

    The rows may be dense or sparse. Sorting finds the pairs inside the margin without listing them, and
    Frank-Wolfe steps on the dual stop when the duality gap is small.
    """
    share = cost / positives.shape[0] / negatives.shape[0]
    weights, loss = np.zeros(positives.shape[1]), 0.0
    for _ in range(_MAX_STEPS):
        margins, rivals = positives @ weights - 1, negatives @ weights
        by_positive = len(rivals) - np.searchsorted(np.sort(rivals), margins, side="right")
        by_negative = np.searchsorted(np.sort(margins), rivals, side="left")
        step = share * (by_positive @ positives - by_negative @ negatives) - weights
        loss_step = share * by_positive.sum() - loss
        gap = loss_step - step @ weights
        if gap <= _GAP * cost:
            break
        length = gap / max(step @ step, gap)
        weights, loss = weights + length * step, loss + length * loss_step
    return weights
