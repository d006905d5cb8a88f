"""Dot products over embeddings, which are float16 in records and quantised to int8 in the index.

A quantised row is D int8 numbers, and then the four bytes of the float32 that each is multiplied by.
"""

import numpy as np
import simsimd

from vidence.common.storage.arrays import Array

_LARGEST = 127
_SCALE_BYTES = 4


def quantised(vectors: Array) -> Array:
    """(N, D) floats to (N, D + 4) int8. Each row keeps its length."""
    vectors = vectors.astype(np.float32, copy=False)
    codes = np.rint(vectors / _steps(vectors))
    scales = np.sqrt(np.vecdot(vectors, vectors) / np.maximum(np.vecdot(codes, codes), 1))
    return np.hstack([codes.astype(np.int8), scales[:, None].view(np.int8)])


def dequantised(rows: Array) -> Array:
    """(..., D + 4) int8 to (..., D) float32. Rows of floats are returned as they are."""
    if rows.dtype != np.int8:
        return rows
    vectors = rows[..., :-_SCALE_BYTES].astype(np.float32)
    vectors *= _scales(rows)
    return vectors


def _steps(vectors: Array) -> Array:
    steps: Array = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12) / _LARGEST
    return steps


def _scales(rows: Array) -> Array:
    return rows[..., -_SCALE_BYTES:].view(np.float32)


def dot(rows: Array, queries: Array) -> Array:
    """(N, D) floats or quantised rows, by (Q, D) floats, to (N, Q).

    NumPy has no fast float16 or int8 product. Unlike BLAS, this also gives a row the same result wherever
    it lies in a matrix, so the split into segments and shards never changes a score.
    """
    if not (len(rows) and len(queries)):
        return np.zeros((len(rows), len(queries)))
    if rows.dtype != np.int8:
        return np.asarray(simsimd.cdist(rows, np.asarray(queries, rows.dtype, order="C"), "dot"))
    # A query is its int8 code plus a finer code of what that misses, which is more exact than float16.
    queries, finer = np.asarray(queries, float), 2 * _LARGEST
    steps, codes = _steps(queries), np.zeros((2, len(queries), rows.shape[1]), np.int8)
    coarse = codes[0, :, :-_SCALE_BYTES] = np.rint(queries / steps)
    codes[1, :, :-_SCALE_BYTES] = np.rint((queries / steps - coarse) * finer)
    whole, rest = np.split(np.asarray(simsimd.cdist(rows, np.concatenate(codes), "dot")), 2, axis=1)
    products: Array = (whole + rest / finer) * steps.T * _scales(rows)
    return products


def centred_products(rows: Array, mean: Array, queries: Array) -> Array:
    """(N, Q) as `dot` would give for the rows less their (D,) mean, at length 1. No such copy is made."""
    vectors = dequantised(rows)
    centre = mean[None].astype(vectors.dtype)
    squares = np.asarray(simsimd.cdist(vectors, centre, "sqeuclidean")) if len(rows) else np.zeros((0, 1))
    products: Array = (dot(vectors, queries) - dot(centre, queries)) / np.sqrt(squares + 1e-12)
    return products


def unit(vectors: Array) -> Array:
    """Scale along the last axis to length 1. A zero vector stays zero."""
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def paired_dot(first: Array, second: Array) -> Array:
    """(N, D) of one type of float, twice, to the (N,) products of row with row."""
    return np.atleast_1d(np.asarray(simsimd.dot(first, second)))
