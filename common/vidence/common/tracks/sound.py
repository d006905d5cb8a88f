"""What is heard: CLAP's embedding of each window of the sound that is neither silent nor as before."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vidence.common.runtime.context import Runtime
from vidence.common.similarity import dot
from vidence.common.storage.arrays import Array, ArraySet
from vidence.common.tracks import material
from vidence.common.tracks.records import Layer, Record
from vidence.common.tracks.track import Columns, Question, Span, Track
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.decoder_pb2 import DecodeResponse, Material
from vidence.internal.v1.detector_pb2 import EmbedSoundRequest, EmbedSoundResponse
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub

RATE, WINDOW_SECONDS, _WIDTH = 48_000, 10, 512
# Softer than in training, so that a broad description does not lose so far to a narrow reference sound.
LOGIT_SCALE = 15
# A last piece that is shorter than this is heard with the end of the piece before it.
_SHORT_SECONDS = 5
_FRAME_SAMPLES = 2048
_BAND_STARTS = np.geomspace(2, 600, 13).astype(int)[:-1]
# Of full scale. A window whose loudest frame is under this is silent.
_SILENT_DECIBELS = -65
_STEADY_DECIBELS = 3
# A description that is as likely as all the reference sounds together has these log-odds: when it is asked
# for outright, and in a plain query, most of which are about sights.
_BIAS = {True: 2.5, False: -0.5}
# Below these a sound says nothing: for plain words, and for a kit, which describes its sounds as such.
_LEAST_PLAIN_LOG_ODDS, _LEAST_KIT_LOG_ODDS = -0.5, -2
# A sound shows only a part of what a sentence says, so each word of a plain query past these costs log-odds.
_WORDS_OF_A_SOUND, _COST_OF_A_WORD = 3, 0.7


@dataclass(frozen=True)
class Sounds(ArraySet):
    embeddings: Array  # (windows, D) float16, unit length
    reference_logits: Array  # (windows,) float32
    is_speech: Array  # (windows,) bool
    spans_seconds: Array  # (windows, 2) float32


def _extract(runtime: Runtime, job: Job, record: Record) -> Layer:
    detector = runtime.peers.replicas("detector", DetectorServiceStub)

    def embed(samples: Array) -> EmbedSoundResponse:
        return detector.call(lambda stub: stub.EmbedSound, EmbedSoundRequest(samples=samples.tobytes()))

    def read(sound: Iterator[DecodeResponse]) -> Layer:
        spans: list[list[float]] = []
        windows = new_windows(material.in_pieces(sound, WINDOW_SECONDS * RATE), spans)
        heard = list(material.side_by_side(embed, windows, runtime.settings.workers))
        return Sounds(
            np.frombuffer(b"".join(it.embedding for it in heard), np.float16).reshape(-1, _WIDTH),
            np.array([it.reference_logit for it in heard], np.float32),
            np.array([it.is_speech for it in heard], bool),
            np.array(spans, np.float32).reshape(-1, 2),
        ).arrays()

    return material.decoded(runtime, job, Material(sound_rate=RATE), read)


def new_windows(pieces: Iterable[Array], spans: list[list[float]]) -> Iterator[Array]:
    """Yield the windows that are worth a model, and list in `spans` the time that each stands for."""
    last_heard, before = None, np.zeros(0, np.int16)
    for number, piece in enumerate(pieces):
        start, end = number * WINDOW_SECONDS, number * WINDOW_SECONDS + len(piece) / RATE
        if len(piece) < RATE / 2 and number:
            break
        frames = piece[: len(piece) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(
            -1, _FRAME_SAMPLES
        ) / np.float32(32768)
        loudness = 10 * np.log10(frames.var(axis=1) + 1e-12)
        if loudness.max(initial=-np.inf) < _SILENT_DECIBELS:
            last_heard = None
        elif _is_steady(outline := _outline(frames), last_heard):
            spans[-1][1] = end
        else:
            last_heard = outline
            # Within its window, a moment is where the sound is within 30 dB of its loudest.
            loud = np.flatnonzero(loudness > loudness.max() - 30) * _FRAME_SAMPLES / RATE
            spans.append(
                [
                    start + loud[0] * (loud[0] > 1),
                    end if start + loud[-1] + 1 > end else start + loud[-1] + 0.5,
                ]
            )
            yield np.concatenate([before[len(before) - max(0, _SHORT_SECONDS * RATE - len(piece)) :], piece])
        before = piece


def _outline(frames: Array) -> Array:
    """(3, bands) the usual, the high and the highest level of each band, so that one bark changes it."""
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME_SAMPLES).astype(np.float32))) ** 2
    levels = 10 * np.log10(np.add.reduceat(power, _BAND_STARTS, axis=1) + 1e-4)
    return np.percentile(levels, [50, 90, 100], axis=0)


def _is_steady(outline: Array, last_heard: Array | None) -> bool:
    return last_heard is not None and bool(np.abs(outline - last_heard).max() < _STEADY_DECIBELS)


def _retrieve(question: Question, columns: Columns, videos: Array) -> Iterator[Span]:
    rows = columns.row_numbers("sound_embeddings", videos)
    if not question.outright:  # the model takes any words that name no sound for someone saying them
        rows = rows[columns["sound_is_speech"][rows] == 0]
    if not len(rows) or (wanted := question.sound_embedding()) is None:
        return
    cosines = dot(columns["sound_embeddings"][rows], wanted[None])[:, 0]
    log_odds = LOGIT_SCALE * cosines - columns["sound_reference_logits"][rows] + _BIAS[question.outright]
    if not question.outright:
        log_odds -= _COST_OF_A_WORD * max(0, len(question.words.split()) - _WORDS_OF_A_SOUND)
    kept = question.outright | (
        log_odds >= (_LEAST_PLAIN_LOG_ODDS if question.words else _LEAST_KIT_LOG_ODDS)
    )
    rows, spans = rows[kept], columns["sound_spans_seconds"][rows[kept]].T.tolist()
    yield from map(
        Span, columns.videos_of("sound_embeddings", rows).tolist(), *spans, log_odds[kept].tolist()
    )


TRACK = Track(
    name="sound",
    version=1,
    extract=_extract,
    columns={
        "sound_embeddings": np.zeros((0, _WIDTH), np.float16),
        "sound_reference_logits": np.zeros(0, np.float32),
        "sound_is_speech": np.zeros(0, np.uint8),
        "sound_spans_seconds": np.zeros((0, 2), np.float32),
    },
    rows={"ranker": lambda layer, _: {f"sound_{name}": array for name, array in layer.items()}},
    retriever=_retrieve,
    sound_column="sound_embeddings",
    automatic=True,
)
