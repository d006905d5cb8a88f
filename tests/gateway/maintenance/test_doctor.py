import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests import media
from tests.waiting import until
from vidence.client import Client
from vidence.common.errors import NotFound
from vidence.common.index import compaction, shard, successor
from vidence.common.similarity import quantised
from vidence.common.tracks.records import Microshots, Record
from vidence.gateway.catalog import lookup, reindexing
from vidence.gateway.events import standing
from vidence.gateway.search import example_frames


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-100] ^= 64
    path.write_bytes(data)


def ranking(library):
    with Client(library) as client:
        return [(hit.name, hit.score) for hit in client.search("a red circle")]


def test_damaged_records_and_indexes_are_found_and_rebuilt(vidence, client, library, shapes):
    client.index(shapes)
    client.close()
    before = ranking(library)
    first, second, _ = sorted((library / "blobs" / "records").glob("*/microshots*"))
    flip_a_bit(first)
    second.unlink()
    flip_a_bit(next((library / "indexes" / "ranker-0").glob("*.segment")))
    assert "3 problems, 0 repaired" in vidence("doctor", "--no-repair", status=3).stdout
    assert "3 problems, 3 repaired" in vidence("doctor").stdout
    with Client(library) as client:
        assert client.doctor().findings == ()
    assert ranking(library) == before


def test_a_lost_upload_is_reported(client, library, shapes):
    client.upload(shapes / "red.mp4")
    next((library / "blobs" / "uploads").glob("*/video")).unlink()
    [finding] = client.doctor().findings
    assert ("red.mp4 is gone" in finding.problem, finding.repairing) == (True, False)


def test_a_lost_example_is_reported(client, library, shapes):
    client.save_event("mine", like=shapes / "red.mp4")
    assert client.doctor().findings == ()
    next((library / "blobs" / "examples").glob("*/video")).unlink()
    [finding] = client.doctor().findings
    assert "red.mp4 of the event 'mine' is gone" in finding.problem


def test_removing_a_video_erases_every_trace_of_it_and_not_its_file(client, library, shapes):
    client.index(shapes)
    video = client.get("red.mp4")
    client.search(like=["red.mp4@0.2-0.9"])
    client.close()
    folder = library / "blobs" / "records" / video.content_hash
    layers = {path.name.split(".")[0]: path.read_bytes() for path in folder.iterdir()}
    traces = [
        Record.from_layers(layers).microshots.embeddings[0].tobytes(),
        b"red.mp4",
        video.content_hash.encode(),
    ]

    def left():
        stored = b"".join(path.read_bytes() for path in library.rglob("*") if path.is_file())
        return [trace in stored for trace in traces]

    assert all(left())
    with Client(library) as client:
        client.remove("red.mp4")
    assert (any(left()), folder.exists(), (shapes / "red.mp4").exists()) == (False, False, True)


def indexes_with(library, video):
    """A function that names the index folders which hold one of the video's embeddings."""
    path = next((library / "blobs" / "records" / video.content_hash).glob("microshots*"))
    trace = quantised(Microshots.from_bytes(path.read_bytes()).embeddings)[0].tobytes()
    return lambda: {it.parent.name for it in library.glob("indexes/*/*.segment") if trace in it.read_bytes()}


