"""Dot products over float16 embeddings."""

import numpy as np
import simsimd

from vidence.common.storage.arrays import Array


def dot(rows: Array, queries: Array) -> Array:
    """(N, D) float16 by (Q, D) to (N, Q).

    NumPy has no fast float16 product. Unlike BLAS, this also gives a row the same result wherever it
    lies in a matrix, so the split into segments and shards never changes a score.
    """
    if not len(rows):
        return np.zeros((0, len(queries)))
    return np.asarray(simsimd.cdist(rows, np.asarray(queries, np.float16, order="C"), "dot"))


def squared_distances(rows: Array, points: Array) -> Array:
    """(N, D) by (P, D), both float16, to (N, P)."""
    return np.asarray(simsimd.cdist(rows, points, "sqeuclidean")) if len(rows) else np.zeros((0, len(points)))


def unit(vectors: Array) -> Array:
    """Scale along the last axis to length 1. A zero vector stays zero."""
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def paired_dot(first: Array, second: Array) -> Array:
    """(N, D) float16, twice, to the (N,) products of row with row."""
    return np.atleast_1d(np.asarray(simsimd.dot(first, second)))
