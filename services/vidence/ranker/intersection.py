"""The intersection kernel, and scoring with it at a cost that does not grow with the support vectors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vidence.common.arrays import Array
from vidence.ranker.descriptors import Vectors


def kernel(rows: Vectors, columns: Vectors) -> Array:
    """Can (2015), Eq. 3.4: (rows, columns) sums of the smaller value in each dimension."""
    used, dimensions = np.unique(rows.indices, return_inverse=True)
    by_dimension = columns[:, used].T.toarray(order="C")
    sums = np.zeros((rows.shape[0], columns.shape[0]))
    for row, own in zip(sums, map(slice, rows.indptr, rows.indptr[1:]), strict=False):
        row[:] = np.minimum(by_dimension[dimensions[own]], rows.data[own, None]).sum(axis=0, dtype=np.float64)
    return sums


@dataclass(frozen=True)
class Tables:
    """Eq. 3.5 for several models at once, by the exact tables of Maji, Berg and Malik (2008).

    In one dimension, the sum over support vectors z of α · min(x, z) is the sum of α · z over those
    below x, plus x times the sum of α over the rest. Both sums are looked up.
    """

    steps: Array  # (entries,) each dimension's values in order, and then one that is above all
    below: Array  # (entries, models)
    above: Array  # (entries, models)
    biases: Array  # (models,)

    @classmethod
    def of(cls, support: Vectors, alphas: Array, biases: Array) -> Self:
        """`alphas` is (support vectors, models), with the labels' signs."""
        dimensions = np.unique(support.indices)
        steps = np.concatenate(
            [_keys(support.indices, support.data), _keys(dimensions, np.full(len(dimensions), np.inf))]
        )
        steps, entries = np.unique(steps, return_inverse=True)
        owners = np.repeat(np.arange(support.shape[0]), np.diff(support.indptr))
        at_step = (
            Vectors((np.ones(support.nnz), (entries[: support.nnz], owners)), (len(steps), len(alphas)))
            @ alphas
        )
        values = np.nan_to_num((steps & 0xFFFFFFFF).astype(np.uint32).view(np.float32), posinf=0)[:, None]
        first, last = (np.searchsorted(steps >> 32, steps >> 32, side) for side in ("left", "right"))
        before, weighted_before = (np.cumsum(it, axis=0) - it for it in (at_step, at_step * values))
        below, above = weighted_before - weighted_before[first], before[last - 1] - before
        # The last entry is for dimensions that no support vector has.
        below, above = (np.pad(table, [(0, 1), (0, 0)]) for table in (below, above))
        return cls(np.append(steps, np.iinfo(np.int64).max), below, above, biases)

    def decide(self, vectors: Vectors) -> Array:
        """(videos, models) decision values."""
        entries, shape = self._entries(vectors), (vectors.shape[0], len(self.steps))
        ones, values = (
            Vectors((it, entries, vectors.indptr), shape) for it in (np.ones(vectors.nnz), vectors.data)
        )
        decisions: Array = ones @ self.below + values @ self.above + self.biases
        return decisions

    def _entries(self, vectors: Vectors) -> Array:
        entries = np.searchsorted(self.steps, _keys(vectors.indices, vectors.data))
        return np.where(self.steps[entries] >> 32 == vectors.indices, entries, len(self.steps) - 1)


def _keys(dimensions: Array, values: Array) -> Array:
    """These sort by dimension and then by value, because positive floats sort as their bits do."""
    keys: Array = dimensions.astype(np.int64) << 32 | values.astype(np.float32).view(np.uint32)
    return keys
