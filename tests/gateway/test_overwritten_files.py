"""A file that changes keeps its video, and the work on it, for as long as it holds the same footage."""

import itertools
import shutil

import av
import pytest

from tests import media
from vidence.client import Client

SCENES = [(media.shape("red"), 2), (media.shape("blue", "square"), 2), (media.shape("green"), 2)]


@pytest.fixture(params=["sqlite"])
def client(request, library, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("VIDENCE_CATALOG_URL", request.getfixturevalue("postgres_url"))
    with Client(library) as client:
        yield client


@pytest.fixture
def path(client, tmp_path):
    """An indexed file that has a tag, is an event's example, and has matched another event."""
    path = media.write_video(tmp_path / "videos/clip.mkv", SCENES, noise=2)
    client.save_event("circles", "a red circle")
    client.index(path.parent, tags={"year": "2004"})
    client.save_event("judged", like=path)
    assert len(list(client.matches("circles"))) == 1
    return path


def attached(client):
    [video] = client.videos()
    matches = [match.match_id for match in client.matches("circles")]
    return video.video_id, video.tags, client.event("judged").like, matches


def retitled(path, copy, seconds=60):
    """As `ffmpeg -c copy -metadata title=X` does."""
    with av.open(str(path)) as source, av.open(str(copy), "w") as target:
        target.metadata["title"] = "X"
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size and packet.pts * packet.time_base < seconds:
                packet.stream = stream
                target.mux(packet)
    return copy


def kinds_since(client, cursor):
    return [
        change.kind for change in itertools.islice(client.changes(cursor), client.status().cursor - cursor)
    ]


on_both_catalogs = pytest.mark.parametrize("client", ["sqlite", "postgresql"], indirect=True)


@on_both_catalogs
def test_a_new_title_changes_nothing_but_the_content(client, path, tmp_path):
    before, video, cursor = attached(client), client.get(path), client.status().cursor
    retitled(path, tmp_path / "new.mkv").replace(path)
    [indexed] = client.index(path.parent).indexed
    assert indexed.content_hash != video.content_hash
    assert attached(client) == before
    assert "searchable" not in kinds_since(client, cursor)
    assert client.index(path.parent).unchanged == 1
    assert client.search(like=f"{path}@2.2-3.9")


def test_a_new_title_keeps_the_id_even_if_a_scan_saw_the_file_under_another_name_first(client, path):
    before, copy = attached(client), retitled(path, path.with_name("new.mkv"))
    client.index(path.parent)
    copy.replace(path)
    client.index(path.parent)
    assert attached(client) == before


def test_a_file_that_is_empty_or_cut_short_for_a_while_loses_nothing(client, path):
    before, whole, cursor = attached(client), path.read_bytes(), client.status().cursor
    for size, cause in [(0, "empty"), (20, "not a video"), (len(whole) // 2, "cut short")]:
        path.write_bytes(whole[:size])
        for _ in range(2):
            [failed] = client.index(path.parent).failed
            assert cause in failed.error
        assert attached(client) == before
        assert client.search("a green circle")[0].duration_seconds > 5
    path.write_bytes(whole)
    assert client.index(path.parent).unchanged == 1
    assert (attached(client), client.get(path).error) == (before, None)
    assert "searchable" not in kinds_since(client, cursor)


def test_a_recording_that_is_trimmed_or_grows_keeps_its_id_and_does_not_alert_again(client, path, tmp_path):
    before, whole = attached(client), path.read_bytes()
    for content, seconds in [(retitled(path, tmp_path / "start.mkv", 4).read_bytes(), 4), (whole, 6)]:
        path.write_bytes(content)
        assert round(client.index(path.parent).indexed[0].duration_seconds) == seconds
        assert attached(client) == before


@on_both_catalogs
def test_other_footage_is_a_new_video_and_the_report_says_what_went(client, path):
    old, cursor = client.get(path), client.status().cursor
    media.write_video(path, [(media.pattern(1), 6)])
    [new] = client.index(path.parent).indexed
    assert [video.video_id for video in client.videos()] == [new.video_id] != [old.video_id]
    assert new.tags == old.tags and "matches (1)" in new.warning
    kinds = kinds_since(client, cursor)
    assert kinds.index("searchable") < kinds.index("deleted")


def test_moving_another_video_onto_it_is_reported_too(client, path):
    [other] = media.write_patterns(path.parent, 1)
    client.index(path.parent)
    other.replace(path)
    [video] = client.index(path.parent).indexed
    assert "matches (1)" in video.warning and len(list(client.videos())) == 1


def test_footage_that_moves_aside_for_new_content_keeps_its_video(client, path):
    before = client.get(path).video_id
    shutil.copy(path, aside := path.with_name("later-in-the-walk.mkv"))
    media.write_video(path, [(media.pattern(1), 1)])
    client.index(path.parent)
    assert client.get(aside).video_id == before != client.get(path).video_id
