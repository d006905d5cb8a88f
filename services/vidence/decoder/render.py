"""One video file to a picture, or to a short MP4 that every browser plays."""

import io
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import IO

import av
import cv2
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace
from av.video.stream import VideoStream

from vidence.common.picture_sizes import fitted, playable_rate
from vidence.common.storage.arrays import Array
from vidence.decoder.container import cropped_edges, open_video
from vidence.decoder.dates import file_dates
from vidence.decoder.heartbeat import heartbeat
from vidence.decoder.pictures import Pictures
from vidence.decoder.playback import Playback
from vidence.decoder.sound import best_sound, encode_sound
from vidence.decoder.source_clock import source_clock
from vidence.decoder.source_files import check_unchanged, open_source
from vidence.internal.v1.decoder_pb2 import Decoded, DecodeRequest, DecodeResponse
from vidence.internal.v1.rendition_pb2 import Rendition

_PIECE_BYTES = 2 * 2**20
_JPEG_QUALITY = 82
_BT709 = 1
_THREADS = 2
_COVER_STEPS_SECONDS = (1, 2, 4, 8, 16, 32)
# In levels of 255. A black or plain frame varies less, even with noise or a timecode on it.
_BLANK_DEVIATION = 10

_X264 = {
    Rendition.KIND_PREVIEW: {"preset": "superfast", "crf": "27"},
    # With no B-frames, a fragment's first frame is shown at exactly zero.
    Rendition.KIND_SEGMENT: {"preset": "superfast", "crf": "24", "bf": "0"},
    Rendition.KIND_CLIP: {
        "preset": "veryfast",
        "crf": "20",
        "maxrate": "8M",
        "bufsize": "16M",
        "x264-params": "stitchable=1",
    },
}
# At 32 kHz every fourth second ends on an AAC frame, so segments join exactly.
_SAMPLE_RATES = {Rendition.KIND_SEGMENT: 32_000, Rendition.KIND_CLIP: 48_000}

_BROWSER_CODECS = {
    "mov": ("video/mp4", {"h264", "vp9", "av1"}, {"aac", "mp3", "opus"}),
    "matroska": ("video/webm", {"vp8", "vp9", "av1"}, {"opus", "vorbis"}),
}


def render(request: DecodeRequest, send: Callable[[DecodeResponse], None]) -> None:
    """Raises InvalidInput if the file cannot be read as a video."""
    wanted, show_life = request.rendition, heartbeat(send)
    with open_source(request.source.file) as file:
        if wanted.kind in _X264:
            data = _movie(file, wanted, show_life)
        elif wanted.kind == Rendition.KIND_COVER:
            data = _jpeg(_cover(file, wanted, show_life))
        elif wanted.kind == Rendition.KIND_BYTES:
            file.seek(wanted.offset_bytes)
            data = file.read(_PIECE_BYTES)
        else:
            with open_video(file) as (container, stream):
                if wanted.kind == Rendition.KIND_PICTURE:
                    data = _jpeg(
                        next(_pictures(container, stream, wanted, [wanted.start_seconds], show_life))
                    )
                elif wanted.kind == Rendition.KIND_SOURCE_CLOCK:
                    data = source_clock(container, stream).SerializeToString()
                elif wanted.kind == Rendition.KIND_DATES:
                    data = file_dates(file, container, stream).SerializeToString()
                else:
                    data = _browser_type(container, stream, wanted.duration_seconds).encode()
        check_unchanged(file, request.source.file)
    for start in range(0, len(data), _PIECE_BYTES):
        send(DecodeResponse(rendered=data[start : start + _PIECE_BYTES]))
    send(DecodeResponse(decoded=Decoded()))


def _pictures(
    container: InputContainer,
    stream: VideoStream,
    wanted: Rendition,
    times: Iterable[float],
    on_packet: Callable[[], None],
) -> Iterator[Array]:
    """What is on screen at each of the ascending times, as (height, width, 3) RGB with even sides."""
    stated_aspect, first_aspect = stream.sample_aspect_ratio, stream.codec_context.sample_aspect_ratio
    exact = dict(stream.codec_context.options)
    playback = Playback(container, stream, _THREADS, on_packet)
    if wanted.kind in _SAMPLE_RATES:
        stream.codec_context.options = exact  # the short cuts of indexing would show at this size
    frames = playback.frames(wanted.start_seconds, every_frame=True)
    shown = next(frames)
    pictures, pixels, size = Pictures(shown.frame, None), None, (wanted.width, wanted.height)
    for seconds in times:
        # The millisecond allows for timestamps that a container has rounded.
        while shown.end_seconds <= seconds + 0.001 and (following := next(frames, None)):
            shown, pixels = following, None
        if pixels is None:
            # The container's word holds until the stream itself changes, as a broadcast does.
            latest = stream.codec_context.sample_aspect_ratio
            aspect = stated_aspect if latest == first_aspect else latest
            if not all(size):
                size = fitted(pictures.size_of(shown.frame, aspect), wanted.max_pixels)
            pixels = pictures.boxed(shown.frame, aspect, *size)
        yield pixels


