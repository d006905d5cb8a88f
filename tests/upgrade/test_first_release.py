"""A library and a backup that version 0.1.0 made, as `make_fixture.py` says, open whole."""

import lzma
import tarfile
from pathlib import Path

import pytest

from vidence.client import Client
from vidence.decoder.service import Decoder

HERE = Path(__file__).parent


def unpack_library(library):
    with tarfile.open(HERE / "library.tar.xz") as archive:
        archive.extractall(library, filter="data")


@pytest.mark.parametrize("kept_as", ["library", "backup", "backup in PostgreSQL"])
def test_everything_is_there_and_no_video_is_decoded_again(library, tmp_path, monkeypatch, request, kept_as):
    decoded = []
    monkeypatch.setattr(Decoder, "_decode", lambda self, asked, workers: decoded.append(asked))
    if kept_as == "library":
        unpack_library(library)
    elif kept_as == "backup in PostgreSQL":
        monkeypatch.setenv("VIDENCE_CATALOG_URL", request.getfixturevalue("postgres_url"))
    with Client(library) as client:
        if kept_as != "library":
            (tmp_path / "backup.zip").write_bytes(lzma.decompress((HERE / "backup.zip.xz").read_bytes()))
            assert client.restore(tmp_path / "backup.zip") == 3
        described = ["descriptors", "picture", "pyramid"]
        assert {it.name: (it.state, it.tags, list(it.tracks)) for it in client.videos()} == {
            "red.mp4": ("searchable", {"kind": "shape"}, described),
            "green.mp4": ("searchable", {"kind": "shape"}, described),
            "blue.mp4": ("searchable", {}, ["picture", "pyramid"]),
        }
        assert client.status().model.startswith("google/siglip-base")
        assert client.doctor().findings == ()
        assert client.search("a green circle")[0].name == "green.mp4"
        for method in ("svm:descriptor=pyramid", "svm:descriptor=sift", "microshot:descriptor=sift"):
            assert client.search(like="red.mp4", method=method)[0].name == "red.mp4"
        circles = client.event("circles")
        assert circles.text == "a blue circle"
        assert [[it.name for it in side] for side in (circles.like, circles.unlike)] == [
            ["red.mp4"],
            ["green.mp4"],
        ]
        assert client.search(event="circles")[-1].name == "green.mp4"
        assert client.search(event="blue")[0].name == "blue.mp4"  # its example is a file outside the library
        assert not client.retry().indexed
    assert decoded == []


def test_it_keeps_its_model_and_says_once_how_to_move(library):
    unpack_library(library)
    with Client(library) as client:
        [note] = client.search("a circle").notes
        assert "vidence reindex --model default" in note
    with Client(library) as client:
        assert not client.search("a circle").notes
        client.add_concepts(["a hexagon"])
        assert client.status().model.startswith("google/siglip-base")


def test_its_checksums_are_still_verified(library):
    unpack_library(library)
    with Client(library) as client:
        client.search("a circle")  # or the shards would find the damage first, as they build their indexes
    path = next(library.glob("blobs/records/*/microshots*"))
    whole = path.read_bytes()
    path.write_bytes(whole[:-100] + bytes([whole[-100] ^ 64]) + whole[-99:])
    with Client(library) as client:
        [finding] = client.doctor(repair=False).findings
    assert "does not match its checksum" in finding.problem
