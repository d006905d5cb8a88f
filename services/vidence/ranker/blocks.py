"""Work on every video of a segment, a block at a time and on several cores."""

from collections.abc import Callable

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.runtime.cores import Result, map_on_cores
from vidence.common.similarity import dequantised
from vidence.common.storage.arrays import Array


def map_blocks(
    work: Callable[[Array], Result], segment: Segment, column: str, videos: Array, rows_at_once: int
) -> list[Result]:
    """In order, for each stretch of the videos that has about so many rows in the column."""
    rows = segment.offsets(column)[videos + 1] - segment.offsets(column)[videos]
    blocks = np.split(videos, np.flatnonzero(np.diff(np.cumsum(rows) // rows_at_once)) + 1)
    return map_on_cores(work, blocks) if len(videos) else []


def widened(rows: Array) -> Array:
    """Quantised or float16 rows as float32. OpenCV converts those over ten times as fast as NumPy."""
    if rows.dtype == np.int8:
        return dequantised(rows)
    import cv2  # slow to import, and a search by words has no need of it

    return cv2.add(rows, np.zeros(4), dtype=cv2.CV_32F) if len(rows) else rows.astype(np.float32)
