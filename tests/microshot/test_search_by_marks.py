import pytest

from tests import media
from tests.waiting import until
from vidence.client import Client, Filter
from vidence.common.errors import Denied, InvalidInput
from vidence.common.index import compaction, shard
from vidence.v1.search_pb2 import Example, SearchRequest


def names(hits):
    return [hit.name for hit in hits]


def test_hits_show_which_moment_matched_which_mark(samples, tmp_path):
    other = media.write_video(
        tmp_path / "other.mp4", [(media.shape("red"), 2), (media.real_picture(media.CAR), 2)]
    )
    hits = samples.search(like=[f"{other}@1", f"{other}@3"], method="microshot", limit=2)
    assert {hit.name: hit.moments[0].example for hit in hits} == {
        "shapes.mp4": "other.mp4@1",
        "car.mp4": "other.mp4@3",
    }


def test_a_later_reveal_counts_for_more(samples, tmp_path):
    scenes = [(media.real_picture(media.BUNNY), 2), (media.real_picture(media.CAR), 2)]
    both = media.write_video(tmp_path / "both.mp4", scenes)

    def scores(*seconds):
        hits = samples.search(like=[f"{both}@{it}" for it in seconds], method="microshot:offered=2")
        return {hit.name: hit.score for hit in hits}

    assert scores(1, 3)["car.mp4"] / scores(3, 1)["car.mp4"] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("method", ["microshot", "microshot:votes=all,neighbours=2", "bl-a", "bl-b"])
def test_three_shards_vote_as_one_does_and_pages_cover_the_library(sample_library, monkeypatch, method):
    with Client(sample_library) as client:
        expected = client.search(like="bikes.mp4", method=method)
    assert len(expected) == 4
    assert expected[0].name == "bikes.mp4"
    monkeypatch.setenv("VIDENCE_SHARDS", "3")
    with Client(sample_library) as client:
        assert client.search(like="bikes.mp4", method=method) == expected
        request, paged = SearchRequest(like=[Example(video="bikes.mp4")], method=method, page_size=1), []
        while not paged or request.page_token:
            page = client._connection.search.Search(request)
            paged += [hit.video.name for hit in page.hits]
            request.page_token = page.next_page_token
        assert paged == names(expected)


def test_filters_and_deletes_apply_before_the_neighbours_are_chosen(samples):
    query = {"like": "bikes.mp4@2", "method": "microshot:neighbours=1"}
    samples.tag("car.mp4", tags={"keep": "yes"})
    [hit] = samples.search(**query, where=Filter(tags={"keep": "yes"}))
    assert (hit.name, hit.score > 0) == ("car.mp4", True)
    samples.remove("car.mp4")
    assert sorted(names(samples.search(**query))) == ["bikes.mp4", "bunny.mp4", "shapes.mp4"]


def test_a_library_of_one_video_shorter_than_a_microshot_can_be_searched(client, tmp_path):
    client.index(media.write_video(tmp_path / "brief.mp4", [(media.shape("red"), 0.4)]))
    [hit] = client.search(like="brief.mp4@0.2", method="microshot")
    assert hit.score > 0


def test_an_events_negatives_reject_videos_and_can_be_inspected(sample_library, vidence):
    with Client(sample_library) as client:
        client.save_event("ride", like="bikes.mp4@2", unlike=["car.mp4@1", "bunny.mp4@2"], method="microshot")
        assert len(client.search(event="ride")) == 4
        hits = client.search(event="ride", method="microshot:reject=2")
    assert "car.mp4" not in names(hits)
    assert {"bikes.mp4", "shapes.mp4"} <= set(names(hits))
    assert hits.notes == (f"Quick rejection dropped {4 - len(hits)} of 4 videos.",)
    clusters = vidence.json("events", "clusters", "ride")
    assert sorted(member["name"] for it in clusters for member in it["members"]) == ["bunny.mp4", "car.mp4"]
    assert [bool(it["concepts"]) for it in clusters] == [True, True]


def test_bad_marks_and_settings_are_refused_with_their_cause(samples):
    for like, method, cause in [
        ("car.mp4@99", "microshot", "ends at"),
        ("car.mp4@3-1", "microshot", "ends before it starts"),
        ("car.mp4", "microshot:reject=1", "needs negative moments"),
        ("car.mp4", "bl-a:temperature=0", "'temperature' of 'bl-a'"),
        ("car.mp4", "microshot:colour=red", "no setting 'colour'"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            samples.search(like=like, method=method)


def test_a_mark_in_a_file_that_has_moved_says_so(client, tmp_path):
    path = media.write_video(tmp_path / "a.mp4", [(media.shape("red"), 9)])
    client.index(path)
    path.rename(tmp_path / "b.mp4")
    with pytest.raises(InvalidInput, match=r"a\.mp4@0\.2 cannot be used.*(No such file|moved|gone)"):
        client.search(like="a.mp4@0.2", method="microshot")
    assert names(client.search(like="a.mp4", method="bl-a")) == ["a.mp4"]


def test_a_shard_compacts_in_the_background_and_answers_the_same(sample_library, monkeypatch):
    query = {"like": "bikes.mp4", "method": "bl-a"}
    with Client(sample_library) as client:
        expected = client.search(**query)
    monkeypatch.setattr(shard, "_COMPACTION_SECONDS", 0.05)
    monkeypatch.setattr(compaction, "MIN_BYTES", 1)
    monkeypatch.setattr(compaction, "MIN_ROWS_FOR_IVF", 1)
    with Client(sample_library):
        until(lambda: list(sample_library.glob("indexes/ranker-0/*.cells")))
    with Client(sample_library) as client:
        assert client.search(**query) == expected
        client.remove("car.mp4")
        assert "car.mp4" not in names(client.search(**query))


def test_a_confined_caller_is_answered_as_if_the_library_held_only_its_videos(sample_library, serving):
    confined = [{"token": "acme", "tag": "customer=acme", "write": True}]
    admin, acme = map(serving(write_token="writer", confined_tokens=confined).client, ("writer", "acme"))
    admin.tag("shapes.mp4", "bunny.mp4", tags={"customer": "acme"})
    query = {"like": "bunny.mp4", "method": "bl-a"}
    before = acme.search(**query)
    assert names(before) == ["bunny.mp4", "shapes.mp4"]
    admin.remove("car.mp4", "bikes.mp4")
    assert acme.search(**query) == before
    with pytest.raises(Denied, match="whole library"):
        list(acme.add_descriptors())
