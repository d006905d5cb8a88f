import asyncio
import dataclasses
import itertools
import json
import shutil
import threading
import uuid

import nats
import pytest
import safetensors.numpy

from tests import media
from tests.tracks import toy_track
from tests.waiting import until
from vidence.client import Client, TrackState
from vidence.common.errors import InvalidInput
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.tracks.registry import TRACKS
from vidence.detector.service import Detector
from vidence.gateway.catalog import reindexing

COLOURS = ("red", "green", "blue")
DONE, PENDING = TrackState("searchable", None), TrackState("pending", None)


@pytest.fixture
def register(monkeypatch):
    """The track's one line of registration."""

    def register(**changed):
        monkeypatch.setitem(TRACKS, "colour", dataclasses.replace(toy_track.TRACK, **changed))

    monkeypatch.setenv("VIDENCE_TRACKS", "colour")
    return register


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for colour in COLOURS:
        media.write_video(folder / f"{colour}.mp4", [(media.shape(colour), 1)], fps=5)
    return folder


@pytest.fixture(scope="module")
def pictures_only(tmp_path_factory, shapes):
    with Client(library := tmp_path_factory.mktemp("pictures-only")) as client:
        client.index(shapes)
    return library


@pytest.fixture
def indexed(library, pictures_only):
    """Makes `library` one of `shapes` from before the track existed."""
    return shutil.copytree(pictures_only, library)


def indexed_colours(library):
    """For each ranker shard, the strongest channel in each video's rows, by the video's key."""
    shards = []
    for manifest in sorted(library.glob("indexes/ranker-?/manifest.json")):
        layout = json.loads(manifest.read_text())["layout"]
        shards.append(
            {
                int(segment["keys"][video]): [
                    COLOURS[row.argmax()] for row in segment.rows("mean_colour", video)
                ]
                for segment in Checkpoints(manifest.parent, layout).load().segments
                for video in segment.live.nonzero()[0]
            }
        )
    return shards


def refuse(*_):
    raise InvalidInput("This must not be done again.")


def kinds(client):
    return [change.kind for change in itertools.islice(client.changes(), client.status().cursor)]


def states(client):
    return {video.name: video.tracks.get("colour") for video in client.videos()}


@pytest.mark.parametrize("shards", [1, 2])
def test_a_track_is_extracted_stored_checksummed_indexed_and_searched(
    register, library, shapes, monkeypatch, shards
):
    register()
    monkeypatch.setenv("VIDENCE_SHARDS", str(shards))
    with Client(library) as client:
        for colour in COLOURS:
            [video] = client.index(shapes / f"{colour}.mp4").indexed
            assert (video.tracks, video.indexing) == ({"picture": DONE, "colour": DONE}, False)
        assert client.search("a red circle")[0].name == "red.mp4"
        for channel, colour in enumerate(COLOURS):
            assert [hit.name for hit in client.search(f"channel {channel}", min_probability=0.99)] == [
                f"{colour}.mp4"
            ]
        assert kinds(client) == ["queued", "searchable", "reindexed"] * 3
    for path in library.glob("blobs/records/*/*"):
        assert "checksum" in safetensors.numpy.load_file(path)
    assert len(list(library.glob("blobs/records/*/colour.*"))) == 3
    red, green, blue = ({key: [colour]} for key, colour in enumerate(COLOURS, 1))
    assert indexed_colours(library) == ([red | green | blue] if shards == 1 else [green, red | blue])


def test_on_nats_and_postgresql_a_video_is_announced_once_however_many_tracks_it_gains(
    register, serving, shapes, nats_url, postgres_url
):
    register(follows_microshots=True)
    namespace = uuid.uuid4().hex
    client = serving(nats_url=nats_url, catalog_url=postgres_url, namespace=namespace).client()
    client.save_event("red", like=shapes / "red.mp4")
    client.upload(shapes / "red.mp4", video_id="red", wait=True)
    client.reindex(quality="fast")
    until(lambda: client.get("red").tracks["colour"] == DONE)
    client.upload(shapes / "blue.mp4", video_id="blue", wait=True)

    async def heard(topic, count):
        bus = await nats.connect(nats_url)
        subscription = await bus.jetstream().subscribe(f"{namespace}.events.{topic}")
        messages = [json.loads((await subscription.next_msg(60)).data) for _ in range(count)]
        await bus.close()
        return [message["video"]["video_id"] for message in messages]

    assert (asyncio.run(heard("searchable", 2)), asyncio.run(heard("matched", 1))) == (
        ["red", "blue"],
        ["red"],
    )
    assert (
        kinds(client).count("reindexed") == 4
    )  # red's track, its picture, its track again, and blue's track