def _cover(file: IO[bytes], wanted: Rendition, on_packet: Callable[[], None]) -> Array:
    """The first picture that is not blank, at ever longer steps from the start, and then before it."""
    start, end = wanted.start_seconds, wanted.duration_seconds
    later = [at for step in _COVER_STEPS_SECONDS if (at := start + step) < end]
    blank = []
    for seconds in [start, *later, (start + end) / 2, max(0, end - 0.5), 0]:
        with open_video(file) as (container, stream):
            there = Rendition(start_seconds=seconds, max_pixels=wanted.max_pixels)
            picture = next(_pictures(container, stream, there, [seconds], on_packet))
        if picture.std(axis=(0, 1)).max() > _BLANK_DEVIATION:
            return picture
        blank.append(picture)
    return max(blank, key=lambda it: it.mean())


def _jpeg(pixels: Array) -> bytes:
    blue_first = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _movie(file: IO[bytes], wanted: Rendition, on_packet: Callable[[], None]) -> bytes:
    buffer, span = io.BytesIO(), (wanted.start_seconds, wanted.end_seconds)
    is_segment = wanted.kind == Rendition.KIND_SEGMENT
    options = {"movflags": "empty_moov+default_base_moof+frag_keyframe"} if is_segment else {}
    with av.open(buffer, "w", "mp4", container_options=options) as output:
        sound: deque[av.Packet[av.AudioStream]] = deque()
        if wanted.kind in _SAMPLE_RATES:
            with open_video(file) as (container, _):
                if is_segment or wanted.width or best_sound(container):
                    track = output.add_stream("aac", _SAMPLE_RATES[wanted.kind], layout="stereo")
                    sound += encode_sound(container, track, *span, on_packet)
            file.seek(0)
        with open_video(file) as (container, stream):
            rate = Fraction(wanted.frame_rate) if wanted.frame_rate else _frame_rate(stream, wanted)
            count = max(1, math.ceil((span[1] - span[0]) * rate - 0.001))
            times = (span[0] + number / rate for number in range(count))
            pictures = _pictures(container, stream, wanted, times, on_packet)
            for number, picture in enumerate(pictures):
                if not number:
                    video = _add_video(output, picture, rate, _X264[wanted.kind])
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24").reformat(
                    format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
                )
                frame.pts, frame.time_base = number, 1 / rate
                output.mux(video.encode(frame))
                while sound and (sound[0].pts or 0) * (sound[0].time_base or 0) <= number / rate:
                    output.mux(sound.popleft())
                on_packet()
            output.mux([*video.encode(), *sound])
    return buffer.getvalue()


def _frame_rate(stream: VideoStream, wanted: Rendition) -> Fraction:
    """The video's own rate, or a whole fraction of it. A segment's must fill its seconds exactly."""
    rate = Fraction(stream.average_rate or stream.guessed_rate or 25).limit_denominator(1001)
    rate = playable_rate(rate, 61 if wanted.kind == Rendition.KIND_CLIP else 31)
    return Fraction(round(rate)) if wanted.kind == Rendition.KIND_SEGMENT else rate


def _add_video(output: OutputContainer, first: Array, rate: Fraction, options: dict[str, str]) -> VideoStream:
    video = output.add_stream("libx264", rate, options=options)
    assert isinstance(video, VideoStream)
    video.height, video.width = first.shape[:2]
    codec = video.codec_context
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    codec.thread_count = _THREADS
    return video


def _browser_type(container: InputContainer, stream: VideoStream, duration_seconds: float) -> str:
    media_type, picture_codecs, sound_codecs = _BROWSER_CODECS.get(
        container.format.name.split(",")[0], ("", set(), set())
    )
    sound, codec = best_sound(container), stream.codec_context
    plays = (
        len(container.streams.video) == 1  # of several, a browser may show another
        and codec.codec.canonical_name in picture_codecs
        and not cropped_edges(container, stream)
        and codec.pix_fmt in {"yuv420p", "yuvj420p"}
        and (sound is None or sound.codec_context.codec.canonical_name in sound_codecs)
        and abs((container.duration or math.inf) / av.time_base - duration_seconds) < 1
        and abs((container.start_time or 0) / av.time_base) < 0.1
    )
    return media_type if plays else ""
