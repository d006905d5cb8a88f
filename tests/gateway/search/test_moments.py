import asyncio
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import pytest

from tests import media
from vidence.client import AsyncClient
from vidence.common.errors import InvalidInput

RED = "a red circle"


def times(moments):
    return [at for it in moments for at in (it.start_seconds, it.end_seconds)]


def test_every_moment_is_listed_for_as_long_as_it_lasts(stories):
    in_one = stories.moments(RED, video="twice.mp4")
    assert times(in_one) == pytest.approx([0, 2, 6, 9], abs=0.4)
    everywhere = stories.moments(RED)
    assert len(everywhere) == 5
    assert [it for it in everywhere if it.name == "twice.mp4"] == in_one
    assert stories.moments(RED, limit=2) == everywhere[:2]
    assert stories.moments("milking a cow") == []


def test_moments_pipe_into_clips_that_show_them(vidence, story_library, tmp_path):
    listed = vidence("moments", RED, "--in", "twice.mp4", "--json").stdout
    command = [
        Path(sys.executable).with_name("vidence"),
        "clip",
        "--library",
        story_library,
        "-o",
        tmp_path / "out",
    ]
    paths = subprocess.run(
        command, input=listed, text=True, capture_output=True, check=True
    ).stdout.splitlines()
    lengths = []
    for path in paths:
        with av.open(path) as clip:
            frames = list(clip.decode(video=0))
        red, green, _ = frames[len(frames) // 2].to_ndarray(format="rgb24")[72, 96]
        assert red > 180 > 60 > green
        lengths.append(frames[-1].time)
    assert lengths == pytest.approx([2, 3], abs=0.6)


def test_a_clip_overwrites_nothing_and_one_that_fails_stops_no_other(vidence, story_library, tmp_path):
    (kept := tmp_path / "kept.mp4").write_text("mine")
    assert "exists already" in vidence("clip", "road.mp4@0-1", "-o", kept, status=3).stderr
    assert kept.read_text() == "mine"
    result = vidence("clip", "road.mp4@50-60", "road.mp4@0-1", "-o", tmp_path / "out", status=3)
    assert "runs from 0 to 3" in result.stderr
    assert [str(path) for path in (tmp_path / "out").iterdir()] == result.stdout.splitlines()


@pytest.fixture
def glimpse(client, tmp_path):
    """Fast quality samples this video once a second, and so misses its red circle."""
    road, rabbit = (media.real_picture(clip, (192, 144)) for clip in (media.BIKES, media.BUNNY))
    path = media.write_video(
        tmp_path / "glimpse.mp4", [(road, 7.6), (media.shape("red"), 0.8), (road, 4)], fps=10
    )
    other = media.write_video(
        tmp_path / "other.mp4", [(media.shape("blue", "square"), 2), (rabbit, 2)], fps=10
    )
    client.index(path, other, quality="fast")
    return path


def test_a_second_look_finds_what_indexing_missed_and_keeps_its_work_to_itself(client, glimpse):
    before = client.search(RED)
    assert before.no_likely_match and before[0].name == "other.mp4"
    first, *_, last = client.look_closer(RED, budget_seconds=200)
    assert first.no_likely_match and last.exhausted
    assert (last[0].name, last[0].likely) == ("glimpse.mp4", True)
    assert times(last[0].moments[:1]) == pytest.approx([7.6, 8.4], abs=0.25)
    assert client.search(RED) == before
    glimpse.unlink()
    *_, again = client.look_closer(RED, budget_seconds=200)
    assert (again, again.notes) == ([replace(last[0], state="missing"), *last[1:]], ())


def test_a_second_look_says_which_source_has_gone_and_goes_on(client, glimpse):
    glimpse.unlink()
    *_, last = client.look_closer(RED, budget_seconds=200)
    [note] = last.notes
    assert note.startswith("glimpse.mp4 cannot be looked at again.")
    assert (len(last), last.looked_at_seconds) == (2, pytest.approx(4))


def test_a_second_look_ends_with_its_budget(client, glimpse):
    *_, last = client.look_closer(RED, budget_seconds=1e-6)
    assert (len(last), last.exhausted, last.looked_at_seconds) == (2, False, 0)
    with pytest.raises(InvalidInput, match="budget is 0"):
        next(client.look_closer(RED, budget_seconds=0))


def test_the_async_client_looks_closer_at_events_in_order(story_library, monkeypatch):
    monkeypatch.setenv("VIDENCE_SHARDS", "3")

    async def look():
        async with AsyncClient(story_library) as client:
            query = {"then": RED, "min_probability": 0.5, "budget_seconds": 200}
            return [hits async for hits in client.look_closer("a green square", **query)][-1]

    [hit] = asyncio.run(look())
    assert (hit.name, times(hit.moments)) == ("green-red.mp4", pytest.approx([2, 5, 7, 10], abs=0.25))
