"""Ranking by the embeddings themselves.

A video's mean embedding averages out noise, but erases a brief event. Its best frame keeps the event,
and the noise. So each microshot is averaged with only those that are like it and near it, and the best
of these scenes is the video's score.
"""

import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.records import Microshots
from vidence.common.similarity import dot, unit

# A neighbour's weight falls by a factor of e for each such drop in cosine, and each such gap in time.
_LIKENESS = 0.1
_NEARNESS_SECONDS = 10
_BLOCK = 256


def scene_embeddings(microshots: Microshots) -> Array:
    """(N, D) float16, of unit length."""
    embeddings, seconds = microshots.embeddings.astype(np.float32), microshots.key_seconds
    # The square root lets a long run count for more, without letting it drown the short ones.
    weights = np.sqrt(microshots.weights_seconds + 1e-6)
    scenes = []
    # Microshots more than a block away are too far to count, which keeps the work linear in length.
    for start in range(0, len(seconds), _BLOCK):
        own, near = slice(start, start + _BLOCK), slice(max(0, start - _BLOCK), start + 2 * _BLOCK)
        unlikeness = (1 - embeddings[own] @ embeddings[near].T) / _LIKENESS
        gaps = np.abs(seconds[own, None] - seconds[near]) / _NEARNESS_SECONDS
        scenes.append(unit((np.exp(-unlikeness - gaps) * weights[near]) @ embeddings[near]))
    return np.concatenate(scenes).astype(np.float16)


def score_videos(segment: Segment, query: Array) -> Array:
    """(videos,) for a (D,) query."""
    return np.maximum.reduceat(dot(segment["scenes"], query[None])[:, 0], segment.offsets("scenes")[:-1])


def score_microshots(segment: Segment, video: int, query: Array) -> Array:
    return dot(segment.rows("scenes", video), query[None])[:, 0]
