import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest

from tests import media
from tests.waiting import until
from vidence.client import Client
from vidence.common.errors import Conflict, NotReady, TimedOut, VidenceError
from vidence.common.index import shard
from vidence.common.runtime.bus import Topic
from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import FolderBlobs
from vidence.encoder.service import Encoder
from vidence.gateway.catalog import reindexing
from vidence.gateway.maintenance import backups


def contents(client):
    return list(client.videos()), client.events(), [(hit.name, hit.score) for hit in client.search(event="e")]


def test_a_backup_of_a_server_on_postgresql_restores_to_a_folder_and_back(
    serving, postgres_url, shapes, colour_model, tmp_path, library, monkeypatch
):
    live = serving(catalog_url=postgres_url, source_roots=[str(colour_model)]).client()
    live.reindex(model=colour_model)
    live.index(shapes, tags={"a": "b"})
    live.add_concepts({"sky": "blue"})
    live.save_event(
        "e", "sky", like=[media.write_video(tmp_path / "example.mp4", [(media.shape("blue"), 1)])]
    )
    live.remove("green.mp4")
    saved = contents(live)
    live.backup(tmp_path / "first.zip")

    with Client(tmp_path / "elsewhere") as restored:
        assert restored.restore(tmp_path / "first.zip") == 2
        assert contents(restored) == saved
        assert restored.doctor().findings == ()
        restored.backup(tmp_path / "second.zip")

    live.remove("blue.mp4")
    live.upload(shapes / "green.mp4", wait=True)
    monkeypatch.setenv("VIDENCE_CATALOG_URL", postgres_url)
    with Client(library) as beside_the_server:
        with pytest.raises(Conflict, match="not empty"):
            beside_the_server.restore(tmp_path / "second.zip")
        beside_the_server.restore(tmp_path / "second.zip", replace=True)
    assert contents(live) == saved
    assert live.upload(shapes / "green.mp4", wait=True).state == "searchable"
    until(lambda: len(list((library / "blobs" / "uploads").iterdir())) == 3)


def test_a_backup_leaves_out_what_is_made_on_demand(samples, library, tmp_path):
    thumbnail = blob_keys.rendition(samples.get("car.mp4").content_hash, "thumbnail")
    FolderBlobs(library / "blobs").put(thumbnail, b"picture")
    samples.backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert [name.split("/")[-1].split(".")[0] for name in archive.namelist()] == [
            "catalog",
            *["concepts", "microshots"] * 4,
        ]


def test_a_restore_in_the_middle_of_a_reindex_erases_all_of_the_old_library(
    client, library, shapes, tmp_path, monkeypatch
):
    client.backup(tmp_path / "empty.zip")
    monkeypatch.setattr(shard, "_CHECKPOINT_SECONDS", 0)
    client.index(shapes)
    monkeypatch.setattr(reindexing, "_is_whole", lambda *_: False)
    client.reindex(quality="fast", wait=False)
    until(lambda: client.reindexing().done == 3 and list(library.glob("indexes/*-next/*.segment")))
    # As on a busy machine, the shards' own threads come round to nothing more before the command ends.
    monkeypatch.setattr(shard.Shard, "_follow_reindex", lambda _: False)
    assert client.restore(tmp_path / "empty.zip", replace=True) == 0
    assert not list((library / "blobs" / "records").iterdir())
    client.close()
    assert not list(library.glob("indexes/*/*.segment"))


def test_a_restore_erases_what_a_running_job_writes_afterwards(
    client, library, shapes, tmp_path, monkeypatch
):
    client.backup(tmp_path / "empty.zip")
    work, is_running = Encoder.work, threading.Event()

    def work_at_the_end(encoder, job):
        blobs = encoder._runtime.blobs
        inputs = {key: blobs.get(key) for key in blobs.keys(blob_keys.work_of(job.job_id))}
        is_running.set()
        until(lambda: encoder._runtime.bus._closed)
        for key, data in inputs.items():
            blobs.put(key, data)
        work(encoder, job)

    client.close()
    monkeypatch.setattr(Encoder, "work", work_at_the_end)
    with Client(library) as client:
        client.index(shapes / "red.mp4", wait=False)
        assert is_running.wait(120)
        client.restore(tmp_path / "empty.zip", replace=True)
    assert not [path for path in (library / "blobs").rglob("*") if path.is_file()]


