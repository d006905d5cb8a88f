"""What is said: a video's subtitles, or else what Whisper hears where there is a voice."""

from collections.abc import Iterable, Iterator

import numpy as np

from vidence.common.runtime.context import Runtime
from vidence.common.storage.arrays import Array
from vidence.common.tracks import material, voices
from vidence.common.tracks.letters import starts_a_word, weight_of
from vidence.common.tracks.lines import Line, Lines, track_of_lines
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.decoder_pb2 import DecodeResponse, Material
from vidence.internal.v1.detector_pb2 import FindVoiceRequest, TranscribeRequest
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub

_PIECE_SAMPLES = 4096 * voices.FRAME_SAMPLES
# A line ends with its sentence or at a pause, and is never much longer than a subtitle.
_SENTENCE_ENDS, _PAUSE_SECONDS, _LINE_SECONDS, _LINE_LETTERS = tuple(".?!。？！"), 1.5, 7, 84  # noqa: RUF001


def _lines(runtime: Runtime, job: Job) -> Lines:
    detector = runtime.peers.replicas("detector", DetectorServiceStub)

    def with_voice(samples: Array) -> tuple[Array, Array]:
        if not samples.any():
            return samples, np.zeros(-(-len(samples) // voices.FRAME_SAMPLES))
        found = detector.call(lambda stub: stub.FindVoice, FindVoiceRequest(samples=samples.tobytes()))
        return samples, np.array(found.probabilities)

    def words_in(window: voices.Window) -> list[Line]:
        request, at = TranscribeRequest(samples=window.samples.tobytes()), window.video_seconds
        return [
            Line(at(it.start_seconds), at(it.start_seconds) + it.end_seconds - it.start_seconds, it.text)
            for it in detector.call(lambda stub: stub.Transcribe, request).words
        ]

    def transcribe(sound: Iterator[DecodeResponse]) -> Lines:
        windows = voices.voiced_windows(map(with_voice, material.in_pieces(sound, _PIECE_SAMPLES)))
        heard = material.side_by_side(words_in, windows, runtime.settings.workers)
        return Lines.of([in_lines(word for words in heard for word in words)])

    responses = material.decoded(runtime, job, Material(subtitles=True), list)
    subtitles = Lines.of(Lines.from_bytes(it.subtitles).first_set() for it in responses if it.subtitles)
    if subtitles.text.size:
        return subtitles
    return material.decoded(runtime, job, Material(sound_rate=voices.RATE), transcribe)


def in_lines(words: Iterable[Line]) -> Iterator[Line]:
    line = None
    for word in words:
        if line and starts_a_word(word.text) and _ends_before(line, word):
            yield line
            line = None
        line = Line(line.start_seconds, max(line[1], word[1]), line.text + word.text) if line else word
    if line:
        yield line


def _ends_before(line: Line, word: Line) -> bool:
    return (
        line.text.endswith(_SENTENCE_ENDS)
        or word.start_seconds - line.end_seconds > _PAUSE_SECONDS
        or word.end_seconds - line.start_seconds > _LINE_SECONDS
        or weight_of(line.text + word.text) > _LINE_LETTERS
    )


TRACK = track_of_lines("speech", _lines, spoken=True)
