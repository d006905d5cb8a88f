import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from vidence.common.errors import InvalidInput
from vidence.common.query.negation import Reading, read


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("sports without basketball", "sports", ["basketball"]),
        ("A beach with NO people", "A beach", ["people"]),
        ("a street, no cars", "a street", ["cars"]),
        ("a man without a hat on a beach", "a man on a beach", ["a hat"]),
        ("a man without a hat riding a bike", "a man riding a bike", ["a hat"]),
        ("a dog not on a leash", "a dog", ["on a leash"]),
        ("a man who isn’t smiling", "a man", ["smiling"]),
        ("animals but not dogs or cats", "animals", ["dogs", "cats"]),
        ("a road with no cars and no people", "a road", ["cars", "people"]),
        ("a room with nobody in it", "a room", ["a person"]),
        ("a street with no stop sign", "a street", ["stop sign"]),
        ("no people", "", ["people"]),
    ],
)
def test_a_negation_is_taken_out_of_the_words(text, wanted, unwanted):
    assert read(text) == Reading(wanted, tuple(unwanted))


@pytest.mark.parametrize(
    "text",
    [
        "a no parking sign",
        "soldiers crossing no man's land",
        "a red no left turn sign",
        "a sign that says no entry",
        'a banner with "no war"',
        "do not enter sign",
        "forget-me-not flowers",
        "a no-fly zone",
        "piano notes",
        "Dr No",
        "Event name: Parade. Explication: A march does not count.",
    ],
)
def test_a_name_a_notice_or_a_kit_is_left_as_it_is(text):
    assert read(text) == Reading(text)


@given(
    st.lists(st.sampled_from("a dog no not without with , on and or nobody ? isn't \" sign".split())).map(
        " ".join
    )
)
def test_reading_never_fails_and_never_leaves_an_empty_thing(text):
    reading = read(text)
    assert all(any(map(str.isalnum, it)) for it in reading.unwanted)
    assert reading.unwanted or reading.wanted == text


def likely(hits):
    return {hit.name for hit in hits if hit.likely}


def test_what_is_ruled_out_is_not_likely_and_a_note_says_how_the_words_were_read(samples):
    assert "bunny.mp4" in likely(samples.search("an animal"))
    hits = samples.search("an animal without a rabbit")
    assert "bunny.mp4" not in likely(hits)
    assert hits.notes == ("Read as “an animal”, without “a rabbit”.",)
    assert samples.search("an animal", without="a rabbit") == hits
    assert "bunny.mp4" not in likely(samples.search("an animal", without="заяц"))


def test_a_saved_event_keeps_what_it_rules_out_for_searches_and_alerts(vidence, client, tmp_path):
    vidence("events", "save", "not red", "--without", "a red circle")
    assert client.event("not red").without == ("a red circle",)
    scenes = {"red": media.shape("red"), "road": media.real_picture(media.BIKES)}
    client.index(*(media.write_video(tmp_path / f"{name}.mp4", [(it, 1)]) for name, it in scenes.items()))
    assert [match.name for match in client.matches()] == ["road.mp4"]
    assert likely(client.search(event="not red")) == {"road.mp4"}


def test_too_many_things_to_rule_out_are_refused(client):
    with pytest.raises(InvalidInput, match="the limit is 16"):
        client.search("a dog", without=[f"thing {number}" for number in range(17)])
