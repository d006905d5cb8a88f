import pytest

from vidence.client import Filter
from vidence.common.errors import InvalidInput

RED = {"red-green.mp4", "green-red.mp4", "far-apart.mp4", "twice.mp4"}


def chances(hits):
    return {hit.name: hit.probability for hit in hits}


def test_only_the_videos_that_show_the_event_are_likely(stories):
    hits = stories.search("a red circle")
    assert {hit.name for hit in hits if hit.likely} == RED
    assert not hits.no_likely_match
    assert hits[0].moments[0].probability > 0.5
    assert {hit.name for hit in stories.search("a red circle", min_probability=0.5)} == RED
    assert len(stories.search("a red circle", min_probability=0.5, limit=3)) == 3


def test_a_probability_depends_on_neither_the_method_nor_the_filter(samples):
    words = "a rabbit"
    expected = chances(samples.search(words))
    assert expected["bunny.mp4"] > 0.5 > expected["car.mp4"]
    assert chances(samples.search(words, method="mrf")) == expected
    assert chances(samples.search(words, where=Filter(min_duration_seconds=15))).items() < expected.items()


def test_an_absent_event_is_said_to_be_absent_and_its_hits_are_guesses(vidence, sample_library):
    shown = vidence("search", "milking a cow")
    assert "No likely match" in shown.stderr
    assert shown.stdout.count("(guess ") == 4
    assert vidence("search", "milking a cow", "--min-probability", 0.5, "--json").stdout == ""


def test_judgments_sharpen_a_saved_event(stories):
    stories.save_event("sign", "a red circle")
    before = chances(stories.search(event="sign"))
    stories.judge("sign", unlike="red-green.mp4")
    after = chances(stories.search(event="sign"))
    assert after["red-green.mp4"] == 0
    assert after["green-red.mp4"] < before["green-red.mp4"]
    stories.judge("sign", like="road.mp4")
    assert chances(stories.search(event="sign"))["road.mp4"] == 1


def test_an_example_makes_its_own_kind_likely(stories):
    assert {hit.name for hit in stories.search(like="twice.mp4@1") if hit.likely} == RED


@pytest.mark.parametrize("least", [-0.1, 50, float("nan")])
def test_a_probability_outside_zero_to_one_is_refused(client, least):
    with pytest.raises(InvalidInput, match="from 0 to 1"):
        client.search("a dog", min_probability=least)
