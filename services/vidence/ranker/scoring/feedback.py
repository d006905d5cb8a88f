"""Relevance feedback: logistic regression on a user's judgments, with the probe as the mean of its prior."""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.ranker.scoring.calibration import probability

# Of the prior, in log-odds: for the probe's level, and for its slope along any unit direction.
_LEVEL_DEVIATION = 1.5
_SLOPE_DEVIATION = 8.0
_STEPS = 30


def with_feedback(probe: Array, frames: Array, relevant: Array) -> Array:
    """Move a (D + 1,) probe towards the (judgments,) labels of (judgments, D) frames."""
    centre = frames.mean(axis=0, dtype=np.float64)
    centred = frames - centre
    kernel = _LEVEL_DEVIATION**2 + _SLOPE_DEVIATION**2 * centred @ centred.T
    pulls = _pulls(kernel, frames @ probe[:-1] + probe[-1], relevant)
    slope = _SLOPE_DEVIATION**2 * pulls @ centred
    moved: Array = probe + np.append(slope, _LEVEL_DEVIATION**2 * pulls.sum() - slope @ centre)
    return moved


def _pulls(kernel: Array, prior: Array, labels: Array) -> Array:
    """(judgments,) such that the most probable log-odds are `prior + kernel @ pulls`."""
    pulls = np.zeros(len(labels))
    # No loss curves by more than a quarter, so steps that assume as much never overshoot.
    step = np.linalg.inv(np.eye(len(labels)) + kernel / 4)
    for _ in range(_STEPS):
        pulls += step @ (labels - probability(prior + kernel @ pulls) - pulls)
    return pulls
