import mmap
from types import SimpleNamespace

import numpy as np
import pytest

from tests.common.index.test_neighbours import video
from vidence.common.index import compaction, ivf, paging
from vidence.common.index.neighbours import take
from vidence.common.index.segment import Segment


@pytest.fixture(scope="module")
def segment(tmp_path_factory):
    videos = Segment.of_videos([video(key) for key in range(2_000)])
    return compaction.compact([videos], ["vectors"], tmp_path_factory.mktemp("paged"))


def asked_pages(monkeypatch, *, in_memory):
    pages = set()

    def madvise(address, size, _):
        pages.update(range(address.value // mmap.PAGESIZE, (address.value + size.value) // mmap.PAGESIZE))

    monkeypatch.setattr(paging, "_libc", SimpleNamespace(madvise=madvise, mincore=paging._libc.mincore))
    if not in_memory:
        monkeypatch.setattr(paging, "_in_memory", lambda addresses: not addresses)
    return pages


def pages_of(*arrays):
    return {(it.ctypes.data + byte) // mmap.PAGESIZE for it in arrays for byte in range(it.nbytes)}


@pytest.mark.parametrize("in_memory", [True, False])
def test_just_the_rows_that_are_wanted_are_fetched_unless_they_are_in_memory(segment, monkeypatch, in_memory):
    values, rows = segment["vectors"], np.array([3, 4, 900, 5_000])
    expected, asked = values[rows], asked_pages(monkeypatch, in_memory=in_memory)
    assert (take(values, rows) == expected).all()
    assert asked == (set() if in_memory else pages_of(*(values[row] for row in rows)))


def test_the_lists_that_are_scanned_are_fetched(segment, monkeypatch):
    index, asked = segment.ivf_indexes["vectors"], asked_pages(monkeypatch, in_memory=False)
    lists = np.array([it for it in range(0, len(index), 40) if index._index.invlists.list_size(it)])
    index.search(np.ones(64), 10, lists, None)
    needed = pages_of(*(part for it in lists.tolist() for part in ivf.contents(index._index, it)))
    assert needed <= asked
    assert len(asked) <= len(needed) + len(lists)
