import pytest

from vidence.client import Example, Step
from vidence.common.errors import InvalidInput
from vidence.ranker.methods.auto import Auto

RED, GREEN = "a red circle", "a green square"


def likely(hits):
    return {hit.name for hit in hits if hit.likely}


def test_a_hit_has_the_steps_in_order_and_within_the_window(stories):
    assert likely(stories.search(RED, then=GREEN)) == {"red-green.mp4", "far-apart.mp4"}
    assert likely(stories.search(GREEN, then=RED)) == {"green-red.mp4"}
    hits = stories.search(RED, then=GREEN, within_seconds=5)
    assert likely(hits) == {hits[0].name} == {"red-green.mp4"}
    times = [at for it in hits[0].moments for at in (it.start_seconds, it.end_seconds)]
    assert times == pytest.approx([2, 5, 7, 10], abs=0.4)


def test_a_chain_is_found_below_the_candidates_of_its_steps(stories, monkeypatch):
    whole = [hit.name for hit in stories.search(RED, then=GREEN)]
    monkeypatch.setattr(Auto, "candidates", 1)
    assert [hit.name for hit in stories.search(RED, then=GREEN)] == whole
    assert len(whole) > 2


def test_a_step_may_be_an_example_or_a_saved_event_and_may_repeat(stories):
    stories.save_event("red", RED)
    assert stories.search(GREEN, then=Example("twice.mp4", 1))[0].name == "green-red.mp4"
    assert stories.search(RED, then=[Example("road.mp4"), Step(event="red")])[0].name == "twice.mp4"


def test_the_answer_says_why_there_is_no_likely_chain(stories):
    assert "Step 2 (milking a cow) has no likely match" in stories.search(RED, then="milking a cow").notes[0]
    hits = stories.search(RED, then=GREEN, within_seconds=0.5, min_probability=0.5)
    assert not hits and "none in this order within 0.5 s" in hits.notes[0]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"then": GREEN, "within_seconds": 0}, "more than zero"),
        ({"within_seconds": 5}, "only one step"),
        ({"then": [GREEN, " "]}, "Step 3 is empty"),
        ({"then": [GREEN] * 16}, "limit is 16"),
    ],
)
def test_bad_steps_are_refused(client, query, cause):
    with pytest.raises(InvalidInput, match=cause):
        client.search(RED, **query)


def test_the_command_tells_an_example_from_words(vidence, story_library):
    [hit] = vidence.json("search", GREEN, "--then", "twice.mp4@1", "--within", 5, "--limit", 1)
    assert (hit["name"], len(hit["moments"])) == ("green-red.mp4", 2)
