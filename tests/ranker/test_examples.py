import csv
import hashlib
import shutil
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests import media
from vidence.client import Client, Example
from vidence.common.errors import Conflict, InvalidInput, NotFound, NotReady
from vidence.common.query.kits import visual_parts
from vidence.ranker.methods.auto import Auto
from vidence.v1 import search_pb2

WITH_WORDS = ["auto", "bag", "mrf", "mrf:form=boolean"]
WITH_EXAMPLES = ["auto", "learned-bag", "learned-mrf", "svm", "svm-rank", "one-exemplar", "fusion"]
WITH_EXAMPLES += ["svm:descriptor=average+max,concepts=50", "svm:background=2"]


def names(hits):
    return [hit.name for hit in hits]


@pytest.fixture(scope="module")
def shared(indexed_samples, tmp_path_factory):
    """For tests that change no video."""
    with Client(shutil.copytree(indexed_samples, tmp_path_factory.mktemp("shared") / "library")) as client:
        yield client


@pytest.fixture
def red_circle(tmp_path):
    cv2.imwrite(str(tmp_path / "circle.png"), media.shape("red", size=(300, 200))[..., ::-1])
    return tmp_path / "circle.png"


def test_every_method_finds_the_video_says_why_and_ranks_alike_on_three_shards(
    shared, sample_library, monkeypatch
):
    queries = [{"text": "a cartoon rabbit", "method": method} for method in WITH_WORDS]
    queries += [{"like": ["bunny.mp4"], "unlike": ["car.mp4"], "method": method} for method in WITH_EXAMPLES]
    monkeypatch.setenv("VIDENCE_SHARDS", "3")
    with Client(sample_library) as sharded:
        for query in queries:
            hits = shared.search(**query)
            assert (hits[0].name, len(hits)) == ("bunny.mp4", 4), query
            assert hits[0].moments[0].probability > 0.5, query
            assert hits[0].example == ("bunny.mp4" if "like" in query else None)
            assert sharded.search(**query) == hits, query


def test_an_outside_image_finds_the_brief_event_and_is_not_added(shared, red_circle):
    best = shared.search(like=red_circle)[0]
    assert (best.name, best.example) == ("shapes.mp4", "circle.png")
    assert 5.8 <= best.moments[0].start_seconds <= 7
    assert shared.search(like=red_circle.read_bytes())[0].score == best.score
    assert shared.status().searchable == 4


@pytest.mark.parametrize(("mark", "is_circle"), [("6.5", True), ("0:06.2-0:06.9", True), ("10-20", False)])
def test_a_mark_means_only_its_part_of_the_video(shared, mark, is_circle):
    first = shared.search(like=f"shapes.mp4@{mark}")[0].moments[0]
    assert (5.8 <= first.start_seconds < 6.9) == is_circle


def test_a_hit_names_the_example_that_it_resembles(shared):
    hits = shared.search(like=["bunny.mp4", Example(media.CAR, 1, 2)], limit=2)
    assert {hit.name: hit.example for hit in hits} == {
        "bunny.mp4": "bunny.mp4",
        "car.mp4": f"{media.CAR.name}@1-2",
    }


def test_a_positive_example_comes_first_and_a_negative_last(shared):
    assert shared.search("a cartoon rabbit", like="shapes.mp4@2")[0].name == "shapes.mp4"
    assert names(shared.search("a cartoon rabbit", unlike="bunny.mp4"))[-1] == "bunny.mp4"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"like": "car.mp4", "unlike": "car.mp4"}, "both a positive and a negative"),
        ({"like": "car.mp4@1", "unlike": "car.mp4"}, "both a positive and a negative"),
        ({"like": "car.mp4@3-1"}, "ends before it starts"),
        ({"like": "car.mp4@999"}, "ends at"),
        ({"like": b"no video at all"}, "example cannot be used"),
        ({"like": b""}, "empty file"),
        ({"unlike": "car.mp4"}, "positive example"),
        ({"text": "a dog", "method": "svm"}, "needs a positive example"),
        ({"like": "car.mp4", "method": "mrf"}, "needs words"),
        ({"text": "a dog", "method": "magic"}, "choose from auto"),
        ({"text": "a dog", "method": "mrf:alpha=nan"}, "'alpha' of 'mrf' is not valid"),
        ({"text": "a dog", "method": "mrf:beta=1"}, "no setting 'beta'"),
        ({"like": "car.mp4", "method": "svm:descriptor=smell"}, "no descriptor"),
        ({"text": "audio: ..."}, "anything that can be seen or heard"),
    ],
)
def test_a_bad_query_names_its_fault(shared, query, message):
    with pytest.raises(InvalidInput, match=message):
        shared.search(**query)