def test_a_library_gains_a_track_with_no_second_pass_and_no_second_alert(register, indexed, monkeypatch):
    register()
    monkeypatch.setattr(Detector, "work", refuse)
    with Client(indexed) as client:
        assert len(client.retry("red.mp4", tracks="colour").indexed) == 1
        assert states(client) == {"red.mp4": DONE, "green.mp4": None, "blue.mp4": None}
        assert kinds(client)[6:] == ["reindexed"]
    assert sorted(indexed_colours(indexed)[0].values()) == [[], [], ["red"]]


def test_a_track_waits_for_all_pictures_and_its_failure_leaves_them_searchable(register, client, shapes):
    pictures_left, may_end = [], threading.Event()

    def fail(runtime, job, record):
        pictures_left.append(client.status().pending)
        may_end.wait(60)
        raise InvalidInput("It has no colours.")

    register(extract=fail)
    client.index(shapes, wait=False)
    until(lambda: pictures_left)
    hit = client.search("a red circle")[0]
    assert (hit.name, hit.tracks, hit.indexing) == ("red.mp4", {"picture": DONE, "colour": PENDING}, True)
    may_end.set()
    until(lambda: set(states(client).values()) == {TrackState("failed", "It has no colours.")})
    hit = client.search("a red circle")[0]
    assert (hit.name, hit.state, hit.error, hit.indexing) == ("red.mp4", "searchable", None, False)
    assert pictures_left == [0, 0, 0]
    register()
    assert [video.tracks["colour"] for video in client.retry().indexed] == [DONE] * 3


@pytest.mark.parametrize("finder", ["doctor", "shard"])
def test_a_damaged_track_is_made_again_alone(register, indexed, finder):
    register()
    with Client(indexed) as client:
        client.retry(tracks="colour")
        red = client.get("red.mp4")
    [path] = indexed.glob(f"blobs/records/{red.content_hash}/colour.*")
    whole = path.read_bytes()
    path.write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
    if finder == "shard":
        shutil.rmtree(indexed / "indexes")
    with Client(indexed) as client:
        if finder == "doctor":
            assert [finding.video_id for finding in client.doctor().findings] == [red.video_id]
        assert client.search("a red circle")[0].name == "red.mp4"
        assert states(client) == {"red.mp4": PENDING, "green.mp4": DONE, "blue.mp4": DONE}
        client.retry()
        assert (path.read_bytes() == whole, kinds(client).count("queued")) == (True, 3)


def test_a_track_outlasts_a_reindex_and_a_backup_and_goes_with_its_video(
    register, indexed, tmp_path, monkeypatch
):
    register()
    with Client(indexed) as client:
        client.retry("red.mp4", tracks="colour")
        with monkeypatch.context() as patch:
            patch.setattr(reindexing, "_is_whole", lambda *_: False)
            client.reindex(quality="fast", wait=False)
            until(lambda: client.reindexing().done == 3)
            client.retry(tracks="colour")  # the other two gain it when their next records are staged already
        register(extract=refuse)
        until(lambda: not client.reindexing())
        client.backup(tmp_path / "backup.zip")
    with Client(restored := tmp_path / "restored") as client:
        client.restore(tmp_path / "backup.zip")
        assert (list(states(client).values()), client.doctor().findings) == ([DONE] * 3, ())
        client.remove("red.mp4")
    assert len(list(restored.glob("blobs/records/*/colour.*"))) == 2
    assert sorted(indexed_colours(restored)[0].values()) == [["blue"], ["green"]]
