"""The space-efficient representation: Can (2015), section 3.2."""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.pyramid import Pyramid


def count_concepts(top: Array, frame_weights: Array, concepts: int) -> Array:
    """Eq. 3.1. (frames, k) to H, (concepts,).

    The thesis samples evenly, and counts each frame once. Here a frame counts for the time it stands for.
    """
    return np.bincount(top.ravel(), np.repeat(frame_weights, top.shape[1]), concepts)


def normalise(counts: Array) -> Array:
    """Eq. 3.3, with log(1 + H), because log H is undefined for an absent concept and 0 for one seen once."""
    logs: Array = np.log1p(counts)
    return logs / logs.max() if logs.any() else logs


def pyramid(top: Array, frame_weights: Array) -> Pyramid:
    """Build the pyramid of (frames, regions, k) concepts, counting and normalising each region alone."""
    by_region = [normalise(count_concepts(own, frame_weights, top.max() + 1)) for own in top.swapaxes(0, 1)]
    weights = np.column_stack(by_region).ravel()
    bins = np.flatnonzero(weights).astype(np.int32)
    return Pyramid(bins, weights[bins].astype(np.float16))
