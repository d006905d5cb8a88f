import math

import pytest

from tests import media
from tests.decoder.decoding import decoded, difference
from vidence.common.errors import InvalidInput
from vidence.decoder.container import open_video
from vidence.decoder.playback import Playback

CODECS = {
    "mp4": "libx264",
    "mkv": "libx264",
    "ts": "libx264",
    "avi": "mpeg4",
    "flv": "flv",
    "mpg": "mpeg2video",
}


def scene(number):
    # Some earlier patterns happen to have plain sides or equal halves, which framing would cut off.
    return media.pattern(30 + number, (96, 80))


@pytest.fixture(scope="module", params=CODECS)
def video(request, tmp_path_factory):
    """Twenty scenes of two seconds each."""
    path = tmp_path_factory.mktemp("parts") / f"scenes.{request.param}"
    return media.write_video(path, [(scene(n), 2) for n in range(20)], fps=25, codec=CODECS[request.param])


@pytest.mark.parametrize("seconds", [0, 1.9, 2.1, 21, 31.9, 32.1, 39.9])
def test_a_mark_is_one_microshot_of_the_frame_on_screen(video, seconds):
    result = decoded(video, mark_seconds=seconds)
    assert result.timeline.key_seconds == pytest.approx([seconds], abs=0.05)
    assert difference(result.pixels[0], scene(int(seconds // 2))) < 20
    assert not result.facts.warning


def test_a_span_holds_only_its_own_scenes_on_the_videos_clock(video):
    result = decoded(video, span={"start_seconds": 30.2, "end_seconds": 33.8})
    assert result.timeline.run_bounds_seconds[[0, -1]] == pytest.approx([30.2, 33.8])
    assert len(result.pixels) == 2
    assert difference(result.picture_at(31), scene(15)) < 20
    assert difference(result.picture_at(33), scene(16)) < 20


def test_a_span_stops_at_the_end_of_the_video(video):
    result = decoded(video, span={"start_seconds": 38.5, "end_seconds": 100})
    assert result.facts.duration_seconds == pytest.approx(40, abs=0.1)


def test_what_comes_before_a_part_is_not_decoded(video):
    with video.open("rb") as file, open_video(file) as (container, stream):
        assert len(list(Playback(container, stream, 1, lambda: None).frames(39, every_frame=True))) < 300


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"mark_seconds": 40.4}, "40.4 s is past the end of the video, which is 40.0 s long"),
        ({"mark_seconds": 1e30}, "past the end"),
        ({"span": {"start_seconds": 50, "end_seconds": 60}}, "50 s is past the end"),
        ({"span": {"start_seconds": 20, "end_seconds": 10}}, "20-10 must end after it starts"),
        ({"mark_seconds": -1}, "not a time"),
        ({"mark_seconds": math.nan}, "not a time"),
    ],
)
def test_a_part_that_is_not_in_the_video_is_refused(video, part, message):
    with pytest.raises(InvalidInput, match=message):
        decoded(video, **part)
