"""Work on every video of a segment, a block at a time and on several cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.settings import usable_cores

Result = TypeVar("Result")

# More would mostly wait for the interpreter's lock.
_THREADS = min(usable_cores(), 8)
# One pool for all queries bounds the memory of the blocks at work. A long query takes turns with the others.
_pool = ThreadPoolExecutor(_THREADS, "block")
_BLOCKS_PER_TURN = 8 * _THREADS


def map_blocks(
    work: Callable[[Array], Result], segment: Segment, column: str, videos: Array, rows_at_once: int
) -> list[Result]:
    """In order, for each stretch of the videos that has about so many rows in the column."""
    rows = segment.offsets(column)[videos + 1] - segment.offsets(column)[videos]
    blocks = np.split(videos, np.flatnonzero(np.diff(np.cumsum(rows) // rows_at_once)) + 1)
    if len(blocks) == 1:
        return [work(videos)] if len(videos) else []
    turns = (blocks[start : start + _BLOCKS_PER_TURN] for start in range(0, len(blocks), _BLOCKS_PER_TURN))
    return [result for turn in turns for result in _pool.map(work, turn)]


def widened(rows: Array) -> Array:
    """(N, D) float16 as float32, over ten times as fast as NumPy converts it."""
    return cv2.add(rows, np.zeros(4), dtype=cv2.CV_32F) if len(rows) else rows.astype(np.float32)
