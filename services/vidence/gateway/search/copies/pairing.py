"""Pairs up videos that may be copies, in about linear time.

Each of a few random trees cuts the microshots into leaves of similar ones, and only those of one leaf
are compared. Copies have several microshots, of which one pair need share one leaf.
"""

from collections.abc import Callable, Iterator

import numpy as np

from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array

_TREES = 4
_LEAF_ROWS = 512
_NEIGHBOURS_PER_ROW = 2
_PARTNERS_PER_VIDEO = 4
_SPLIT_SAMPLE = 128
_BLOCK_ROWS = 8_192


def likely_pairs(keys: Array, codes: Array, least_cosine: float, between_steps: Callable[[], None]) -> Array:
    """Return ascending (pairs, 2) keys, the lower first, for each microshot's (N,) key and (N, D) code."""
    found = [np.zeros((0, 3))]
    for seed in range(_TREES if len(keys) > _LEAF_ROWS else 1):
        links = [np.zeros((0, 3))]
        for rows in _leaves(codes, np.random.default_rng(seed)):
            between_steps()
            links += _nearest_within(keys[rows], unit(codes[rows].astype(np.float32)), least_cosine)
        found = [_best_partners(np.concatenate(found + links))]
    return np.unique(np.sort(found[0][:, :2].astype(np.int64), axis=1), axis=0)


def _leaves(codes: Array, random: np.random.Generator) -> Iterator[Array]:
    nodes = [np.arange(len(codes))]
    while nodes:
        if len(rows := nodes.pop()) <= _LEAF_ROWS:
            yield rows
            continue
        # One step of the power method turns a random direction towards those in which the rows vary.
        sample = codes[random.choice(rows, _SPLIT_SAMPLE)].astype(np.float32)
        sample -= sample.mean(axis=0)
        direction = sample.T @ (sample @ sample[0])
        places = np.concatenate(
            [codes[rows[at : at + _BLOCK_ROWS]] @ direction for at in range(0, len(rows), _BLOCK_ROWS)]
        )
        # Leaves are full, so that the work for each row is the same in a library of any size.
        cut = _LEAF_ROWS * max(1, round(len(rows) / _LEAF_ROWS / 2))
        nodes += np.split(rows[np.argpartition(places, cut)], [cut])


def _nearest_within(keys: Array, vectors: Array, least_cosine: float) -> Iterator[Array]:
    """Yield rows of a video, another video, and the cosine of a microshot of each."""
    cosines = vectors @ np.ascontiguousarray(vectors.T)
    cosines[keys[:, None] == keys] = -1
    for _ in range(_NEIGHBOURS_PER_ROW):
        nearest = cosines.argmax(axis=1)
        best = cosines[np.arange(len(keys)), nearest]
        yield np.stack([keys, keys[nearest], best], axis=1)[best >= least_cosine]
        cosines[keys[nearest][:, None] == keys] = -1


def _best_partners(links: Array) -> Array:
    """Keep each video's links to the few others that come nearest to it."""
    links = links[np.argsort(-links[:, 2], kind="stable")]
    pairs = links[:, 0].astype(np.int64) << 32 | links[:, 1].astype(np.int64)
    links = links[np.sort(np.unique(pairs, return_index=True)[1])]
    links = links[np.argsort(links[:, 0], kind="stable")]
    best: Array = links[
        np.arange(len(links)) - np.searchsorted(links[:, 0], links[:, 0]) < _PARTNERS_PER_VIDEO
    ]
    return best
