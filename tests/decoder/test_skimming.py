from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from tests.decoder.decoding import decoded
from tests.decoder.test_microshots import timeline_of
from vidence.decoder import decode
from vidence.decoder.pictures import Pictures
from vidence.decoder.skimming import Skimmer
from vidence.v1.video_pb2 import QUALITY_DEFAULT, QUALITY_FAST


def packets_of(group_lengths):
    keys = [frame == 0 for length in group_lengths for frame in range(length)]
    return [SimpleNamespace(pts=pts, is_keyframe=key, size=100) for pts, key in enumerate(keys)]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.integers(0, 30))
def test_what_is_kept_can_be_decoded_and_leaves_no_long_gap(group_lengths, gap):
    packets = packets_of(group_lengths)
    previous, jumped = -1, False
    for packet in Skimmer(gap).skim(iter(packets)):
        if packet is not None:
            assert (
                packet.is_keyframe and packet.pts - previous <= gap if jumped else packet.pts == previous + 1
            )
            previous = packet.pts
        jumped = packet is None
    assert previous == packets[-1].pts


@given(st.lists(st.integers(1, 70), min_size=1, max_size=8), st.integers(1, 40))
def test_every_stretch_as_long_as_the_gap_has_a_frame_that_is_decoded(group_lengths, gap):
    packets = packets_of(group_lengths)
    kept = [packet.pts for packet in Skimmer(gap + 0.3, gap - 0.3).skim(iter(packets)) if packet]
    assert np.diff([-1, *kept, len(packets)]).max() <= gap


@pytest.mark.parametrize(
    ("groups", "large", "change"), [([30] * 4, 67, 67), ([30] * 4, 0, 75), ([30, 30, 22, 30, 30], 0, 82)]
)
def test_a_change_is_put_at_a_large_packet_or_an_early_i_frame_or_else_halfway(groups, large, change):
    packets, skimmer, i_frame = packets_of(groups), Skimmer(30), sum(groups[:3])
    packets[large].size = 500
    assert i_frame in [packet.pts for packet in skimmer.skim(iter(packets)) if packet]
    assert i_frame - skimmer.lead_ticks(i_frame) == change


def phone_video(path, codec, options, brief):
    """Five seconds at ten frames a second, a little larger than 720p, with another scene in some frames."""
    size = (1312, 720)
    with av.open(str(path), "w") as container:
        parameters = {f"{codec[3:]}-params": f"scenecut=0:{options}", "preset": "ultrafast"}
        stream = container.add_stream(codec, 10, parameters)
        stream.width, stream.height = size
        scenes = [
            av.VideoFrame.from_ndarray(media.pattern(n, size)).reformat(format="yuv420p") for n in range(2)
        ]
        for number in range(50):
            frame = scenes[number in brief]
            frame.pts, frame.time_base = number, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("codec", "options", "first", "most_looks"),
    [
        ("libx264", "keyint=10", 0, 5),
        ("libx264", "keyint=10", 23, 5),
        ("libx264", "keyint=11", 12, 10),
        ("libx264", "keyint=20", 30, 12),
        ("libx264", "keyint=10:intra-refresh=1", 11, 17),
        ("libx265", "keyint=10:open-gop=1:log-level=0", 40, 5),
    ],
)
def test_a_second_of_phone_video_is_found_from_few_frames_on_any_number_of_cores(
    tmp_path, monkeypatch, codec, options, first, most_looks
):
    path, looks, of = (
        phone_video(tmp_path / "a.mp4", codec, options, range(first, first + 10)),
        [],
        Pictures.of,
    )
    monkeypatch.setattr(
        Pictures, "of", lambda self, frame, *size: looks.append(frame.pts) or of(self, frame, *size)
    )
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(decode, "usable_cores", lambda cores=cores: cores)
        results.append(decoded(path))
    alone, together = results
    assert alone.timeline.to_bytes() == together.timeline.to_bytes()
    assert (alone.pixels == together.pixels).all()
    assert any(first <= round(10 * at) < first + 10 for at in alone.timeline.key_seconds)
    assert (alone.facts.duration_seconds, alone.facts.warning) == (5, "")
    assert len(set(looks)) <= most_looks


def test_a_cut_between_i_frames_is_placed_without_decoding_it(tmp_path):
    timeline = decoded(phone_video(tmp_path / "a.mp4", "libx264", "keyint=10", range(12, 38))).timeline
    assert timeline.run_bounds_seconds == pytest.approx([0, 1.2, 3.8, 5], abs=0.01)


def test_close_i_frames_are_all_that_is_decoded():
    kept = [packet.pts for packet in Skimmer(60).skim(iter(packets_of([30] * 10))) if packet]
    assert kept[:5] == [0, 60, 120, 180, 240]


@pytest.mark.parametrize("first", [18, 21, 24, 27])
def test_a_third_of_a_second_is_seen_however_near_to_an_i_frame(tmp_path, first):
    path, size = tmp_path / "a.mp4", (1280, 720)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", 30, {"x264-params": "keyint=30:scenecut=0", "preset": "superfast"}
        )
        stream.width, stream.height = size
        usual, brief = (
            av.VideoFrame.from_ndarray(media.pattern(n, size)).reformat(format="yuv420p") for n in range(2)
        )
        for number in range(70):
            frame = brief if first <= number < first + 10 else usual
            frame.pts, frame.time_base = number, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert any(first <= round(30 * at) < first + 10 for at in timeline_of(path, QUALITY_DEFAULT).key_seconds)


@pytest.mark.parametrize(
    ("codec", "options", "quality"),
    [
        ("libx264", "keyint=10:scenecut=0", QUALITY_FAST),
        ("libx264", "keyint=10:scenecut=0:open-gop=1:bframes=3", QUALITY_FAST),
        ("libx264", "keyint=10:scenecut=0:intra-refresh=1", QUALITY_FAST),
        ("mjpeg", "", QUALITY_DEFAULT),
    ],
)
def test_a_skimmed_video_keeps_its_scenes_and_its_length(tmp_path, codec, options, quality):
    path, size, fps = tmp_path / "a.mov", (1280, 720) if options else (192, 144), 5 if options else 25
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            codec, fps, {"x264-params": options, "preset": "superfast"} if options else {}
        )
        (stream.width, stream.height), stream.pix_fmt = size, "yuv420p" if options else "yuvj420p"
        scenes = [
            av.VideoFrame.from_ndarray(media.pattern(n, size)).reformat(format=stream.pix_fmt)
            for n in range(3)
        ]
        for number in range(24 * fps):
            frame = scenes[number // (8 * fps)]
            frame.pts, frame.time_base = number, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    timeline = timeline_of(path, quality)
    assert set(timeline.key_seconds // 8) == {0, 1, 2}
    np.testing.assert_allclose(timeline.run_bounds_seconds[-1], 24, atol=0.01)
