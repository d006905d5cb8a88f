import json

import grpc
import pytest

from tests import media
from tests.host.test_access import TOKENS
from tests.waiting import until
from vidence.client import Client
from vidence.common.errors import InvalidInput, NotFound, OutOfRange
from vidence.common.runtime import rpc
from vidence.gateway.catalog import matches
from vidence.gateway.search import example_frames
from vidence.v1.alerts_pb2 import FollowMatchesRequest
from vidence.v1.alerts_pb2_grpc import AlertServiceStub


@pytest.fixture
def circles(tmp_path):
    """Different videos, each with a red circle from 1 s to 2 s."""
    return [
        media.write_video(
            tmp_path / f"circle-{n}.mp4", [(media.pattern(n), 1), (media.shape("red"), 1)], fps=10
        )
        for n in range(3)
    ]


def names(found):
    return [match.name for match in found]


def test_a_match_is_a_new_video_and_outlasts_a_restart_with_its_id(library, circles, story_folder):
    with Client(library) as client:
        client.index(circles[0])
        client.save_event("red", "a red circle")
        client.save_event("cow", "milking a cow")
        client.index(circles[1], story_folder / "road.mp4")
        [match] = client.matches()
        assert (match.event, match.name) == ("red", "circle-1.mp4")
        assert (match.start_seconds, match.end_seconds) == pytest.approx((1, 2), abs=0.4)
        searched = {hit.name: hit.probability for hit in client.search(event="red")}
        assert match.probability == pytest.approx(searched[match.name], abs=0.05)
        client.doctor(rebuild_indexes=True)
        client.index(*circles[:2], quality="thorough")
    with Client(library) as client:
        client.index(circles[2])
        assert names(client.matches("red")) == ["circle-2.mp4", "circle-1.mp4"]
        assert next(client.follow(cursor=0)).match_id == match.match_id
        assert next(client.follow("red", cursor=match.cursor)).name == "circle-2.mp4"
        client.remove("circle-1.mp4")
        assert names(client.matches()) == ["circle-2.mp4"]


def test_the_command_follows_what_another_process_indexes(vidence, client, circles):
    client.save_event("red", "a red circle")
    with vidence.start("events", "follow", "--cursor", 0, "--json") as follower:
        try:
            client.index(circles[0])
            assert json.loads(follower.stdout.readline())["name"] == "circle-0.mp4"
        finally:
            follower.kill()


def test_a_judgment_changes_what_matches_from_then_on(client, circles, story_folder):
    client.index(story_folder / "road.mp4")
    client.save_event("mine", like="road.mp4")
    client.index(circles[0])
    assert not list(client.matches())
    client.judge("mine", like="circle-0.mp4@1.5", forget="road.mp4")
    client.index(circles[1])
    assert names(client.matches()) == ["circle-1.mp4"]


def test_an_example_that_passes_to_another_customer_no_longer_finds_matches(serving, circles):
    served = serving(**TOKENS)
    acme = served.client("acme")
    acme.upload(circles[0], video_id="example", wait=True)
    acme.save_event("mine", like="example@1.5")
    acme.save_event("red", "a red circle")
    acme.upload(circles[1], wait=True)
    until(lambda: list(acme.matches("mine")))
    served.client("writer").tag("example", tags={"customer": "zenith"})
    acme.upload(circles[2], wait=True)
    until(lambda: len(list(acme.matches("red"))) == 2)
    assert names(acme.matches("mine")) == ["circle-1.mp4"]


def test_a_standing_event_outlasts_a_change_of_concepts_however_long_its_example(
    client, circles, monkeypatch
):
    client.save_event("mine", like=f"{circles[0]}@1.5")
    client.add_concepts(["a kite"])
    evenly_kept, allowed_seconds = example_frames._evenly_kept, []
    monkeypatch.setattr(
        example_frames,
        "_evenly_kept",
        lambda it: (allowed_seconds.append(rpc.seconds_left()), evenly_kept(it))[1],
    )
    client.index(circles[1])
    assert names(client.matches()) == ["circle-1.mp4"]
    assert min(allowed_seconds) > 10 * rpc.DEFAULT_DEADLINE_SECONDS


def test_an_event_whose_only_example_is_gone_holds_up_no_other(client, circles):
    client.index(circles[0])
    client.save_event("orphan", like="circle-0.mp4")
    client.save_event("red", "a red circle")
    client.remove("circle-0.mp4")
    client.index(circles[1])
    assert [match.event for match in client.matches()] == ["red"]


def test_a_bad_cursor_name_or_threshold_gets_a_clear_answer(client, circles, monkeypatch):
    client.save_event("red", "a red circle")
    client.index(*circles[:2])
    newer, older = client.matches()
    with pytest.raises(OutOfRange, match="run from 0 to 2"):
        next(client.follow(cursor=99))
    with pytest.raises(NotFound, match="blue"):
        next(client.follow("blue"))
    with pytest.raises(InvalidInput, match=r"kept only from 0\.2"):
        next(client.follow(min_probability=0.1))
    monkeypatch.setattr(matches, "KEPT_DAYS", 0)
    client.tag("circle-0.mp4", tags={"any": "change"})
    assert not list(client.matches())
    monkeypatch.setattr(matches, "KEPT_DAYS", 1)
    with pytest.raises(OutOfRange, match="has expired"):
        next(client.follow(cursor=older.cursor))
    client.index(circles[2])
    assert next(client.follow(cursor=newer.cursor)) == next(client.follow(cursor=0))


def test_a_customer_hears_only_of_its_own_videos(serving, circles):
    served = serving(**TOKENS)
    acme, zenith, operator = map(served.client, ("acme", "zenith", "writer"))
    for client in (acme, zenith, operator):
        client.save_event("red", "a red circle")
    theirs = zenith.upload(circles[0], wait=True)
    ours = acme.upload(circles[1], wait=True)
    assert next(acme.follow(cursor=0)).video_id == ours.video_id
    assert [len(list(client.matches())) for client in (acme, zenith, operator)] == [1, 1, 2]
    with pytest.raises(NotFound):
        acme.moments("a red circle", video=theirs.video_id)
    operator.tag(ours.video_id, tags={"customer": "zenith"})
    assert not list(acme.matches())


def test_a_follower_that_reads_nothing_holds_back_nobody(serving, circles):
    served = serving()
    client = served.client()
    client.save_event("red", "a red circle")
    # A tiny window keeps gRPC from buffering on the follower's behalf.
    options = [("grpc.http2.lookahead_bytes", 1), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(served.address, options) as channel:
        stalled = AlertServiceStub(channel).FollowMatches(FollowMatchesRequest(cursor=0))
        uploaded = [client.upload(path, wait=True).video_id for path in circles]
        prompt = client.follow(cursor=0)
        assert [next(prompt).video_id for _ in circles] == uploaded
        late = (it.match.video.video_id for it in stalled if it.HasField("match"))
        assert [next(late) for _ in circles] == uploaded
