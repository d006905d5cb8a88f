"""One small file of each kind that users have. A player shows the same six seconds in all of them."""

import io
import struct
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np

from tests import media

SIZE, FPS, SECONDS, EVENT_SECONDS = (192, 144), 25, 6, (3, 4)


def _marked(picture):
    picture[:36, :48] = media.COLOURS["green"]  # one corner, which shows a wrong turn or mirror
    picture[-24:] = 40  # a dark band, which shows a wrong range
    return picture


USUAL, EVENT = _marked(media.shape("blue", "square")), _marked(media.shape("red"))
TIMES = [number / FPS for number in range(SECONDS * FPS)]


def shown_at(seconds):
    return EVENT if EVENT_SECONDS[0] <= seconds < EVENT_SECONDS[1] else USUAL


def write(
    path,
    *,
    codec="libx264",
    stored=lambda picture: picture,
    times=TIMES,
    offset=0,
    layout="yuv420p",
    convert=None,
    prepare=lambda container, stream: None,
    encoder=None,
    muxer=None,
    format=None,
):
    """`stored` turns a picture as shown into the one in the file, and `offset` shifts the timestamps."""
    options = {"preset": "veryfast"} if codec in {"libx264", "libx265"} else {}
    with av.open(path, "w", format=format, options=muxer) as container:
        stream = container.add_stream(codec, rate=FPS, options=options | (encoder or {}))
        stream.height, stream.width = stored(USUAL).shape[:2]
        stream.pix_fmt = layout
        prepare(container, stream)
        frames = {}
        for seconds in times:
            picture = shown_at(seconds)
            if id(picture) not in frames:
                pixels = np.ascontiguousarray(stored(picture))
                frame = av.VideoFrame.from_ndarray(pixels, "rgb48le" if pixels.itemsize == 2 else "rgb24")
                frames[id(picture)] = frame.reformat(format=layout, **(convert or {}))
            frame = frames[id(picture)]
            frame.pts, frame.time_base = round((seconds + offset) * FPS), Fraction(1, FPS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _turned(stored, degrees, **flips):
    return partial(
        write, stored=stored, prepare=lambda _, stream: stream.set_display_rotation(degrees, **flips)
    )


def _tagged(**tags):
    def prepare(_, stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    return prepare


def _scene_light(picture):
    """In BT.2020's primaries, with white at 1."""
    primaries = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    return (picture / 255) ** 2.2 @ primaries.T


def _pq(picture):
    power = (_scene_light(picture) * 203 / 10_000) ** (2610 / 16384)
    return (65535 * ((107 + 2413 * power) / (128 + 2392 * power)) ** (2523 / 32)).astype(np.uint16)


def _hlg(picture):
    light = _scene_light(picture) * 0.203
    light = light * (light @ [0.2627, 0.678, 0.0593])[..., None] ** (-1 / 6)
    upper = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073
    return (65535 * np.where(light <= 1 / 12, np.sqrt(3 * light), upper)).astype(np.uint16)


def _hdr(stored, transfer):
    tags = _tagged(color_trc=transfer, color_primaries=9, colorspace=9)
    return partial(
        write, stored=stored, layout="yuv420p10le", convert={"dst_colorspace": "BT2020"}, prepare=tags
    )


def _fields(picture):
    """Its second field is from a moment at which the camera has panned far."""
    woven = picture.copy()
    woven[1::2] = np.roll(picture, 60, axis=1)[1::2]
    return woven


def _joined(path, *, second=lambda picture: picture, offset=0):
    """Two transport streams end to end, as a recorder leaves them."""
    parts = [
        write(io.BytesIO(), format="mpegts", times=TIMES[:50], offset=1),
        write(io.BytesIO(), format="mpegts", times=TIMES[50:], offset=1 + offset, stored=second),
    ]
    path.write_bytes(b"".join(part.getvalue() for part in parts))


def _several_streams(path):
    """The first stream is a small preview of something else."""
    with av.open(path, "w") as container:
        preview, main = (container.add_stream("mpeg4", rate=FPS, bit_rate=10**6) for _ in range(2))
        preview.width, preview.height, main.width, main.height = 32, 32, *SIZE
        main.disposition = av.stream.Disposition.default
        for seconds in TIMES:
            for stream, picture in [(preview, media.pattern(0, (32, 32))), (main, shown_at(seconds))]:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(preview.encode() + main.encode())


def _false_duration(path):
    data = write(io.BytesIO(), format="matroska").getvalue()
    true, false = (b"\x44\x89\x88" + struct.pack(">d", milliseconds) for milliseconds in (6000, 1000))
    assert true in data
    path.write_bytes(data.replace(true, false))


_VP9 = {"codec": "libvpx-vp9", "encoder": {"deadline": "realtime", "cpu-used": "8"}}

KINDS = {
    "plain.mp4": write,
    "rotated-90.mp4": _turned(np.rot90, -90),
    "rotated-180.mov": _turned(lambda picture: picture[::-1, ::-1], 180),
    "rotated-270.mkv": _turned(lambda picture: np.rot90(picture, -1), 90),
    "mirrored.mp4": _turned(lambda picture: picture[:, ::-1], 0, hflip=True),
    "rotated-and-mirrored.mp4": _turned(lambda picture: np.rot90(picture[:, ::-1]), -90, hflip=True),
    "anamorphic.mp4": partial(
        write, stored=lambda picture: picture[:, ::2], prepare=_tagged(sample_aspect_ratio=Fraction(2))
    ),
    "interlaced.ts": partial(write, stored=_fields, layout="yuv422p", encoder={"x264-params": "tff=1"}),
    "hdr-pq.mp4": _hdr(_pq, 16),
    "hdr-hlg.mov": _hdr(_hlg, 18),
    "full-range.webm": partial(
        write, **_VP9, convert={"dst_color_range": "JPEG"}, prepare=_tagged(color_range=2)
    ),
    "odd-colour-tags.mp4": partial(write, prepare=_tagged(colorspace=10, color_trc=9, color_primaries=22)),
    "variable-rate.mp4": partial(write, times=[0, 2, *TIMES[75:100], 4, 5, *TIMES[-3:]], encoder={"bf": "0"}),
    "late-start.ts": partial(write, offset=3600),
    "late-start.mkv": partial(write, offset=10),
    "edit-list.mp4": partial(write, times=[seconds - 2 for seconds in TIMES[:50]] + TIMES),
    "no-duration.webm": partial(write, **_VP9, muxer={"live": "1"}),
    "false-duration.mkv": _false_duration,
    "fragmented.mp4": partial(write, muxer={"movflags": "frag_keyframe+empty_moov"}),
    "new-size-midway.ts": partial(_joined, second=lambda picture: cv2.resize(picture, (320, 240))),
    "clock-jumps-back.ts": partial(_joined, offset=-2),
    "clock-jumps-on.ts": partial(_joined, offset=500),
    "several-streams.mkv": _several_streams,
    "animation.gif": partial(write, codec="gif", layout="rgb8"),
    "hevc.mov": partial(write, codec="libx265", encoder={"x265-params": "log-level=none"}),
    "old-camera.avi": partial(write, codec="mjpeg", layout="yuvj422p"),
    "dvd.vob": partial(write, codec="mpeg2video"),
    "windows.wmv": partial(write, codec="wmv2"),
    "flash.flv": partial(write, codec="flv"),
    "raw.h264": write,
}