def test_a_running_gateway_goes_on_announcing_after_a_restore(serving, nats_url, library, shapes, tmp_path):
    with Client(tmp_path / "laptop") as laptop:
        laptop.backup(tmp_path / "empty.zip")
    served, announced = serving(nats_url=nats_url, namespace="restored"), []
    served.runtime.bus.listen(Topic.SEARCHABLE, announced.append)
    with Client(library) as beside_the_server:
        beside_the_server.restore(tmp_path / "empty.zip")
    served.client().upload(shapes / "red.mp4")
    assert b"red.mp4" in until(lambda: announced)[0]


def test_a_video_that_is_removed_during_a_backup_is_whole_in_it(samples, library, tmp_path, monkeypatch):
    members = backups._members

    def remove_meanwhile(*arguments):
        samples.remove("car.mp4")
        yield from members(*arguments)

    monkeypatch.setattr(backups, "_members", remove_meanwhile)
    samples.backup(tmp_path / "backup.zip")
    assert len(list((library / "blobs" / "records").iterdir())) == 3
    with Client(tmp_path / "restored") as restored:
        assert (restored.restore(tmp_path / "backup.zip"), restored.doctor().findings) == (4, ())


@pytest.mark.parametrize("other", ["backup", "restore"])
def test_a_backup_keeps_its_blobs_when_another_ends(samples, library, tmp_path, monkeypatch, other):
    samples.backup(tmp_path / "earlier.zip")
    members = backups._members

    def overlap(*arguments):
        monkeypatch.setattr(backups, "_members", members)
        getattr(samples, other)(tmp_path / "earlier.zip", replace=True)
        samples.remove("car.mp4")
        yield from members(*arguments)

    monkeypatch.setattr(backups, "_members", overlap)
    samples.backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert sum("/microshots." in name for name in archive.namelist()) == 4
    assert len(list((library / "blobs" / "records").iterdir())) == 3


def test_a_backup_that_stalls_until_blobs_are_erased_fails(samples, tmp_path, monkeypatch):
    members = backups._members

    def remove_meanwhile(*arguments):
        samples.remove("car.mp4")
        yield from members(*arguments)

    monkeypatch.setattr(backups, "_LEASE_SECONDS", 0)
    samples.backup(tmp_path / "undisturbed.zip")
    monkeypatch.setattr(backups, "_members", remove_meanwhile)
    with pytest.raises(TimedOut, match="stood still"):
        samples.backup(tmp_path / "backup.zip")
    assert not (tmp_path / "backup.zip").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "damaged at catalog.sqlite"),
        (lambda data: data.replace(b"blobs/records/", b"blobs/../../x/"), "not a Vidence backup"),
    ],
)
def test_a_spoilt_backup_changes_nothing(samples, tmp_path, spoil, message):
    samples.backup(path := tmp_path / "backup.zip")
    path.write_bytes(spoil(path.read_bytes()))
    samples.remove("car.mp4")
    with pytest.raises(VidenceError, match=message):
        samples.restore(path, replace=True)
    assert samples.status().searchable == 3


def test_a_library_from_a_newer_version_is_refused_untouched(vidence, sample_library, tmp_path):
    with closing(sqlite3.connect(sample_library / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE alembic_version SET version_num = '9999'")
    files = {path: path.read_bytes() for path in sample_library.rglob("*") if path.is_file()}
    assert "A newer Vidence" in vidence("doctor", status=1).stderr
    assert {path: path.read_bytes() for path in sample_library.rglob("*") if path.is_file()} == files

    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.write(sample_library / "catalog.sqlite", "catalog.sqlite")
    with Client(tmp_path / "other") as other, pytest.raises(NotReady, match="A newer Vidence"):
        other.restore(tmp_path / "newer.zip")
