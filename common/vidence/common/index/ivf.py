"""An index over one column of a large segment: IVF lists of short int8 codes, which FAISS scans.

A code is a row's leading principal components. The index is searched straight from its memory map, and
only proposes rows. Their scores come from the column itself.
"""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import simsimd

from vidence.common.errors import Damaged
from vidence.common.index.paging import prefetch
from vidence.common.storage.arrays import Array, ArraySet
from vidence.common.storage.atomic import flush_to_disk

# Raise this when the file changes, so that indexes are built again.
VERSION = 2
LARGEST = 127
# The best row of a list lies about this many of the list's deviations beyond its centre.
_DEVIATIONS = 3
_DAMAGED = "A search index cannot be read: run 'vidence doctor'."


@dataclass(frozen=True)
class CoarseQuantiser(ArraySet):
    """The coarse quantiser starts the file, and the FAISS index of the codes follows it."""

    mean: Array  # (D,)
    components: Array  # (code length, D), each as long as what 1 in a code stands for
    centres: Array  # (lists, code length) int8
    deviations: Array  # (lists,) of a number in a code from that in its centre


class IvfIndex:
    def __init__(self, path: Path) -> None:
        self._path = path
        # Mapped now, because another process may unlink the file before the first query.
        self._bytes = np.memmap(path, np.uint8, "r")

    @cached_property
    def _quantiser(self) -> CoarseQuantiser:
        try:
            return CoarseQuantiser.from_bytes(self._bytes.data)
        except Damaged as error:
            raise Damaged(_DAMAGED) from error

    @cached_property
    def _index(self) -> Any:
        import faiss

        rest = self._bytes[max(self._place_of(it) + it.nbytes for it in vars(self._quantiser).values()) :]
        try:
            return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(rest), len(rest)))
        except (RuntimeError, MemoryError) as error:
            raise Damaged(_DAMAGED) from error

    def _place_of(self, part: Array) -> int:
        return part.ctypes.data - self._bytes.ctypes.data

    def __len__(self) -> int:
        return len(self._quantiser.centres)

    def list_scores(self, query: Array) -> Array:
        """Estimate for each of the (lists,) the highest product of the (D,) query with one of its rows."""
        code, step, of_mean = self._coded(query)
        products = np.asarray(simsimd.cdist(self._quantiser.centres, code.astype(np.int8), "dot"))[:, 0]
        highest: Array = products + _DEVIATIONS * np.linalg.norm(code) * self._quantiser.deviations
        return highest * step + of_mean

    def search(self, query: Array, count: int, lists: Array, row_bitmap: Array | None) -> tuple[Array, Array]:
        """Return up to `count` rows of these lists, and estimates of their products with the query."""
        import faiss

        products, rows = np.empty(count, np.float32), np.full(count, -1)
        code, step, of_mean = self._coded(query)
        if len(lists):
            prefetch(lists, self._spans_of)
            selector = None if row_bitmap is None else faiss.IDSelectorBitmap(row_bitmap)
            options = faiss.SearchParametersIVF(nprobe=len(lists), sel=selector)
            # FAISS's Python wrapper takes no options here, and threads must not share the index's own.
            arrays = [code, lists.astype(np.int64), np.zeros(len(lists), np.float32), products, rows]
            first, *others = map(faiss.swig_ptr, arrays)
            self._index.search_preassigned_c(1, first, count, *others, False, options)
        return rows[rows >= 0], products[rows >= 0] * step + of_mean

    def _spans_of(self, lists: Array) -> tuple[Array, Array]:
        """Return the address and size of each list that has rows. Its ids follow its codes."""
        stored = self._index.invlists
        sizes = {number: size for number in lists.tolist() if (size := stored.list_size(number))}
        addresses = np.array([int(stored.get_codes(number)) for number in sizes], np.int64)
        return addresses, np.array(list(sizes.values()), np.int64) * (stored.code_size + 8) + 8

    def _coded(self, query: Array) -> tuple[Array, float, float]:
        """Return the query's code, what 1 in a product stands for, and its product with the mean."""
        query = query.astype(np.float32)
        components = self._quantiser.components @ query
        step = max(float(np.abs(components).max()), 1e-12) / LARGEST
        return np.rint(components / step)[None], step, float(self._quantiser.mean @ query)

    def is_whole(self, is_live: Array) -> bool:
        """Say whether the index can be read, and holds each live one of the (rows,) once, and no other."""
        try:
            filled = filter(self._index.invlists.list_size, range(self._index.nlist))
            rows = np.concatenate([contents(self._index, number)[0] for number in filled] + [[-1]])
        except Damaged:
            return False
        is_known = rows.min() >= -1 and rows.max() < len(is_live)
        return bool(is_known and (np.bincount(rows + 1, minlength=len(is_live) + 1)[1:][is_live] == 1).all())

    def erase(self, rows: Array) -> None:
        """Overwrite these rows' codes and ids, and the centre of any list that held nothing else."""
        # The last place is for rows past these, and for the id -1 of those that are erased already.
        is_deleted = np.zeros(rows.max(initial=0) + 2, bool)
        is_deleted[rows] = True
        with self._path.open("r+b", buffering=0) as file:

            def overwrite(part: Array, value: int) -> None:
                os.pwrite(file.fileno(), np.full_like(part, value).tobytes(), self._place_of(part))

            for number in filter(self._index.invlists.list_size, range(len(self))):
                ids, codes = contents(self._index, number)
                deleted = is_deleted[np.minimum(ids, len(is_deleted) - 1)]
                if deleted.any() and (deleted | (ids < 0)).all():
                    overwrite(self._quantiser.centres[number], 0)
                for place in np.flatnonzero(deleted):
                    overwrite(codes[place], 0)
                    overwrite(ids[place : place + 1], -1)
            flush_to_disk(file.fileno())


def contents(index: Any, number: int) -> tuple[Array, Array]:
    """Return views of the rows and codes in a list that is not empty. FAISS adds 128 to each number."""
    import faiss

    lists, size = index.invlists, index.invlists.list_size(number)
    codes = faiss.rev_swig_ptr(lists.get_codes(number), size * index.d).reshape(size, -1)
    return faiss.rev_swig_ptr(lists.get_ids(number), size), codes
