"""Editing a saved event, through the API, the client and the command."""

import pytest

from vidence.common.errors import Conflict, InvalidInput, NotFound


@pytest.fixture
def client(served):
    client = served.client()
    yield client
    for event in client.events():
        client.delete_event(event.name)


def marks(judgments):
    return [(it.name, it.start_seconds) for it in judgments]


def test_a_new_moment_joins_a_videos_others_and_replaces_only_what_it_contradicts(client):
    client.save_event("shapes", like=["shapes.mp4@2", "shapes.mp4@6.5"], unlike=["car.mp4", "bikes.mp4@1"])
    event = client.edit_event("shapes", like=["shapes.mp4@12", "shapes.mp4@2", "car.mp4@1", "bikes.mp4@8"])
    assert [seconds for name, seconds in marks(event.like) if name == "shapes.mp4"] == [6.5, 12, 2]
    assert marks(event.unlike) == [("bikes.mp4", 1)]
    event = client.edit_event("shapes", unlike="shapes.mp4@6.3", withdraw=["shapes.mp4@12", "bikes.mp4@1"])
    assert marks(event.like) == [("shapes.mp4", 2), ("car.mp4", 1), ("bikes.mp4", 8)]
    assert marks(event.unlike) == [("shapes.mp4", 6.3)]
    with pytest.raises(NotFound, match=r"no judgment of car\.mp4@3"):
        client.edit_event("shapes", withdraw="car.mp4@3")
    assert marks(client.judge("shapes", like="shapes.mp4@9").like)[-2:] == [
        ("bikes.mp4", 8),
        ("shapes.mp4", 9),
    ]


def test_a_renamed_event_keeps_its_judgments_and_rounds(client, served, vidence):
    client.save_event("cars", "a car", like="car.mp4@1", method="bag")
    client.save_event("taken", "a rabbit")
    round_id = served.call("StartRound", event="cars")["round"]["round_id"]
    with pytest.raises(Conflict):
        client.edit_event("cars", new_name="taken", text="lost")
    edit = ["events", "edit", "cars", "--rename", "autos", "--method", "", "--like", "car.mp4@3"]
    vidence(*edit, "--server", served.address, VIDENCE_LIBRARY="")
    event = client.event("autos")
    assert (event.text, event.method, marks(event.like)) == ("a car", "", [("car.mp4", 1), ("car.mp4", 3)])
    assert served.call("GetRound", round_id=round_id)["round"]["event"] == "autos"


def test_no_change_leaves_an_event_that_cannot_run(client):
    saved = client.save_event("cars", like="car.mp4@1")
    for change in (
        lambda: client.judge("cars", forget="car.mp4"),
        lambda: client.judge("cars", unlike="car.mp4"),
        lambda: client.edit_event("cars", withdraw="car.mp4@1"),
        lambda: client.edit_event("cars", new_name=" "),
        lambda: client.edit_event("cars", method="bag"),
        lambda: client.edit_event("cars", method="microshot:reject=1"),
        lambda: client.save_event("cars", "a car", method="mrf:alpha=banana", replace=True),
    ):
        with pytest.raises(InvalidInput):
            change()
    assert client.events() == [saved]
