"""Asks the system for the pages of a mapped index that a query is about to read.

Left to itself it would fetch them one after another, and each with hundreds of its neighbours.
"""

import ctypes
import mmap
from collections.abc import Callable, Iterable

import numpy as np

from vidence.common.storage.arrays import Array

# Python's mmap has no mincore. The calls are brief, so they keep the interpreter's lock.
_libc = ctypes.PyDLL(None)
_SAMPLED = 8
# Linux reads no more than its readahead window for one call, which is at least this.
_MAX_PAGES_PER_CALL = 2**17 // mmap.PAGESIZE


def prefetch(parts: Array, spans_of: Callable[[Array], tuple[Array, Array]]) -> None:
    """`spans_of` gives the addresses and sizes of some parts. In memory already, they cost only a sample."""
    if _in_memory(spans_of(parts[:: 1 + len(parts) // _SAMPLED])[0].tolist()):
        return
    addresses, sizes = spans_of(parts)
    order = np.argsort(addresses)
    firsts, ends = addresses[order] // mmap.PAGESIZE, -(-(addresses + sizes)[order] // mmap.PAGESIZE)
    apart = firsts[1:] > ends[:-1]
    for first, end in zip(firsts[np.append(True, apart)], ends[np.append(apart, True)], strict=True):
        for page in range(first, end, _MAX_PAGES_PER_CALL):
            size = min(end - page, _MAX_PAGES_PER_CALL) * mmap.PAGESIZE
            _libc.madvise(ctypes.c_void_p(page * mmap.PAGESIZE), ctypes.c_size_t(size), mmap.MADV_WILLNEED)


def prefetch_rows(values: Array, rows: Array) -> None:
    if isinstance(values.base, mmap.mmap):
        address, size = values.ctypes.data, values.strides[0]
        prefetch(rows, lambda some: (address + size * some.astype(np.int64), np.full(len(some), size)))


def _in_memory(addresses: Iterable[int]) -> bool:
    state = ctypes.c_ubyte(1)
    for address in addresses:
        page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
        _libc.mincore(page, ctypes.c_size_t(1), ctypes.byref(state))
        if not state.value & 1:
            return False
    return True
