import os

import pytest

from vidence.common.storage.blobs import FolderBlobs, MissingBlob
from vidence.common.storage.s3_blobs import S3Blobs


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path):
    return FolderBlobs(tmp_path) if request.param == "folder" else S3Blobs(request.getfixturevalue("s3_url"))


@pytest.mark.parametrize("size", [3, 20 * 2**20])
def test_a_blob_comes_back_as_bytes_and_as_a_file(blobs, size):
    data = os.urandom(size)
    blobs.put("a/b", data)
    assert blobs.get("a/b") == data
    with blobs.local_file("a/b") as path:
        assert path.read_bytes() == data


def test_a_write_that_fails_leaves_the_old_blob(blobs):
    blobs.put("a/b", b"old")
    with pytest.raises(KeyError), blobs.writer("a/b") as file:
        file.write(b"half")
        raise KeyError
    assert blobs.get("a/b") == b"old"


def test_erasing_a_folder_spares_one_whose_name_only_starts_alike(blobs):
    for key in ("a/1", "a/deep/2", "ab/1"):
        blobs.put(key, b"data")
    blobs.erase("a")
    blobs.erase("never")
    assert blobs.get("ab/1") == b"data"
    with pytest.raises(MissingBlob):
        blobs.get("a/1")
    with pytest.raises(MissingBlob), blobs.local_file("a/deep/2"):
        pass
