"""A cheap motion descriptor, which needs no codebook: histograms of a tiny optical flow."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from vidence.common.storage.arrays import Array
from vidence.decoder.handmade.orientations import BINS, binned, binned_gradients

_SIZE = (64, 48)
_GRID = (3, 3)
_STRIDE = 2
# Keeps the noise of a still picture from passing for motion.
_FLOOR_PIXELS = 0.002


def flow_histogram(frames: Sequence[Array]) -> Array:
    """Return (216,) counts, in 3 × 3 cells, of the directions of the flow and of its two parts' gradients."""
    small = [cv2.resize(frame, _SIZE, interpolation=cv2.INTER_AREA) for frame in frames[::_STRIDE]]
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(0)
    total = np.zeros((*_SIZE[::-1], 3 * BINS), np.float32)
    for pair in pairwise(small):
        across, down = cv2.split(estimator.calc(*pair, None))  # type: ignore[call-overload]
        total += np.dstack([binned(across, down), binned_gradients(across), binned_gradients(down)])
    cells = [np.array_split(band, _GRID[0], axis=1) for band in np.array_split(total, _GRID[1])]
    means = np.array([cell.mean(axis=(0, 1)) for band in cells for cell in band])
    histogram: Array = means.ravel() / len(small) + _FLOOR_PIXELS
    return histogram