def test_the_pyramid_is_an_indexing_option_that_sees_where_things_are(shared, tmp_path, monkeypatch):
    with pytest.raises(NotReady, match="VIDENCE_REGIONS=1"):
        shared.search(like="car.mp4", method="svm:descriptor=pyramid")
    bunny, car = (media.real_picture(clip, (160, 240)) for clip in (media.BUNNY, media.CAR))
    scenes = {"same": np.hstack([bunny, car]), "swapped": np.hstack([car, bunny]), "other": media.pattern(0)}
    for name, picture in scenes.items():
        media.write_video(tmp_path / "videos" / f"{name}.mp4", [(picture, 1)], fps=5)
    example = media.write_video(
        tmp_path / "example.mp4", [(np.fliplr(np.hstack([car, bunny])).copy(), 1)], fps=5
    )
    monkeypatch.setenv("VIDENCE_REGIONS", "1")
    with Client(tmp_path / "library") as client:
        client.index(tmp_path / "videos")
        assert client.search(like=example, method="svm:descriptor=pyramid")[0].name == "same.mp4"


def test_concepts_that_no_video_shows_are_noted(shared):
    assert (
        "No video shows" in shared.search("a lobster dinner", method="mrf:form=boolean,concepts=2").notes[-1]
    )


def test_a_library_of_one_video_has_no_background(samples):
    samples.remove("bunny.mp4", "bikes.mp4", "shapes.mp4")
    assert samples.search(like="car.mp4")[0].score > 0
    with pytest.raises(NotReady, match="no video besides the examples"):
        samples.search(like="car.mp4", method="svm")


def test_pages_run_past_the_candidates_and_hold_while_the_library_changes(samples, monkeypatch):
    monkeypatch.setattr(Auto, "candidates", 2)
    whole = samples.search(like="bunny.mp4", limit=None)
    request, paged = search_pb2.SearchRequest(like=[search_pb2.Example(video="bunny.mp4")], page_size=1), []
    while not paged or request.page_token:
        page = samples._connection.search.Search(request)
        paged += [(hit.video.name, hit.score) for hit in page.hits]
        request.page_token = page.next_page_token
        if len(paged) == 1:
            samples.remove(whole[2].video_id)
    assert len(whole) == 4
    assert paged == [(hit.name, hit.score) for hit in whole if hit is not whole[2]]


def test_all_that_can_be_seen_in_a_kit_counts(shared):
    filler = "It may happen anywhere, at any time, and last for a long or a short while. " * 6
    kit = f"Explication: {filler}\n\n objects/people: a cartoon rabbit,\n a bunny\n\n audio: a man in a car"
    parts = " ".join(text for text, _ in visual_parts(kit))
    assert parts == f"{filler}a cartoon rabbit, a bunny"
    assert shared.search(kit)[0].name == "bunny.mp4"


