"""An event outlasts the files, and if it is asked to the videos, that it was built on."""

import shutil

import pytest

from tests import media
from tests.gateway.test_customers import TOKENS, clients
from vidence.client import WeakenedEvent
from vidence.common.errors import NotReady

MARK = "example.mp4@1.1-2.9"


def circle(path, seed):
    return media.write_video(path, [(media.pattern(seed), 1), (media.shape("red"), 2)], fps=10)


@pytest.fixture
def drive(client, tmp_path):
    """The folder of an indexed video, in which the event "ban" has marked a span."""
    client.index(circle(tmp_path / "drive/example.mp4", 0))
    client.save_event("ban", like=MARK)
    return tmp_path / "drive"


def matched(client):
    return [match.name for match in client.matches("ban")]


def test_an_event_needs_no_drive_after_a_change_of_concepts(client, drive, tmp_path):
    drive.rename(tmp_path / "unplugged")
    client.add_concepts(["a kite"])
    client.index(circle(tmp_path / "later.mp4", 1))
    assert (matched(client), client.event("ban").problem) == (["later.mp4"], None)
    assert len(client.search(event="ban")) == 2


def test_an_event_that_cannot_run_says_so_and_catches_up(client, vidence, library, drive, tmp_path):
    shutil.rmtree(next(library.glob("blobs/records/*/frames")))  # as for an event of an earlier release
    away = drive.rename(tmp_path / "unplugged")
    client.add_concepts(["a kite"])
    assert "example.mp4" in client.events()[0].problem
    client.index(circle(tmp_path / "later.mp4", 1))
    assert matched(client) == []
    assert "Cannot run" in vidence("events", "list").stdout
    away.rename(drive)
    assert (matched(client), client.event("ban").problem) == (["later.mp4"], None)


def test_removal_names_the_events_that_it_weakens(client, vidence, drive, tmp_path):
    client.save_event("red", "a red circle", unlike="example.mp4")
    client.save_event("unrelated", "a cow")
    warnings = [it for it in vidence("remove", "example.mp4").stderr.splitlines() if "lost" in it]
    assert warnings == [
        "Warning: the event 'ban' lost 1 example, and matches nothing until it gets words or an example.",
        "Warning: the event 'red' lost 1 example.",
    ]
    assert [event.name for event in client.events() if event.problem] == ["ban"]
    client.index(circle(tmp_path / "later.mp4", 1))
    assert matched(client) == []
    client.edit_event("ban", text="a red circle")
    assert matched(client) == ["later.mp4"]


def test_kept_examples_outlast_the_video_its_file_and_a_backup(client, drive, library, tmp_path):
    client.save_event("whole", like="example.mp4")
    away = drive.rename(tmp_path / "unplugged")
    with pytest.raises(NotReady, match="Nothing was removed"):
        client.remove("example.mp4", keep_examples=True)
    away.rename(drive)
    removed = client.remove("example.mp4", keep_examples=True)
    shutil.rmtree(drive)
    assert (removed, removed.weakened_events, list(library.glob("blobs/records/*"))) == (1, (), [])
    client.backup(tmp_path / "backup.zip")
    shutil.rmtree(library / "blobs/examples")
    client.restore(tmp_path / "backup.zip", replace=True)
    client.index(circle(tmp_path / "later.mp4", 1))
    assert matched(client) == ["later.mp4"]
    assert client.search(event="whole") and client.doctor().findings == ()
    assert [(it.name, it.video_id) for it in client.event("ban").like] == [("example.mp4", None)]


@pytest.mark.parametrize("database", ["sqlite", "postgres_url"])
def test_a_customer_hears_of_and_keeps_only_its_own_events(serving, tmp_path, request, database):
    url = None if database == "sqlite" else request.getfixturevalue(database)
    operator, acme, _ = clients(serving(**TOKENS, catalog_url=url))
    for video_id, path in zip("abc", media.write_patterns(tmp_path, 3), strict=True):
        acme.upload(path, video_id=video_id, wait=True)
    for client, name in ((operator, "secret"), (acme, "own")):
        client.save_event(name, like=list("abc"))
    own = WeakenedEvent("own", {"customer": "acme"}, lost_examples=1, is_empty=False)
    assert acme.remove("a").weakened_events == (own,)
    acme.remove("b", keep_examples=True)
    assert (len(acme.event("own").like), len(operator.event("secret").like)) == (2, 1)
    weakened = operator.erase_customer("customer", "acme").weakened_events
    assert weakened == (WeakenedEvent("secret", {}, lost_examples=1, is_empty=True),)
