from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from vidence.common.errors import Damaged, NotReady
from vidence.common.storage.arrays import FORMAT_VERSION, dump_arrays, view_arrays
from vidence.common.storage.checksums import checksummed, verify_checksum
from vidence.common.tracks.records import MICROSHOT_SECONDS, Timeline

some_array = arrays.arrays(st.sampled_from(["f2", "f4", "i4", "i8", "u1"]), arrays.array_shapes(min_side=0))


@given(st.dictionaries(st.text("abc.", min_size=1), some_array, min_size=1))
def test_arrays_come_back_unchanged(stored):
    loaded = view_arrays(dump_arrays(stored))
    assert loaded.keys() == stored.keys()
    for name, array in stored.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


@given(st.integers(0, 499))
def test_data_that_is_cut_short_is_damaged(length):
    with pytest.raises(Damaged):
        view_arrays(dump_arrays({"a": np.arange(100)})[:length])


@given(st.integers(0, 100), st.integers(0, 255))
def test_a_changed_byte_raises_nothing_but_our_own_errors(position, value):
    data = bytearray(dump_arrays({"a": np.arange(100)}))
    data[position] = value
    with suppress(Damaged, NotReady):
        assert all(isinstance(array, np.ndarray) for array in view_arrays(bytes(data)).values())


@given(st.dictionaries(st.text("abc.", min_size=1), some_array, min_size=1))
def test_a_file_with_a_checksum_is_a_safetensors_file(stored):
    verify_checksum(data := checksummed(stored), "it")
    assert view_arrays(data).keys() == stored.keys()
    for name, array in stored.items():
        np.testing.assert_array_equal(safetensors.numpy.load(data)[name], array, strict=True)


def test_every_flipped_or_missing_byte_is_found():
    whole = checksummed({"a": np.arange(10), "b": np.ones(3, bool)})
    for place, byte in enumerate(whole):
        with pytest.raises(Damaged):
            verify_checksum(whole[:place] + bytes([byte ^ 2]) + whole[place + 1 :], "it")
        with pytest.raises(Damaged):
            view_arrays(whole[:place])


def test_a_newer_format_is_refused():
    newer = safetensors.numpy.save({"a": np.ones(1)}, metadata={"format_version": str(FORMAT_VERSION + 1)})
    with pytest.raises(NotReady, match="newer Vidence"):
        view_arrays(newer)


@given(st.lists(st.tuples(st.floats(0.05, 30), st.floats(0, 0.99)), min_size=1, max_size=8))
def test_a_microshot_holds_its_key_frame_and_stays_in_its_run(runs):
    lengths, places = np.array(runs).T
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    keys = bounds[:-1] + places * lengths
    timeline = Timeline(keys, np.ones(len(keys)), bounds, np.arange(len(keys)))
    starts, ends = timeline.spans_seconds.T
    assert np.all((bounds[:-1] <= starts) & (starts <= keys) & (keys <= ends + 1e-9) & (ends <= bounds[1:]))
    np.testing.assert_allclose(ends - starts, np.minimum(lengths, MICROSHOT_SECONDS), atol=1e-9)
    np.testing.assert_allclose(timeline.weights_seconds, lengths)
