import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.errors import InvalidInput
from vidence.common.sources import typed_files

COLUMNS = {"video": ["file_name"], "label": []}


def table(data):
    return [row for _, row in typed_files.rows(typed_files.decode_text(data, "a.csv"), "a.csv", COLUMNS)]


@pytest.mark.parametrize(
    "data",
    [
        b'video,label\n"a, b.mp4",dog\n',
        b"\xef\xbb\xbfvideo;label\r\na, b.mp4;dog\r\n",
        b"Label\tNotes\tFile name\rdog\tblurred\ta, b.mp4",
        b'sep=,\nMy labels,,\n\n Video , Label,\n,,\n# checked\n "a, b.mp4", dog ,\n Video , Label,\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert table(data) == [{"video": "a, b.mp4", "label": "dog"}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a.mp4,dog\n", "needs a header row that names the columns: video, label"),
        (b"video,label\n\na, b.mp4,dog\n", "Line 3 of a.csv has more cells than the header"),
        (b"video,label,file_name\n", "two columns for 'video'"),
        ("video,label".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(data, message):
    with pytest.raises(InvalidInput, match=message):
        table(data)


cells = st.text('ab,;"\t\n é', min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cells, cells)), st.sampled_from(",;\t"))
def test_what_a_spreadsheet_writes_is_read_back(pairs, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([COLUMNS, *pairs])
    assert [tuple(row.values()) for row in table(text.getvalue().encode())] == pairs


def test_a_cell_never_starts_a_formula():
    texts = ["=1+1", " @SUM(A1)", "-2", "\tx", "a=b", ""]
    assert list(map(typed_files.spreadsheet_cell, texts)) == ["'=1+1", "' @SUM(A1)", "'-2", "'\tx", "a=b", ""]
