import io
import itertools
import os
import threading

import grpc
import pytest

from tests import media
from tests.waiting import until
from vidence.client import Filter
from vidence.common.errors import Conflict, Exhausted, NotReady
from vidence.gateway.search import example_files
from vidence.v1.library_pb2 import UploadHeader, UploadVideoRequest


def stored(library, folder="uploads"):
    return [path for path in (library / "blobs" / folder).rglob("*") if path.is_file()]


@pytest.fixture
def red(tmp_path):
    return media.write_video(tmp_path / "red.mp4", [(media.shape("red"), 1)])


@pytest.fixture
def blue(tmp_path):
    return media.write_video(tmp_path / "blue.mp4", [(media.shape("blue", "square"), 2)])


def test_an_upload_keeps_its_id_and_tags_and_outlives_its_file(client, red):
    video = client.upload(red, video_id="camera:7", tags={"site": "north"})
    red.unlink()
    assert (video.video_id, video.name, video.tags, video.path) == (
        "camera:7",
        "red.mp4",
        {"site": "north"},
        None,
    )
    until(lambda: client.get("camera:7").state == "searchable")


def test_searchable_is_announced_only_once_a_search_finds_the_video(client, tmp_path):
    for path in media.write_patterns(tmp_path, 5):
        client.upload(path)
    for change in itertools.islice((change for change in client.changes() if change.kind == "searchable"), 5):
        assert change.video_id in [hit.video_id for hit in client.search("a pattern")]


def test_the_stream_of_changes_resumes_from_a_cursor(client, red):
    client.upload(red, video_id="a", wait=True)
    client.tag("a", tags={"k": "v"})
    client.remove("a")
    changes = list(itertools.islice(client.changes(), 4))
    assert [change.kind for change in changes] == ["queued", "searchable", "updated", "deleted"]
    assert next(client.changes(changes[1].cursor)) == changes[2]


def test_new_content_replaces_the_old_with_no_gap(client, library, red, blue):
    client.upload(red, video_id="a", wait=True)
    client.upload(blue, video_id="a")
    seen = []
    while not seen or seen[-1] == 1:
        (hit,) = client.search("a shape")
        seen.append(hit.generation)
    assert client.get("a").duration_seconds == 2
    until(lambda: [path.read_bytes() for path in stored(library)] == [blue.read_bytes()])


def test_a_replacement_that_fails_leaves_the_old_video_searchable(client, red):
    client.upload(red, video_id="a", wait=True)
    video = client.upload(io.BytesIO(b"not a video"), video_id="a", wait=True)
    assert (video.state, video.generation) == ("searchable", 1)
    assert "not a video" in video.error
    assert [hit.video_id for hit in client.search("a red circle")] == ["a"]


def test_a_repeat_with_the_same_key_undoes_no_later_change(client, red, blue):
    client.upload(red, video_id="a", idempotency_key="first")
    client.upload(blue, video_id="a", wait=True)
    assert client.upload(red, video_id="a", idempotency_key="first").generation == 2
    with pytest.raises(Conflict, match="idempotency_key"):
        client.upload(blue, video_id="a", idempotency_key="first")
    client.remove("a")
    with pytest.raises(NotReady, match="deleted since"):
        client.upload(red, video_id="a", idempotency_key="first")
    assert not list(client.videos())


def test_known_content_is_not_stored_again(client, library, red, blue):
    (indexed,) = client.index(blue).indexed
    assert client.upload(blue).video_id == indexed.video_id
    assert client.upload(red).video_id == client.upload(red).video_id
    assert len(stored(library)) == 1


def test_content_whose_file_has_gone_is_stored(client, library, red):
    client.index(red)
    content = red.read_bytes()
    red.unlink()
    assert client.upload(io.BytesIO(content)).path is None
    assert [path.read_bytes() for path in stored(library)] == [content]


def test_removing_what_failed_spares_a_video_whose_replacement_did(client, red):
    client.upload(red, video_id="good", wait=True)
    for video_id in ("good", "junk"):
        client.upload(io.BytesIO(b"not a video"), video_id=video_id, wait=True)
    assert client.remove(where=Filter(state="failed")) == 1
    assert [video.video_id for video in client.videos(Filter(state="failed"))] == ["good"]


def test_two_ids_for_one_content_outlive_each_other(client, library, red):
    for video_id in ("a", "b"):
        client.upload(red, video_id=video_id, wait=True)
    client.remove("a")
    assert client.microshots("b")
    client.remove("b")
    assert not stored(library, "")


def test_a_broken_off_upload_leaves_nothing_behind(client, library):
    cancelled = threading.Event()

    def requests():
        yield UploadVideoRequest(header=UploadHeader(size_bytes=2**21))
        yield UploadVideoRequest(chunk=bytes(2**20))
        cancelled.wait(60)

    call = client._connection.library.UploadVideo.future(requests())
    until(lambda: stored(library))
    call.cancel()
    cancelled.set()
    until(lambda: not stored(library))
    assert not list(client.videos())


def test_an_upload_past_the_limit_is_refused_before_it_is_stored(serving, library):
    client = serving(max_upload_bytes=1000).client()
    with pytest.raises(Exhausted, match="the limit is 1,000"):
        client.upload(io.BytesIO(bytes(1001)))
    assert not (library / "blobs").exists()


def test_a_malformed_upload_names_its_field(client, library):
    def header(**fields):
        return UploadVideoRequest(header=UploadHeader(**{"size_bytes": 3} | fields))

    chunk = UploadVideoRequest(chunk=b"abc")
    for requests, words in [
        ([], "header"),
        ([chunk], "header"),
        ([header(), header()], "one header"),
        ([header(size_bytes=0)], "header.size_bytes"),
        ([header(size_bytes=4), chunk], "header.size_bytes"),
        ([header(size_bytes=2), chunk], "header.size_bytes"),
        ([header(video_id="../x"), chunk], "header.video_id"),
        ([header(name="a\0b"), chunk], "header.name"),
        ([header(tags={"": "x"}), chunk], "header.tags"),
        ([header(quality=9), chunk], "header.quality"),
        ([header(content_hash="0" * 64), chunk], "header.content_hash"),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            client._connection.library.UploadVideo(iter(requests))
        assert (refusal.value.code(), words in refusal.value.details()) == (
            grpc.StatusCode.INVALID_ARGUMENT,
            True,
        )
    assert not stored(library)


def test_a_file_past_the_limit_is_refused_unread(serving):
    class Endless(io.BytesIO):
        def seek(self, offset, whence=os.SEEK_SET):
            return 2**40 if whence == os.SEEK_END else 0

        def getbuffer(self):
            pytest.fail("the file was read")

    with pytest.raises(Exhausted, match="limit is 68,719,476,736"):
        serving().client().upload(Endless())


@pytest.mark.parametrize("over", ["grpc", "http"])
def test_an_example_past_the_limit_is_refused_before_any_of_it_is_stored(serving, monkeypatch, over):
    served = serving(max_upload_bytes=2**21)
    monkeypatch.setattr(example_files, "tempfile", None)
    if over == "http":
        headers = {"content-type": "application/octet-stream"}
        response = served.http.post("/api/v1/UploadExample", content=bytes(2**21 + 1), headers=headers)
        assert "limit of 2,097,152" in response.text
    else:
        with pytest.raises(Exhausted, match="limit of 2,097,152"):
            served.client().search(like=bytes(2**21 + 1))
