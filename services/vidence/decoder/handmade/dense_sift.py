"""SIFT on a grid of the key frame: Bhattacharya, Yu and Chang (2014), section 4.1."""

import cv2
import numpy as np

from vidence.common.storage.arrays import Array

_STEP = 8
# OpenCV describes a square of six times the size, so these are patches of 16 and 32 pixels.
_SIZES = (16 / 6, 32 / 6)


def dense_sift(grey: Array) -> Array:
    """(height, width) uint8 to (patches, 128). Flat patches are left out."""
    height, width = grey.shape
    grid = [
        cv2.KeyPoint(x, y, size, 0)
        for size in _SIZES
        for y in range(_STEP, height - _STEP + 1, _STEP)
        for x in range(_STEP, width - _STEP + 1, _STEP)
    ]
    features = np.asarray(cv2.SIFT.create().compute(grey, grid)[1])
    textured: Array = features[features.any(axis=1)]
    return textured
