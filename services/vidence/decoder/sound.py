"""The sound of a video: as samples, and a span of it as AAC."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from vidence.common.storage.arrays import Array
from vidence.decoder.packets import JUMP_SECONDS

_AAC_FRAME_SAMPLES = 1024
# A decoder needs a little of what comes before.
_LEAD_SECONDS = 1


def best_sound(container: InputContainer) -> AudioStream | None:
    stream = container.streams.best("audio")
    return stream if isinstance(stream, AudioStream) and stream.codec_context is not None else None


def encode_sound(
    container: InputContainer,
    output: AudioStream,
    start_seconds: float,
    end_seconds: float,
    on_packet: Callable[[], None],
) -> "list[av.Packet[AudioStream]]":
    """Packets that cover the span, with silence where the file has no sound.

    An AAC frame overlaps its neighbours. One more is encoded at each end and then dropped, so that
    consecutive spans join with no click.
    """
    rate = output.rate
    count = round((end_seconds - start_seconds) * rate)
    samples = np.zeros((2, count + 2 * _AAC_FRAME_SAMPLES), np.float32)
    if stream := best_sound(container):
        first_seconds = start_seconds - _AAC_FRAME_SAMPLES / rate
        packets = timed_packets(container, stream, first_seconds, on_packet)
        for position, piece in resampled(packets, first_seconds, ("fltp", "stereo", rate)):
            if position >= samples.shape[1]:
                break
            if (first := max(0, position)) < (last := min(samples.shape[1], position + piece.shape[1])):
                samples[:, first:last] = piece[:, first - position : last - position]
    frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
    frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), -_AAC_FRAME_SAMPLES
    return [packet for packet in output.encode(frame) + output.encode() if 0 <= (packet.pts or 0) < count]


def resampled(
    packets: "Iterator[tuple[float, av.Packet[AudioStream]]]",
    first_seconds: float,
    form: tuple[str, str, int],
    on_damage: Callable[[], None] = lambda: None,
) -> Iterator[tuple[int, Array]]:
    """Pieces of (channels, samples) in a format, layout and rate, each after its place from that time on."""
    resampler, layout, position, rate = None, None, None, form[2]
    for seconds, packet in packets:
        stamped = round((seconds - first_seconds) * rate)
        # Timestamps are often rounded, so they are followed only across a real gap.
        if position is None or stamped - position > rate / 10:
            position = stamped
        try:
            for frame in packet.decode():
                if resampler is None or layout != (frame.layout.name, frame.format.name, frame.rate):
                    layout = frame.layout.name, frame.format.name, frame.rate
                    resampler = av.AudioResampler(*form)
                for piece in resampler.resample(frame):
                    yield position, piece.to_ndarray()
                    position += piece.samples
        except av.FFmpegError:
            on_damage()  # the packet stays silent


def timed_packets(
    container: InputContainer, stream: AudioStream, from_seconds: float, on_packet: Callable[[], None]
) -> "Iterator[tuple[float, av.Packet[AudioStream]]]":
    """From a little before that time, each with its time on a player's clock."""
    origin, tick = (container.start_time or 0) / av.time_base, float(stream.time_base or 0)
    may_jump = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
    from_seconds -= _LEAD_SECONDS
    if from_seconds > 0 and not may_jump:
        with suppress(av.FFmpegError):
            container.seek(round((origin + from_seconds) * av.time_base))
    expected = None
    with suppress(av.FFmpegError, IndexError):
        for packet in container.demux(stream):
            on_packet()
            seconds = (expected or 0) if packet.pts is None else packet.pts * tick - origin
            if may_jump and expected is not None and not -1 < seconds - expected < JUMP_SECONDS:
                origin, seconds = origin + seconds - expected, expected
            expected = seconds + (packet.duration or 0) * tick
            if packet.size and seconds >= from_seconds:
                yield seconds, packet


def sound_end_seconds(container: InputContainer, from_seconds: float, on_packet: Callable[[], None]) -> float:
    """Read on from this time on a player's clock, and return when the sound ends."""
    end = 0.0
    if stream := best_sound(container):
        with suppress(av.FFmpegError):
            container.seek(0)
        for seconds, packet in timed_packets(container, stream, from_seconds, on_packet):
            end = max(end, seconds + float((packet.duration or 0) * (stream.time_base or 0)))
    return end
