"""Files of recorders and cameras, and those in which the picture is not simply the first stream, whole."""

import io
import struct
import time
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from tests import media
from vidence.decoder.decode import decode
from vidence.decoder.render import render
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.media_pb2 import FileDates
from vidence.internal.v1.rendition_pb2 import Rendition
from vidence.v1.video_pb2 import QUALITY_DEFAULT

RED = media.shape("red", size=(160, 90))


def responses(work, path, **fields):
    request, sent = DecodeRequest(quality=QUALITY_DEFAULT, image_size=32, videos_only=True, **fields), []
    request.source.file.path = bytes(path)
    work(request, sent.append)
    return sent


def facts(path):
    return responses(decode, path)[-1].decoded.facts


def rendered(path, kind, start=0, end=0):
    wanted = Rendition(kind=kind, start_seconds=start, end_seconds=end, max_pixels=480, duration_seconds=9)
    return b"".join(it.rendered for it in responses(render, path, rendition=wanted))


def pictures(data):
    with av.open(io.BytesIO(data)) as container:
        return [it.to_ndarray(format="rgb24") for it in container.decode(video=0)]


def write_streams(path, *streams, sound_seconds=0):
    """Each stream is a picture and its number of frames, at 10 a second. The first is the default."""
    with av.open(str(path), "w") as container:
        added = [
            container.add_stream("libx264", 10, width=it.shape[1], height=it.shape[0]) for it, _ in streams
        ]
        added[0].disposition = av.stream.Disposition.default
        if sound_seconds:
            sound = container.add_stream("aac", 8000, layout="mono")
            frame = av.AudioFrame.from_ndarray(
                np.zeros((1, 8000 * sound_seconds), np.float32), "fltp", "mono"
            )
            frame.sample_rate, frame.pts, frame.time_base = 8000, 0, Fraction(1, 8000)
            container.mux(sound.encode(frame) + sound.encode())
        for stream, (picture, count) in zip(added, streams, strict=True):
            for _ in range(count):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode())
    return path


def test_jpegs_end_to_end_are_a_video(tmp_path):
    (path := tmp_path / "upload").write_bytes(cv2.imencode(".jpg", RED)[1].tobytes() * 25)
    assert facts(path).duration_seconds == 1


def test_a_dahua_recording_is_read_with_its_date(tmp_path):
    clock, frames = 24 << 26 | 5 << 22 | 6 << 17 | 12 << 12, []
    with av.open(str(media.write_video(tmp_path / "a.ts", [(RED, 2)], fps=10))) as source:
        for number, packet in enumerate(it for it in source.demux() if it.size):
            size, kind = 40 + packet.size, 0xFD if packet.is_keyframe else 0xFC
            header = struct.pack(
                "<4sB3xIIIHBx", b"DHAV", kind, number, size, clock + number // 10, 100 * number, 8
            )
            frames += [
                header,
                bytes([0x80, 0, 20, 11, 0x81, 0, 8, 10]),
                bytes(packet),
                b"dhav",
                struct.pack("<I", size),
            ]
    (path := tmp_path / "ch1.dav").write_bytes(b"".join(frames))
    assert facts(path).microshots == 1
    when = FileDates.FromString(rendered(path, Rendition.KIND_DATES)).camera.time.ToSeconds()
    assert time.localtime(when)[:5] == (2024, 5, 6, 12, 0)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_last_picture_stays_while_the_sound_goes_on(tmp_path, name):
    path = write_streams(tmp_path / name, (RED, 30), sound_seconds=20)
    assert facts(path).duration_seconds == pytest.approx(20, abs=0.3)
    assert len(pictures(rendered(path, Rendition.KIND_CLIP, 10, 12))) == 20


def test_a_picture_keeps_its_shape_when_that_changes_midway(tmp_path):
    parts = (
        media.write_video(tmp_path / "part.ts", [(it, 2)]).read_bytes() for it in (RED.swapaxes(0, 1), RED)
    )
    (path := tmp_path / "turn.ts").write_bytes(b"".join(parts))
    assert pictures(rendered(path, Rendition.KIND_PICTURE, 3))[0].shape == (90, 160, 3)
    across = pictures(rendered(path, Rendition.KIND_CLIP, 1, 3))[-1]
    rows, columns = np.nonzero((across[..., 0] > 150) & (across[..., 1] < 100))
    assert across.shape == (160, 90, 3)
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=2)


def test_a_second_lens_is_named_and_a_still_gives_way(tmp_path):
    lenses = facts(write_streams(tmp_path / "a.mp4", (RED, 30), (RED[::-1], 30)))
    assert "Stream 0 is searched, and not stream 1" in lenses.warning
    moving = facts(write_streams(tmp_path / "a.mkv", (media.pattern(0, (640, 360)), 1), (RED, 30)))
    assert (moving.duration_seconds, moving.width, moving.warning) == (3, 160, "")


def test_the_container_crops_the_picture(tmp_path):
    whole = np.pad(RED, [(30, 30), (0, 0), (0, 0)], constant_values=0)
    data = write_streams(path := tmp_path / "a.mkv", (whole, 10)).read_bytes()
    # The crop takes the place of some bytes of the track's id, so that no size changes.
    at = data.index(b"\x73\xc5\x88")
    video = data.index(b"\xb0\x81\xa0", at) - 2
    crop = b"\x54\xbb\x81\x1e\x54\xaa\x81\x1e"
    path.write_bytes(
        data[:at]
        + b"\x73\xc5\x80"
        + data[at + 11 : video + 1]
        + bytes([data[video + 1] + 8])
        + crop
        + data[video + 2 :]
    )
    assert (facts(path).width, facts(path).height) == (160, 90)
    assert pictures(rendered(path, Rendition.KIND_PICTURE))[0][:3].min() > 200


def test_a_cover_is_not_black(tmp_path):
    path = media.write_video(tmp_path / "a.mp4", [(0 * RED, 6), (RED, 3)])
    assert pictures(rendered(path, Rendition.KIND_PICTURE, 3))[0].mean() < 5
    assert pictures(rendered(path, Rendition.KIND_COVER, 3))[0].mean() > 150
