"""Moves a probe towards a user's judgments: logistic regression, with the probe as the mean of its prior."""

from collections.abc import Sequence

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.gateway.matching.probes import Probes, probability
from vidence.gateway.matching.views import View

# Of the prior, in log-odds: for the probe's level, and for its slope along any unit direction.
_LEVEL_DEVIATION = 1.5
_SLOPE_DEVIATION = 8.0
_STEPS = 30
# The work grows with the cube of their number.
_MAX_JUDGMENTS = 300


def sharpened(probe: Probes, like: Sequence[View], unlike: Sequence[View]) -> Probes:
    """Each judgment speaks through the frame that the probe rates highest, which is what made it a hit."""
    judged = [
        (view, float(relevant))
        for views, relevant in ((like, True), (unlike, False))
        for view in views[-_MAX_JUDGMENTS // 2 :]
    ]
    by_frame = [probe.of_frames(view)[:, 0] for view, _ in judged]
    frames = np.array([view.embeddings[it.argmax()] for (view, _), it in zip(judged, by_frame, strict=True)])
    centre = frames.mean(axis=0, dtype=np.float64)
    centred = frames - centre
    kernel = _LEVEL_DEVIATION**2 + _SLOPE_DEVIATION**2 * centred @ centred.T
    pulls = _pulls(kernel, np.array([it.max() for it in by_frame]), np.array([it for _, it in judged]))
    slope = _SLOPE_DEVIATION**2 * pulls @ centred
    level = _LEVEL_DEVIATION**2 * pulls.sum() - slope @ centre
    return Probes((probe.directions + slope).astype(np.float16), probe.hubness, probe.biases + level)


def _pulls(kernel: Array, prior: Array, labels: Array) -> Array:
    """(judgments,) such that the most probable log-odds are `prior + kernel @ pulls`."""
    pulls = np.zeros(len(labels))
    # No loss curves by more than a quarter, so steps that assume as much never overshoot.
    step = np.linalg.inv(np.eye(len(labels)) + kernel / 4)
    for _ in range(_STEPS):
        pulls += step @ (labels - probability(prior + kernel @ pulls) - pulls)
    return pulls
