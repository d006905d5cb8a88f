"""Streams what the speech, text and sound tracks are made from."""

from collections.abc import Callable, Iterator

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.tracks.lines import Lines
from vidence.common.tracks.records import KeyFrames
from vidence.decoder import sound
from vidence.decoder.container import open_video
from vidence.decoder.heartbeat import heartbeat
from vidence.decoder.pictures import Pictures
from vidence.decoder.playback import Playback
from vidence.decoder.source_files import check_unchanged, open_source
from vidence.internal.v1.decoder_pb2 import Decoded, DecodeRequest, DecodeResponse, LargeFrame
from vidence.internal.v1.media_pb2 import Facts

_FRAME_SIDE = 1280
_MESSAGE_SAMPLES = 2**18


def stream_material(request: DecodeRequest, send: Callable[[DecodeResponse], None]) -> None:
    wanted, source, beat, facts = request.material, request.source.file, heartbeat(send), Facts()

    def warn(sentence: str) -> None:
        if sentence not in facts.warning:
            facts.warning = f"{facts.warning} {sentence}".strip()

    with open_source(source) as file, open_video(file) as (container, stream):
        if wanted.subtitles:
            from vidence.decoder import subtitles  # slow to import

            sets = list(subtitles.from_files(source.path, warn))
            sets += subtitles.from_container(container, beat)
            responses = iter([DecodeResponse(subtitles=Lines.of([it]).to_bytes()) for it in sets])
        elif wanted.sound_rate:
            responses = _samples(container, wanted.sound_rate, beat, warn)
        else:
            responses = _frames(
                Playback(container, stream, 1, beat), stream, wanted.frames_every_seconds, facts
            )
        for response in responses:
            send(response)
        check_unchanged(file, source)
    send(DecodeResponse(decoded=Decoded(facts=facts)))


def _frames(
    playback: Playback, stream: VideoStream, every_seconds: float, facts: Facts
) -> Iterator[DecodeResponse]:
    playback.allow_gaps(every_seconds, at_end_seconds=0)
    pictures, last = None, -np.inf
    for shown in playback.frames():
        facts.duration_seconds = shown.end_seconds
        # The next frame would come too late.
        if shown.end_seconds - last > every_seconds:
            pictures, last = (
                pictures or Pictures(shown.frame, stream.sample_aspect_ratio),
                shown.start_seconds,
            )
            size = np.array([pictures.displayed_width, pictures.displayed_height])
            width, height = np.maximum(16, size * min(1, _FRAME_SIDE / size.max())).astype(int).tolist()
            pixels = KeyFrames(pictures.of(shown.frame, width, height)[None]).to_bytes()
            yield DecodeResponse(frame=LargeFrame(seconds=last, pixels=pixels))


def _samples(
    container: InputContainer, rate: int, beat: Callable[[], None], warn: Callable[[str], None]
) -> Iterator[DecodeResponse]:
    if not (stream := sound.best_sound(container)):
        if container.streams.audio:
            raise InvalidInput("The sound is in a codec that FFmpeg cannot decode.")
        return
    if (streams := len(container.streams.audio)) > 1:
        warn(f"It has {streams} sound streams, and only the main one is searched.")
    held, end = bytearray(), 0
    damaged = "Parts of the sound are damaged. What plays was indexed."
    packets = sound.timed_packets(container, stream, 0, beat)
    for position, piece in sound.resampled(packets, 0, ("s16", "mono", rate), lambda: warn(damaged)):
        if position > limits.VIDEO_SECONDS * rate:
            warn(damaged)
            break
        while end < position + piece.shape[1]:
            more = (
                np.zeros(min(position - end, _MESSAGE_SAMPLES), np.int16)
                if end < position
                else piece[0, end - position :]
            )
            held += more.tobytes()
            end += len(more)
            if len(held) >= 2 * _MESSAGE_SAMPLES:
                yield DecodeResponse(samples=bytes(held))
                held.clear()
    yield DecodeResponse(samples=bytes(held))
