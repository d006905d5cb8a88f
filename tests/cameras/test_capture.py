"""What a camera's process makes of a stream, which here is a file that arrives all at once."""

import io
import itertools
from types import SimpleNamespace

import av
import numpy as np
import pytest

from tests.cameras.footage import RATE, write_stream
from vidence.common.errors import InvalidInput
from vidence.decoder.streams import capture
from vidence.decoder.streams.sampling import Sampler
from vidence.decoder.streams.scenes import Scenes


@pytest.fixture(autouse=True)
def no_wall_clock(monkeypatch):
    monkeypatch.setattr(capture, "_STRAY_SECONDS", 1e6)


def captured(path, alter=lambda packets: packets, ending="was lost"):
    """Return each recording's file and its looks."""
    sent = []
    with av.open(str(path)) as container, pytest.raises(InvalidInput, match=ending):
        source = SimpleNamespace(streams=container.streams, demux=lambda: alter(container.demux()))
        capture.Capture(source, Scenes(224), sent.append).run(capture.Orders())
    assert sent[-1].footage.is_last
    starts = [number for number, it in enumerate(sent) if it.HasField("header")]
    return [
        (
            b"".join(it.header + it.footage.data for it in sent[first:last]),
            [it.look for it in sent[first:last] if it.HasField("look")],
        )
        for first, last in itertools.pairwise([*starts, None])
    ]


def pixels(file):
    with av.open(file) as container:
        return np.array([frame.to_ndarray() for frame in container.decode(video=0)])


@pytest.mark.parametrize(
    ("codec", "sound", "b_frames"),
    [("libx264", "aac", 0), ("libx264", "pcm_mulaw", 2), ("libx265", "pcm_alaw", 2)],
)
def test_picture_and_sound_are_copied_and_a_scene_is_embedded_once(tmp_path, codec, sound, b_frames):
    scenes = [("room", 12), ("red", 2), ("room", 4), ("red", 2), ("room", 2)]
    path = write_stream(
        tmp_path / "in.mov", scenes, codec=codec, sound=sound, b_frames=b_frames, group_seconds=1
    )
    [(file, looks)] = captured(path)
    assert np.array_equal(pixels(io.BytesIO(file)), pixels(str(path)))
    with av.open(io.BytesIO(file)) as container:
        assert container.streams.audio[0].codec_context.name == sound
        assert sum(frame.samples for frame in container.decode(audio=0)) == pytest.approx(22 * 8000, rel=0.02)
    assert [(it.slot, bool(it.key_frames)) for it in looks] == [
        (0, True),
        (1, True),
        (0, False),
        (1, False),
        (0, False),
    ]
    assert [it.seconds for it in looks] == pytest.approx([0, 12, 14, 18, 20], abs=1.1)


def test_a_calm_stream_is_barely_decoded_and_motion_is_seen_between_i_frames(tmp_path):
    path = write_stream(tmp_path / "in.mp4", [("red", 9.2), ("room", 0.8)], group_seconds=2)
    with av.open(str(path)) as container:
        sampler = Sampler(container.streams.video[0])
        packets = [it for it in container.demux() if it.size]
        seen = [number for number, it in enumerate(packets) if sampler.sample(it, number / RATE)]
    assert seen[:6] == [0, 20, 40, 60, 80, 92]


def test_a_recording_ends_only_when_the_scene_is_calm_and_loses_no_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "RECORDING_SECONDS", 5)
    monkeypatch.setattr(capture, "_CALM_SECONDS", 5)
    path = write_stream(tmp_path / "in.mp4", [("room", 2), ("red", 2), ("room", 9)], b_frames=2)
    files, looks = zip(*captured(path), strict=True)
    assert list(map(len, looks)) == [3, 0]
    assert len(pixels(io.BytesIO(files[0]))) >= 9 * RATE
    assert np.array_equal(np.concatenate([pixels(io.BytesIO(it)) for it in files]), pixels(str(path)))


@pytest.mark.parametrize("seconds", [3600, -3600])
def test_a_jump_in_time_starts_another_recording(tmp_path, seconds):
    def jumping(packets):
        for number, packet in enumerate(packets):
            if number >= 20 and packet.size:
                packet.pts = packet.dts = packet.dts + int(seconds / packet.time_base)
            yield packet

    for file, _ in (recordings := captured(write_stream(tmp_path / "in.mp4", [("room", 4)]), jumping)):
        with av.open(io.BytesIO(file)) as container:
            assert container.duration / av.time_base == pytest.approx(2)
    assert len(recordings) == 2


def test_a_change_of_size_ends_the_connection(tmp_path):
    def larger_later(packets):
        for number, packet in enumerate(packets):
            if number == 20:
                with av.open(
                    str(write_stream(tmp_path / "large.ts", [("room", 1)], size=(320, 240)))
                ) as large:
                    other = av.Packet(bytes(next(large.demux())))
                for name in ("stream", "pts", "dts", "time_base", "is_keyframe"):
                    setattr(other, name, getattr(packet, name))
            yield other if number == 20 else packet

    captured(write_stream(tmp_path / "in.ts", [("room", 4)]), larger_later, ending="changed its size")
