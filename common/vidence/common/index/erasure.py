"""Overwrites deleted videos where they lie in a compacted segment, which is too large to write again."""

import mmap
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidence.common.arrays import Array, view_arrays
from vidence.common.index.segment import Segment
from vidence.common.seals import blank

_ERASED = 0  # as a stamp


def unerased(segment: Segment, everything: Sequence[Segment]) -> Array:
    """The positions of its deleted videos that are still there to read.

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
    """The stamps go last, so that work which a crash cuts short is done again."""
    for column in segment.cells:
        _erase_from_cells(folder / f"{segment.name}.{column}.cells", segment.row_numbers(column, videos))
    with (folder / f"{segment.name}.segment").open("r+b", buffering=0) as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped, start = Segment(view_arrays(data), segment.live), np.frombuffer(data, np.uint8).ctypes.data
        for columns in (set(segment.columns) - {"keys", "stamps"}, {"stamps"}):
            parts = (mapped.rows(column, video) for column in columns for video in videos)
            blank(file.fileno(), sorted((it.ctypes.data - start, it.nbytes) for it in parts if it.nbytes))


def _erase_from_cells(path: Path, rows: Array) -> None:
    """Their codes, which cell each was in, and the centre of any cell that held nothing else."""
    import faiss

    data = np.memmap(path, np.uint8, "r")
    whole = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), len(data)))
    index = faiss.extract_index_ivf(whole)
    lists, quantizer = index.invlists, faiss.downcast_index(index.quantizer)
    centres = faiss.rev_swig_ptr(quantizer.get_xb(), index.nlist * index.d).reshape(index.nlist, -1)
    # The last place is for rows past these, and for the id -1 of those that are erased already.
    is_deleted = np.zeros(rows.max(initial=0) + 2, bool)
    is_deleted[rows] = True
    with path.open("r+b", buffering=0) as file:

        def overwrite(part: Array, value: int) -> None:
            os.pwrite(file.fileno(), np.full_like(part, value).tobytes(), part.ctypes.data - data.ctypes.data)

        for cell in filter(lists.list_size, range(index.nlist)):
            ids = faiss.rev_swig_ptr(lists.get_ids(cell), size := lists.list_size(cell))
            deleted = is_deleted[np.minimum(ids, len(is_deleted) - 1)]
            if not deleted.any():
                continue
            if (deleted | (ids < 0)).all():
                overwrite(centres[cell], 0)
            codes = faiss.rev_swig_ptr(lists.get_codes(cell), size * lists.code_size).reshape(size, -1)
            for place in np.flatnonzero(deleted):
                overwrite(codes[place], 0)
                overwrite(ids[place : place + 1], -1)
        os.fsync(file.fileno())
