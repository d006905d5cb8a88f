"""Visual words, to which local features are softly assigned."""

import numpy as np

from vidence.common.storage.arrays import Array

_NEAREST_WORDS = 5
# In squared distance between features of unit length.
_SOFTNESS = 0.03


def roots(histograms: Array) -> Array:
    """Take the roots of histograms that sum to 1, so that L2 distance is Hellinger's. Zero stays zero."""
    positive = np.maximum(histograms, 0)
    scaled: Array = np.sqrt(
        positive / np.maximum(positive.sum(axis=-1, keepdims=True), 1e-12), dtype=np.float32
    )
    return scaled


def soft_histogram(features: Array, words: Array, size: int) -> Array:
    """Count (features, D) in `size` bins, sharing each among its nearest words by a Gaussian kernel."""
    if not (len(features) and len(words)):
        return np.zeros(size)
    # The squared distances, less each feature's own squared length, which the sharing cancels.
    squares = np.square(words).sum(axis=1) - 2 * features @ words.T
    nearest = np.argpartition(squares, min(_NEAREST_WORDS, len(words)) - 1, axis=1)[:, :_NEAREST_WORDS]
    squares = np.take_along_axis(squares, nearest, axis=1)
    shares = np.exp((squares.min(axis=1, keepdims=True) - squares) / _SOFTNESS)
    return np.bincount(nearest.ravel(), (shares / shares.sum(axis=1, keepdims=True)).ravel(), size)
