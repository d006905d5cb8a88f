"""Scenes: each microshot, averaged with only those that are like it and near it.

A video's mean embedding averages out noise, but erases a brief event. Its best frame keeps the event,
and the noise. A scene has the good of both. It is stored as weights on its microshots, so its product
with a query costs a few additions, and no second embedding.
"""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Microshots

# A neighbour's weight falls by a factor of e for each such drop in cosine, and each such gap in time.
_LIKENESS = 0.1
_NEARNESS_SECONDS = 10
_MEMBERS = 12
_BLOCK = 256


def scenes(microshots: Microshots) -> tuple[Array, Array]:
    """Each scene's (N, 12) members, counted from its microshot, and weights that give it length 1."""
    embeddings, seconds = microshots.embeddings.astype(np.float32), microshots.key_seconds
    # The square root lets a long run count for more, without letting it drown the short ones.
    durations = np.sqrt(microshots.weights_seconds + 1e-6)
    members, weights = (
        np.zeros((len(seconds), _MEMBERS), np.int16),
        np.zeros((len(seconds), _MEMBERS), np.float16),
    )
    # Microshots more than a block away are too far to count, which keeps the work linear in length.
    for start in range(0, len(seconds), _BLOCK):
        own, near = slice(start, start + _BLOCK), slice(max(0, start - _BLOCK), start + 2 * _BLOCK)
        unlikeness = (1 - embeddings[own] @ embeddings[near].T) / _LIKENESS
        gaps = np.abs(seconds[own, None] - seconds[near]) / _NEARNESS_SECONDS
        pull = np.exp(-unlikeness - gaps) * durations[near]
        best = np.argsort(-pull, axis=1, kind="stable")[:, :_MEMBERS]
        pull = np.take_along_axis(pull, best, axis=1)
        lengths = np.linalg.norm(np.einsum("nm,nmd->nd", pull, embeddings[near][best]), axis=1, keepdims=True)
        members[own, : best.shape[1]] = best + near.start - np.arange(start, start + len(best))[:, None]
        weights[own, : best.shape[1]] = pull / np.maximum(lengths, 1e-12)
    return members, weights


def scene_scores(members: Array, weights: Array, microshot_scores: Array) -> Array:
    """(N, P) from the (N, P) products of whole videos' microshots with some queries."""
    own, scores = np.arange(len(members)), np.zeros_like(microshot_scores)
    for offsets, shares in zip(members.T, weights.astype(np.float32).T, strict=True):
        scores += shares[:, None] * microshot_scores.take(own + offsets, axis=0)
    return scores
