"""The intersection kernel, and scoring with it at a cost that does not grow with the support vectors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.ranker.methods.descriptors import Vectors

_CELLS_PER_STEP = 8


def kernel(rows: Vectors, columns: Vectors) -> Array:
    """Can (2015), Eq. 3.4: (rows, columns) sums of the smaller value in each dimension."""
    used, dimensions = np.unique(rows.indices, return_inverse=True)
    by_dimension = columns[:, used].T.toarray(order="C")
    sums, values = np.zeros((rows.shape[0], columns.shape[0]), by_dimension.dtype), rows.data[:, None]
    for row, (start, end) in zip(sums, pairwise(rows.indptr.tolist()), strict=True):
        theirs = by_dimension.take(dimensions[start:end], axis=0)
        np.add.reduce(np.minimum(theirs, values[start:end], out=theirs), out=row)
    return sums


class _Steps:
    """Each dimension's values among the support vectors, in order, and then one that is above all.

    A binary search for every value of every video is slow. So each dimension is also cut into even cells,
    which know their first step. Most hold no step below a value in them, and then that one is the answer.
    """

    def __init__(self, support: Vectors) -> None:
        width = support.shape[1]
        dimensions = np.concatenate([support.indices, np.arange(width)])
        values = np.concatenate([support.data, np.full(width, np.inf)], dtype=np.float32)
        keys = _keys(dimensions, values)
        self.order, self.counts = np.argsort(keys), np.bincount(dimensions)
        self.firsts = np.cumsum(self.counts) - self.counts
        self._keys, self._values = keys[self.order], values[self.order]

        highest = np.full(width, 1e-12, np.float32)
        np.maximum.at(highest, support.indices, support.data)
        self._first_cells = _CELLS_PER_STEP * self.firsts
        self._last_cells = (_CELLS_PER_STEP * self.counts - 1).astype(np.float32)
        self._scales = self._last_cells / highest
        cells = self._cells(dimensions[self.order], self._values)
        self._steps_of_cells = np.repeat(np.arange(len(keys), dtype=np.int32), np.diff(cells, prepend=-1))

    def find(self, vectors: Vectors) -> Array:
        """(non-zeros,) the first step that is not below each value."""
        dimensions, values = vectors.indices.astype(np.intp), vectors.data.astype(np.float32, copy=False)
        steps: Array = self._steps_of_cells.take(self._cells(dimensions, values))
        short = np.flatnonzero(self._values.take(steps) < values)
        steps[short] += 1
        short = short[self._values.take(steps[short]) < values[short]]
        steps[short] = np.searchsorted(self._keys, _keys(dimensions[short], values[short]))
        return steps

    def _cells(self, dimensions: Array, values: Array) -> Array:
        within = np.minimum(values * self._scales.take(dimensions), self._last_cells.take(dimensions))
        cells: Array = self._first_cells.take(dimensions) + within.astype(np.intp)
        return cells


@dataclass(frozen=True)
class Tables:
    """Eq. 3.5 for several models at once, by the exact tables of Maji, Berg and Malik (2008).

    In one dimension, the sum over support vectors z of α · min(x, z) is the sum of α · z over those
    below x, plus x times the sum of α over the rest. Both sums are looked up.
    """

    steps: _Steps
    below: Array  # (steps, models)
    above: Array  # (steps, models)
    biases: Array  # (models,)

    @classmethod
    def of(cls, support: Vectors, alphas: Array, biases: Array) -> Self:
        """`alphas` is (support vectors, models), with the labels' signs."""
        steps, at_step = _Steps(support), np.repeat(alphas, np.diff(support.indptr), axis=0)
        sums = []
        for terms in (at_step * support.data[:, None], at_step):
            terms = np.pad(terms, [(0, support.shape[1]), (0, 0)])[steps.order]
            sums.append(np.cumsum(terms, axis=0) - terms)
        weighted_before, before = sums
        below = weighted_before - np.repeat(weighted_before[steps.firsts], steps.counts, axis=0)
        above = np.repeat(before[steps.firsts + steps.counts - 1], steps.counts, axis=0) - before
        return cls(steps, below, above, biases)

    def decide(self, vectors: Vectors) -> Array:
        """(videos, models) decision values."""
        entries, shape = self.steps.find(vectors), (vectors.shape[0], len(self.below))
        ones, values = (
            Vectors((it, entries, vectors.indptr), shape) for it in (np.ones(vectors.nnz), vectors.data)
        )
        decisions: Array = ones @ self.below + values @ self.above + self.biases
        return decisions


def _keys(dimensions: Array, values: Array) -> Array:
    """These sort by dimension and then by value, because positive floats sort as their bits do."""
    keys: Array = dimensions.astype(np.int64) << 32 | values.astype(np.float32).view(np.uint32)
    return keys
