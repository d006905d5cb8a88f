"""Histograms of directions, of which HOG, MBH and the cheap motion descriptor are all made."""

import cv2
import numpy as np

from vidence.common.storage.arrays import Array

BINS = 8


def binned(across: Array, down: Array) -> Array:
    """Two (height, width) float32 to (height, width, 8): each length, split between its two nearest bins."""
    lengths, angles = cv2.cartToPolar(across, down)
    position = angles.ravel() * np.float32(BINS / (2 * np.pi))
    lower = position.astype(np.intp)
    upper_part = lengths.ravel() * (position % 1)
    bins, firsts = np.zeros(lengths.size * BINS, np.float32), np.arange(0, lengths.size * BINS, BINS)
    bins[firsts + lower % BINS] = lengths.ravel() - upper_part
    bins[firsts + (lower + 1) % BINS] = upper_part
    return bins.reshape(*lengths.shape, BINS)


def binned_gradients(plane: Array) -> Array:
    return binned(*(cv2.Sobel(plane, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))))
