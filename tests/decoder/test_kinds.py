import pytest

from tests.decoder import kinds
from tests.decoder.decoding import decoded, difference


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    for name, write in kinds.KINDS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", kinds.KINDS)
def test_a_video_is_read_as_a_player_shows_it(folder, name):
    result = decoded(folder / name, side=144)
    assert (result.facts.width, result.facts.height, result.facts.warning) == (*kinds.SIZE, "")
    assert result.facts.duration_seconds == pytest.approx(kinds.SECONDS, abs=2.1 / kinds.FPS)
    # Tone mapping dims white, to leave room for highlights, and a GIF has few colours.
    allowed = 22 if name.startswith(("hdr", "animation")) else 5
    for seconds in (1, 3.3, 3.7, 5):
        assert difference(result.picture_at(seconds), kinds.shown_at(seconds)) < allowed


@pytest.mark.parametrize("name", kinds.KINDS)
def test_a_mark_keeps_the_same_clock(folder, name):
    for seconds, shown, other in [(3.9, kinds.EVENT, kinds.USUAL), (4.1, kinds.USUAL, kinds.EVENT)]:
        [pixels] = decoded(folder / name, mark_seconds=seconds).pixels
        assert difference(pixels, shown) < difference(pixels, other)


def test_the_event_is_found_at_its_time_in_every_kind(folder, client):
    assert not client.index(folder).failed
    hits = client.search("a red circle", limit=None)
    assert {hit.name for hit in hits} == set(kinds.KINDS)
    for hit in hits:
        best = hit.moments[0]
        assert (best.start_seconds, best.end_seconds) == pytest.approx(kinds.EVENT_SECONDS, abs=0.35), (
            hit.name
        )