def test_a_saved_event_outlasts_its_file_and_is_refined_by_judgments(samples, red_circle):
    samples.save_event("spot", like=[red_circle, "bikes.mp4@2"])
    red_circle.unlink()
    assert set(names(samples.search(event="spot", limit=2))) == {"shapes.mp4", "bikes.mp4"}
    event = samples.judge("spot", like="car.mp4", unlike="bikes.mp4")
    assert (names(event.like), names(event.unlike)) == (["circle.png", "car.mp4"], ["bikes.mp4"])
    assert names(samples.search(event="spot"))[-1] == "bikes.mp4"
    samples.remove("car.mp4")
    assert names(samples.event("spot").like) == ["circle.png"]
    with pytest.raises(Conflict):
        samples.save_event("spot", "a dog")
    samples.delete_event("spot")
    with pytest.raises(NotFound, match="No saved event"):
        samples.search(event="spot")


def test_only_files_that_an_event_refers_to_are_kept(samples, sample_library, red_circle, monkeypatch):
    samples.save_event("spot", like=red_circle)
    samples.search(like=media.CAR)
    assert len(list(sample_library.glob("blobs/examples/*"))) == 2
    later = time.time() + 2 * 24 * 3600
    monkeypatch.setattr("vidence.gateway.catalog.garbage.time", SimpleNamespace(time=lambda: later))
    samples.remove("car.mp4")
    assert len(list(sample_library.glob("blobs/examples/*"))) == 1
    assert samples.search(event="spot")[0].name == "shapes.mp4"


def test_a_customer_reaches_no_video_event_or_file_of_another(sample_library, serving, red_circle):
    confined = [{"token": name, "tag": f"customer={name}", "write": True} for name in ("acme", "zenith")]
    served = serving(write_token="writer", confined_tokens=confined)
    admin, acme, zenith = map(served.client, ("writer", "acme", "zenith"))
    admin.tag("shapes.mp4", "bunny.mp4", tags={"customer": "acme"})
    admin.tag("car.mp4", "bikes.mp4", tags={"customer": "zenith"})
    acme.save_event("spot", like=[red_circle, "bunny.mp4"])
    file = search_pb2.Example(file_id=hashlib.sha256(red_circle.read_bytes()).hexdigest())

    def by_file(client):
        return client._connection.call(
            client._connection.search.Search, search_pb2.SearchRequest(like=[file])
        )

    assert by_file(acme).hits[0].video.name == "shapes.mp4"
    for attempt in (
        lambda: by_file(zenith),
        lambda: zenith.search(event="spot"),
        lambda: zenith.search(like="bunny.mp4"),
    ):
        with pytest.raises(NotFound):
            attempt()
    assert zenith.events() == []
    before = zenith.search(like="car.mp4")
    admin.remove("shapes.mp4")
    assert zenith.search(like="car.mp4") == before, "another customer's videos are in the background"
    admin.tag("bunny.mp4", tags={"customer": "zenith"})
    assert names(acme.event("spot").like) == ["circle.png"]


def test_a_long_outside_video_is_thinned_and_still_covers_its_length(shared, tmp_path, monkeypatch):
    scenes = [(media.pattern(seed), 2) for seed in range(4)] + [
        (media.real_picture(media.BUNNY, (192, 144)), 30)
    ]
    monkeypatch.setattr("vidence.gateway.search.example_frames._MAX_KEY_FRAMES", 3)
    assert shared.search(like=media.write_video(tmp_path / "long.mp4", scenes, fps=5))[0].name == "bunny.mp4"


def test_the_command_saves_an_event_and_exports_its_ranking(vidence, sample_library):
    vidence("events", "save", "my cars", "a man in a car", "--like", "car.mp4")
    rows = list(
        csv.DictReader(
            vidence("search", "--event", "my cars", "--all", "--format", "csv").stdout.splitlines()
        )
    )
    run = [
        line.split()
        for line in vidence("search", "--event", "my cars", "--format", "trec").stdout.splitlines()
    ]
    assert (len(rows), rows[0]["name"], rows[0]["example"]) == (4, "car.mp4", "car.mp4")
    assert [line[:5] for line in run] == [
        ["my%20cars", "Q0", it["name"], it["rank"], it["score"]] for it in rows
    ]
