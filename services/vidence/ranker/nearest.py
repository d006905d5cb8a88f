"""The first stage of `auto`, and the only one whose cost grows with the library."""

import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.similarity import dot


def nearest_microshots(segment: Segment, queries: Array, wanted: Array) -> Array:
    """(videos,) each video's highest product of a microshot with any of the (Q, D) queries.

    This is exact. An approximate index may stand in here: only the order of the best `wanted` videos counts.
    """
    products = dot(segment["embeddings"], queries).max(axis=1)
    return np.maximum.reduceat(products, segment.offsets("embeddings")[:-1])
