import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.common.index.test_neighbours import contents, found, video
from vidence.common.errors import Damaged
from vidence.common.index import compaction
from vidence.common.index.checkpoints import Checkpoints, layout_of
from vidence.common.index.ivf import IvfIndex
from vidence.common.index.ivf import contents as list_contents
from vidence.common.index.view import View
from vidence.common.storage import checksums

GONE = 17
LAYOUT = layout_of(1, (0, 1), ["vectors"])


@pytest.fixture
def checkpoints(tmp_path):
    """Of one compacted segment, with an IVF index."""
    checkpoints = Checkpoints(tmp_path, LAYOUT)
    view = View("a").updated(1, [], [video(key) for key in range(1, 500)])
    with checkpoints.workshop() as workshop:
        checkpoints.save(view, compaction.compact(view.segments, ["vectors"], workshop))
    return checkpoints


def change(checkpoints, keys, videos=()):
    view = checkpoints.load()
    view = checkpoints.save(view.updated(view.cursor + 1, keys, videos))
    checkpoints.erase_deleted(view)
    return checkpoints.load()


def is_stored(folder, key):
    return any(video(key)["vectors"][0].tobytes() in path.read_bytes() for path in folder.glob("*.segment"))


def lists(folder):
    """Each row's code, and the centres."""
    opened, codes = IvfIndex(next(folder.glob("*.cells"))), {}
    for number in filter(opened._index.invlists.list_size, range(len(opened))):
        ids, own = list_contents(opened._index, number)
        codes |= {
            row: (number, code.tobytes()) for row, code in zip(ids.tolist(), own, strict=True) if row >= 0
        }
    return codes, opened._quantiser.centres.copy()


def test_a_deleted_video_is_overwritten_and_nothing_else_changes(checkpoints, tmp_path):
    before, (codes, _) = checkpoints.load(), lists(tmp_path)
    kept = {key: rows for key, rows in contents(before).items() if key != GONE}
    rows = before.segments[0].row_numbers("vectors", np.array([GONE - 1]))
    assert is_stored(tmp_path, GONE)
    after = change(checkpoints, [GONE])
    assert not is_stored(tmp_path, GONE)
    assert not any(codes[row][1] in next(tmp_path.glob("*.cells")).read_bytes() for row in rows)
    assert lists(tmp_path)[0] == {row: code for row, code in codes.items() if row not in rows}
    assert (contents(after), after.segments[0].name) == (kept, before.segments[0].name)
    assert (checkpoints.damage(), compaction.due(after.segments)) == ("", [])
    assert found(after.segments, video(8)["vectors"][0].astype(np.float32), 1) == [(8, 0)]


def test_a_centre_goes_with_the_last_row_of_its_cell(checkpoints, tmp_path):
    before = {number for number, _ in lists(tmp_path)[0].values()}
    change(checkpoints, range(1, 200))
    change(checkpoints, range(200, 400))
    codes, centres = lists(tmp_path)
    emptied = before - {number for number, _ in codes.values()}
    assert set(np.flatnonzero(~centres.any(axis=1))) == emptied != set()


def test_rows_that_only_moved_are_spared_until_their_video_goes(checkpoints, tmp_path):
    behind = checkpoints.load()
    change(checkpoints, [GONE], [video(GONE)])
    assert contents(behind)[GONE] == video(GONE)["vectors"].tobytes()
    change(checkpoints, [GONE])
    assert not is_stored(tmp_path, GONE)


def test_a_video_that_is_repaired_during_a_compaction_is_whole_after_it(checkpoints, tmp_path):
    with checkpoints.workshop() as workshop:
        segments = checkpoints.load().segments
        change(Checkpoints(tmp_path, LAYOUT), [GONE])
        assert is_stored(tmp_path, GONE)
        compacted = compaction.compact(segments, [], workshop)
        view = checkpoints.save(change(checkpoints, [GONE, 3], [video(GONE)]), compacted)
    checkpoints.erase_deleted(view)
    assert (contents(view)[GONE], is_stored(tmp_path, 3)) == (video(GONE)["vectors"].tobytes(), False)


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_cells_that_were_cut_short_are_reported_and_hold_no_erasure_up(checkpoints, tmp_path, share):
    path = next(tmp_path.glob("*.cells"))
    os.truncate(path, int(share * path.stat().st_size))
    assert path.name in checkpoints.damage()
    assert change(checkpoints, [GONE]).cursor == 0  # so it is built again
    assert (is_stored(tmp_path, GONE), path.exists()) == (False, False)


@pytest.mark.parametrize("filler", [b"\0", b"\x7f", b"\xff"])
def test_cells_that_list_the_wrong_rows_are_reported(checkpoints, tmp_path, filler):
    path = next(tmp_path.glob("*.cells"))
    path.write_bytes(path.read_bytes()[:-8] + 8 * filler)
    assert path.name in checkpoints.damage()


@given(st.sets(st.integers(0, 99_000)))
def test_blanking_keeps_a_checksum_true_and_hides_no_damage(tmp_path_factory, cuts):
    path, bounds = tmp_path_factory.getbasetemp() / "checksummed", sorted(cuts)
    spans = [(start, end - start) for start, end in zip(bounds[::2], bounds[1::2], strict=False)]
    data = bytearray(b"".join(checksums.with_checksum([np.random.default_rng(0).bytes(100_000)])))
    data[99_500] ^= 1
    path.write_bytes(data)
    with path.open("r+b") as file:
        checksums.blank(file.fileno(), spans)
    data = bytearray(path.read_bytes())
    assert not any(any(data[start : start + length]) for start, length in spans)
    with pytest.raises(Damaged):
        checksums.verify_checksum(data, "it")
    data[99_500] ^= 1
    checksums.verify_checksum(data, "it")
