import csv
from fractions import Fraction
from urllib.parse import unquote

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from vidence.client import Client, Example, VidenceError
from vidence.gateway.library.timecode import Clock

otio = pytest.importorskip("opentimelineio")

FILM, NTSC = Fraction(24_000, 1001), Fraction(30_000, 1001)
# Each one's rate and first timecode, and the frame that this stands for.
SOURCES = {
    "film & <co>.mov": (FILM, "01:00:00:00", 86_400),
    "pal.mp4": (Fraction(25), "10:00:00:05", 900_005),
    "drop.mov": (NTSC, "00:00:59;00", 1_770),
    "non-drop.mov": (NTSC, "01:00:00:00", 108_000),
    "=plain.mkv": (FILM, "", 0),
}


@pytest.fixture(scope="module")
def editing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editing")
    for number, (name, (rate, timecode, _)) in enumerate(SOURCES.items()):
        scenes, tags = [(media.pattern(number, (64, 48)), 4)], {"timecode": timecode} if timecode else {}
        media.write_video(folder / name, scenes, fps=rate, metadata=tags)
    media.write_video(folder / "slow.mp4", [(media.shape("red", size=(48, 96)), 4)], fps=3)
    with Client(folder / "library") as client:
        client.index(folder, media.BUNNY, quality="fast")
        yield client


def read_back(path, rate):
    options = {"rate": float(rate)} if path.suffix == ".edl" else {}
    return otio.adapters.read_from_file(str(path), **options)


@given(
    st.sampled_from([(FILM, False), (NTSC, False), (NTSC, True), (2 * NTSC, True)]), st.integers(0, 2_000_000)
)
def test_timecode_agrees_with_opentimelineio(kind, frame):
    rate, drops = kind
    label = Clock(rate, drops).label(frame)
    assert otio.opentime.from_timecode(label, float(rate)).value == frame
    assert Clock.starting_at(label, rate) == Clock(rate, drops, frame)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("suffix", [".otio", ".xml", ".edl"])
def test_a_timeline_is_read_back_to_the_frame(editing, tmp_path, name, suffix):
    (rate, _, origin), frames = SOURCES[name], [(50, 83), (7, 41)]
    spans = [Example(name, *(round(float(it / rate), 3) for it in span)) for span in frames]
    path = tmp_path / f"cut{suffix}"
    assert editing.timeline(spans, path) == ()
    timeline = read_back(path, rate)
    clips = timeline.video_tracks()[0]
    assert [(it.source_range.start_time.value, it.duration().value) for it in clips] == [
        (origin + 50, 33),
        (origin + 7, 34),
    ]
    assert clips[1].range_in_parent().start_time.value == 33
    assert clips[0].source_range.start_time.rate == pytest.approx(float(rate))
    assert unquote(clips[0].media_reference.target_url).removeprefix("file://") == editing.get(name).path


def test_a_table_gives_timecodes_and_keeps_names_as_text(editing, tmp_path):
    editing.timeline(["drop.mov@0-1.001", "=plain.mkv@1-2"], tmp_path / "cut.csv")
    drop, plain = csv.DictReader((tmp_path / "cut.csv").read_text().splitlines())
    assert (drop["source_in"], drop["source_out"], drop["record_out"]) == (
        "00:00:59;00",
        "00:01:00;02",
        "00:00:01;00",
    )
    assert (plain["name"], plain["frame_rate"], plain["start_frame"]) == ("'=plain.mkv", "23.976", "24")


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".edl"])
def test_footage_of_several_rates_keeps_its_times_and_its_sound(editing, tmp_path, suffix):
    spans = ["slow.mp4@1-3", "bigbuckbunny.mp4@1-2", "pal.mp4@0-1", "=plain.mkv@2-99"]
    notes = editing.timeline(spans, path := tmp_path / f"cut{suffix}")
    timeline = read_back(path, 25)
    seconds = [
        (it.source_range.start_time.to_seconds() % 36_000, it.duration().to_seconds())
        for it in timeline.video_tracks()[0].find_clips()
    ]
    assert np.allclose(seconds, [(1, 2), (1, 1), (0.2, 1), (2, 2)], atol=0.02)
    assert [it.name for it in timeline.audio_tracks()[0].find_clips()] == ["bigbuckbunny.mp4"]
    assert len(notes) == (suffix == ".edl")


def test_a_reel_joins_moments_of_any_shape_with_their_sound(editing, tmp_path):
    editing.reel(
        ["pal.mp4@0-0.04", "slow.mp4@0-1", "bigbuckbunny.mp4@1-1.4", "pal.mp4@3.2-9"], tmp_path / "reel.mp4"
    )
    with av.open(str(tmp_path / "reel.mp4")) as reel:
        frames = list(reel.decode(video=0))
        reel.seek(0)
        heard = [it.time for it in reel.decode(audio=0) if np.abs(it.to_ndarray()).max() > 1e-3]
    assert np.allclose([it.time for it in frames], np.arange(56) / 25)
    upright = frames[10].to_ndarray(format="rgb24")
    assert upright[:, :100].max() < 20
    assert upright[upright.shape[0] // 2, upright.shape[1] // 2, 0] > 200
    assert np.allclose([heard[0], heard[-1]], [1.04, 1.44], atol=0.05)


@pytest.mark.parametrize(
    ("spans", "name", "message"),
    [
        ([], "a.edl", "0 moments"),
        (["pal.mp4@9-10"], "a.edl", "pal.mp4@9-10: start_seconds"),
        (["pal.mp4"], "a.edl", "not a span"),
        (["pal.mp4@0-1"], "a.fcpxml", "must end in"),
    ],
)
def test_a_bad_timeline_is_refused_and_leaves_no_file(editing, tmp_path, spans, name, message):
    with pytest.raises(VidenceError, match=message):
        editing.timeline(spans, tmp_path / name)
    assert not list(tmp_path.iterdir())
