"""Rank, probability and moments come from one scorer, so they cannot disagree."""

import shutil

import pytest

from tests import media
from vidence.client import Client
from vidence.ranker.methods import auto

RED, GREEN = "a red circle", "a green square"


def chances(hits):
    return {hit.name: hit.probability for hit in hits}


def spans(moments):
    return [(round(it.start_seconds), round(it.end_seconds)) for it in moments]


@pytest.mark.parametrize("candidates", [500, 2])
def test_words_rank_by_probability_past_the_candidates_too(stories, monkeypatch, candidates):
    monkeypatch.setattr(auto.Auto, "candidates", candidates)
    for query in ({}, {"then": GREEN}, {"without": GREEN}):
        probabilities = [hit.probability for hit in stories.search(RED, limit=None, **query)]
        assert len(probabilities) >= 4
        assert probabilities == sorted(probabilities, reverse=True)


def test_a_large_shard_finds_the_same_best_videos_through_their_nearest_microshots(stories, monkeypatch):
    queries = [{"text": RED}, {"text": RED, "then": GREEN}, {"like": "twice.mp4@1"}, {"without": RED}]
    expected = [stories.search(**query) for query in queries]
    monkeypatch.setattr(auto, "_SCORED_MICROSHOTS", 0)
    assert [stories.search(**query) for query in queries] == expected


def test_a_hit_lasts_as_long_as_its_event_and_lists_no_improbable_moment(stories):
    hits = {hit.name: hit for hit in stories.search(RED)}
    assert spans(hits["red-green.mp4"].moments) == [(2, 5)]
    assert sorted(spans(hits["twice.mp4"].moments)) == spans(stories.moments(RED, video="twice.mp4"))
    assert len(hits["road.mp4"].moments) == 1
    assert all(
        it.start_seconds <= it.peak_seconds <= it.end_seconds for hit in hits.values() for it in hit.moments
    )


def test_a_brief_insert_of_the_example_stands_above_every_guess(samples, tmp_path):
    rabbit = media.real_picture(media.BUNNY, (192, 144))
    others = [(media.pattern(seed), 4) for seed in range(3)]
    samples.index(
        media.write_video(tmp_path / "compilation.mp4", [*others[:2], (rabbit, 2), others[2]], fps=5)
    )
    hits = samples.search(like=media.write_video(tmp_path / "insert.mp4", [(rabbit, 2)], fps=5))
    assert (
        {hit.name for hit in hits[:2]}
        == {hit.name for hit in hits if hit.likely}
        == {"bunny.mp4", "compilation.mp4"}
    )


@pytest.mark.parametrize("query", [{"text": RED}, {"text": RED, "method": "mrf"}, {"like": "shapes.mp4@2"}])
def test_a_no_to_a_moment_holds_in_every_kind_of_query(samples, query):
    assert samples.search(RED)[0].name == "shapes.mp4"
    hits = samples.search(**query, unlike="shapes.mp4@6.5")
    moments = samples.moments(**query, unlike="shapes.mp4@6.5", video="shapes.mp4")
    shown = [it for hit in hits if hit.name == "shapes.mp4" for it in hit.moments if it.probability >= 0.5]
    assert not [it for it in (*shown, *moments) if it.start_seconds < 6.5 < it.end_seconds]
    if query == {"text": RED}:
        assert (hits[-1].name, hits[-1].likely) == ("shapes.mp4", False)


def test_a_no_holds_for_copies_of_the_footage_and_for_every_step(stories):
    assert not any(hit.likely for hit in stories.search(RED, unlike="twice.mp4@1"))
    hits = stories.search(RED, then=GREEN, unlike="red-green.mp4")
    assert (hits[-1].name, hits[-1].probability) == ("red-green.mp4", 0)
    assert not any(hit.likely for hit in stories.search(RED, then=GREEN, unlike="red-green.mp4@8"))


def test_a_probability_is_the_same_in_an_alert_and_whatever_else_the_library_holds(
    client, story_folder, tmp_path
):
    client.save_event("red", RED)
    client.index(shutil.copy(story_folder / "twice.mp4", tmp_path))
    [match], before = client.matches(), chances(client.search(RED))
    client.index(*media.write_patterns(tmp_path / "more", 3))
    client.add_concepts(["a red disc", "a red dot", "a red ball", "the flag of Japan"])
    assert match.probability == pytest.approx(before["twice.mp4"]) == chances(client.search(RED))["twice.mp4"]


def test_only_the_methods_that_use_pairs_show_them(sample_library):
    with Client(sample_library) as client:
        assert not any(hit.pairs for hit in client.search("bicycles in a street"))
        assert any(hit.pairs for hit in client.search("bicycles in a street", method="mrf"))
