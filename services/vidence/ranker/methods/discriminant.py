"""The direction that tells examples from the rest of the library.

It is a least-squares fit in the space where the library's covariance is white. No library video is called
a negative, so none is buried for having been in the background, and there is nothing to iterate.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vidence.common.storage.arrays import Array

# As if the library also held this many videos that are spread evenly, which steadies a tiny one.
_PRIOR_VIDEOS = 4


@dataclass(frozen=True)
class Background:
    mean: Array  # (D,)
    covariance: Array  # (D, D)
    precision: Array  # (D, D) the inverse of the shrunk covariance

    @classmethod
    def of(cls, vectors: Array, shrinkage: float) -> Self:
        """From (videos, D) unit vectors. `shrinkage` is the variance added, in all dimensions together."""
        count, dimensions = len(vectors) + _PRIOR_VIDEOS, vectors.shape[1]
        mean = vectors.sum(axis=0, dtype=np.float32) / count
        centred = vectors - mean
        even = np.eye(dimensions, dtype=np.float32) / dimensions
        covariance = (centred.T @ centred + _PRIOR_VIDEOS * even) / count
        return cls(mean, covariance, np.linalg.inv(covariance + shrinkage * even))

    def spread(self, direction: Array) -> float:
        """The standard deviation of the library's products with a direction."""
        return max(float(np.sqrt(direction @ self.covariance @ direction)), 1e-9)


def fit(background: Background, examples: Array, targets: Array, ridge: float, prior: Array) -> Array:
    """(D,) the direction nearest to `prior` whose product with each centred example is near its target."""
    centred = (examples - background.mean).astype(np.float64)
    whitened = centred @ background.precision
    gram = whitened @ centred.T
    slack = ridge * np.diag(np.maximum(gram.diagonal(), 1e-9))
    direction: Array = prior + np.linalg.solve(gram + slack, targets - centred @ prior) @ whitened
    return direction