@pytest.mark.parametrize("leaves_at_once", [True, False])
def test_removing_a_video_erases_it_from_a_compacted_index(sample_library, monkeypatch, leaves_at_once):
    def manifests():
        return [json.loads(path.read_text()) for path in sample_library.glob("indexes/*/manifest.json")]

    monkeypatch.setattr(compaction, "_MAX_DELETED_SHARE", 1)
    monkeypatch.setattr(shard, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(shard, "_COMPACTION_SECONDS", 0.05)
    with monkeypatch.context() as patch, Client(sample_library) as client:
        patch.setattr(compaction, "MIN_BYTES", 1)
        holders = indexes_with(sample_library, client.get("car.mp4"))
        until(lambda: all(it["compactions"] for it in manifests()))
    assert holders() == {"ranker-0"}
    if leaves_at_once:
        monkeypatch.setattr(shard, "_COMPACTION_SECONDS", 60)
    with Client(sample_library) as client:
        client.remove("car.mp4")
        until(lambda: leaves_at_once or not holders())
    assert (holders(), [it["compactions"] for it in manifests()]) == (set(), [1])

    def rankings():
        with Client(sample_library) as client:
            assert client.doctor().findings == ()
            found = {it: client.search("a bicycle", method=it) for it in ("auto", "mrf")}
            for method in ("auto", "svm", "svm:descriptor=average", "microshot"):
                found[method, "like"] = client.search(like="bikes.mp4", method=method)
            return {it: [(hit.name, round(hit.score, 4)) for hit in hits] for it, hits in found.items()}

    beside_the_blanks = rankings()
    shutil.rmtree(sample_library / "indexes")
    assert beside_the_blanks == rankings()


def test_removing_a_video_erases_it_from_the_index_of_an_unfinished_reindex(library, shapes, monkeypatch):
    monkeypatch.setattr(reindexing, "_is_whole", lambda *_: False)
    with monkeypatch.context() as patch, Client(library) as client:
        patch.setattr(successor, "_CHECKPOINT_SECONDS", 0)
        client.index(shapes)
        holders = indexes_with(library, client.get("red.mp4"))
        client.reindex(wait=False)
        until(lambda: client.reindexing().done == 3)
    assert "ranker-0-next" in holders()
    with Client(library) as client:
        client.remove("red.mp4")
    assert not holders()


def test_removing_a_video_erases_its_share_of_events_and_its_earlier_records(serving, library, shapes):
    served = serving()
    client = served.client()
    client.upload(shapes / "red.mp4", quality="fast", wait=True)
    client.upload(shapes / "red.mp4", wait=True)
    client.save_event("mine", like="red.mp4")
    layers = list(served.runtime.blobs.keys("records"))

    def left():
        with closing(sqlite3.connect(library / "catalog.sqlite")) as catalog:
            [probes] = catalog.execute("SELECT count(*) FROM probes").fetchone()
        return probes, sum(served.runtime.cache.get(key) is not None for key in layers)

    assert left() == (1, 4)
    client.remove("red.mp4")
    assert left() == (0, 0)


def test_a_video_that_is_removed_while_it_is_an_example_leaves_nothing(client, library, shapes, monkeypatch):
    client.index(shapes / "red.mp4")
    evenly_kept = example_frames._evenly_kept

    def remove_meanwhile(responses):
        client.remove("red.mp4")
        return evenly_kept(responses)

    monkeypatch.setattr(example_frames, "_evenly_kept", remove_meanwhile)
    client.save_event("mine", "a circle", like="red.mp4@0.1-1.9")
    assert not list((library / "blobs" / "records").iterdir())


def test_a_video_that_is_removed_while_its_event_is_prepared_is_in_no_probe(samples, library, monkeypatch):
    made = standing._made

    def remove_meanwhile(*arguments):
        monkeypatch.setattr(standing, "_made", made)
        probe = made(*arguments)
        samples.remove("car.mp4")
        return probe

    monkeypatch.setattr(standing, "_made", remove_meanwhile)
    samples.save_event("mine", like="car.mp4")
    with closing(sqlite3.connect(library / "catalog.sqlite")) as catalog:
        assert catalog.execute("SELECT count(*) FROM probes").fetchone() == (0,)


@pytest.mark.parametrize("ask", [Client.get, lambda client, video: client.search(like=video)])
def test_a_video_that_is_removed_as_it_is_asked_for_is_not_found(samples, monkeypatch, ask):
    resolve = lookup.resolve

    def remove_meanwhile(*arguments):
        monkeypatch.setattr(lookup, "resolve", resolve)
        key = resolve(*arguments)
        samples.remove("car.mp4")
        return key

    monkeypatch.setattr(lookup, "resolve", remove_meanwhile)
    with pytest.raises(NotFound):
        ask(samples, "car.mp4")


def test_the_indexes_of_shards_that_no_longer_exist_are_erased(sample_library, monkeypatch):
    def indexes(shards):
        monkeypatch.setenv("VIDENCE_SHARDS", str(shards))
        ranking(sample_library)
        return sorted(path.name for path in (sample_library / "indexes").glob("ranker-*"))

    assert indexes(3) == ["ranker-0", "ranker-1", "ranker-2"]
    assert indexes(2) == ["ranker-0", "ranker-1"]


def test_a_full_disk_fails_the_write_clearly_and_damages_nothing(samples, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    [path] = media.write_patterns(tmp_path, 1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        [failed] = samples.index(path).failed
        assert "No space left on device" in failed.error
        with pytest.raises(OSError, match="No space left"):
            samples.backup(tmp_path / "backups" / "backup.zip")
        assert samples.search("a red circle")[0].name == "shapes.mp4"
    assert (list((tmp_path / "backups").iterdir()), samples.doctor().findings) == ([], ())
    assert len(samples.index(path).indexed) == 1
