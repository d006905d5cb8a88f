"""How much there is to see in a microshot: Bhattacharya, Yu and Chang (2014), Eq. 2."""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import MICROSHOT_SECONDS

APPEARANCE_WEIGHT = 0.3  # α
MOTION_WEIGHT = 0.6  # β
THRESHOLD = 1.0


def entropy(levels: Array) -> float:
    """In nats, of the histogram of non-negative grey levels."""
    counts = np.bincount(levels.astype(np.intp).ravel())
    shares = counts[counts > 0] / levels.size
    return float(-(shares * np.log(shares)).sum())


def frame_interestingness(gradients: Array, luma: Array, previous_luma: Array) -> float:
    difference = np.abs(luma.astype(np.int16) - previous_luma)
    return APPEARANCE_WEIGHT * entropy(gradients) + MOTION_WEIGHT * entropy(difference)


def microshot_interestingness(frames: Array, seconds: Array) -> Array:
    """(frames,) the mean over the microshot around each frame."""
    inside = np.abs(seconds[:, None] - seconds) <= MICROSHOT_SECONDS / 2
    means: Array = inside @ frames / inside.sum(axis=1)
    return means
