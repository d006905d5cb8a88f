"""Turns examples into the microshots that vote: Bhattacharya, Yu and Chang (2014), sections 4 and 5.3."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.index.clustering import k_means, nearest_centres
from vidence.common.storage.arrays import Array

REPRESENTATIVES = 5
# Each costs a search of every shard.
MAX_MARKS = 256


@dataclass(frozen=True)
class Mark:
    example: int  # a position among the positive examples
    microshot: int  # within that example
    weight: float


def choose(method: str, embeddings: Sequence[Array], sources: Sequence[str], offered: int) -> list[Mark]:
    """`embeddings` holds each example's (microshots, D)."""
    most = max(1, MAX_MARKS // len(embeddings))
    marks = []
    for example, (vectors, weight) in enumerate(
        zip(embeddings, reveal_weights(sources, offered), strict=True)
    ):
        chosen = representatives(vectors) if method == "bl-b" else list(range(len(vectors)))
        chosen = chosen[:: math.ceil(len(chosen) / most)]
        # A span is one reveal, whose microshots share its weight. In the baselines all count the same.
        share = weight / len(chosen) if method == "microshot" else 1
        marks += [Mark(example, microshot, share) for microshot in chosen]
    return marks


def reveal_weights(sources: Sequence[str], offered: int) -> list[int]:
    """N − Q + i of Eq. 1, where Q and i count within one video, and N is at least Q."""
    revealed, order = Counter(sources), Counter[str]()
    weights = []
    for source in sources:
        order[source] += 1
        weights.append(max(offered, revealed[source]) - revealed[source] + order[source])
    return weights


def representatives(vectors: Array) -> list[int]:
    """BL-B: the microshots that are nearest to the centres of five clusters."""
    centres = k_means(vectors, REPRESENTATIVES)
    return sorted(set(nearest_centres(centres, vectors.astype(np.float32)).tolist()))
