"""Overwrites deleted videos where they lie in a compacted segment, which is too large to write again."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidence.common.errors import Damaged
from vidence.common.index.ivf import IvfIndex
from vidence.common.index.segment import Segment
from vidence.common.index.text_index import write_text_index_without
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.storage.checksums import blank

_ERASED = 0  # as a stamp


def unerased(segment: Segment, everything: Sequence[Segment]) -> Array:
    """Return the positions of a segment's deleted videos that are still there to read.

    Rows that have only moved to another segment are spared, since another process may serve them from here.
    """
    dead = np.flatnonzero(~segment.live) if segment.compacted_at else np.zeros(0, np.int64)
    dead = dead[segment["stamps"][dead] != _ERASED]
    for other in everything:
        if len(dead):
            stamps = segment["stamps"][dead]
            dead = dead[~np.isin(stamps, other["stamps"][np.isin(other["stamps"], stamps) & other.live])]
    return np.asarray(dead)


def erase(folder: Path, segment: Segment, videos: Array) -> None:
    """Overwrite some videos' rows. The stamps go last, so that work cut short by a crash is redone."""
    for column in segment.ivf_indexes:
        path = folder / f"{segment.name}.{column}.cells"
        try:
            IvfIndex(path).erase(segment.row_numbers(column, videos))
        except Damaged:
            path.unlink()  # which erases it too, and has the index built again
    for column in segment.text_indexes:
        words = folder / f"{segment.name}.{column}.words"
        write_text_index_without(videos, words, segment[column], segment.offsets(column))
    with (folder / f"{segment.name}.segment").open("r+b", buffering=0) as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped, start = Segment(view_arrays(data), segment.live), np.frombuffer(data, np.uint8).ctypes.data
        for columns in (set(segment.columns) - {"keys", "stamps"}, {"stamps"}):
            parts = (mapped.rows(column, video) for column in columns for video in videos)
            blank(file.fileno(), sorted((it.ctypes.data - start, it.nbytes) for it in parts if it.nbytes))
