"""Finds voices, and writes down what they say with the time of each word."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tokenizers
from numpy.lib.stride_tricks import sliding_window_view

from vidence.common.storage.arrays import Array
from vidence.common.tracks.voices import FRAME_SAMPLES, RATE, WINDOW_SECONDS
from vidence.detector.sessions import open_session
from vidence.detector.spectrogram import MelSpectrogram
from vidence.detector.whisper import HEAD_WIDTH, HEADS, LAYERS
from vidence.internal.v1.detector_pb2 import Word

_SPECTROGRAM = MelSpectrogram(RATE, 400, 160, 80, 0, 8_000, "slaney")
_SAMPLES_PER_STATE = 320
_VOICE_CONTEXT_SAMPLES = 64
_MAX_TOKENS = 440
# Nobody says more tokens than this in a second, even in a script that takes several for a letter.
_TOKENS_PER_SECOND = 20
# Words that the model is this unsure of are invented. The second holds if it doubts that anyone speaks.
_LEAST_LOG_PROBABILITY, _LEAST_IF_DOUBTED = -1.4, -0.9
# A phrase that comes this many times in a row, and in so many tokens, is the decoder going round in a loop.
_LOOP_REPEATS, _LOOP_TOKENS = 3, 12
# If the words end this long before the voice does, the rest is heard again by itself.
_UNHEARD_SECONDS, _MAX_PASSES = 4, 3


@dataclass
class _Decoding:
    tokens: list[int] = field(default_factory=list)
    log_probabilities: list[float] = field(default_factory=list)
    listening: list[Array] = field(default_factory=list)  # for each token, (heads, 1, states)
    no_speech: float = 0


class Whisper:
    def __init__(self, folder: Path) -> None:
        self._voice, self._encoder, self._decoder = (
            open_session(folder / f"{name}.onnx", threads=1) for name in ("voice", "encoder", "decoder")
        )
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._config = json.loads((folder / "generation_config.json").read_bytes())
        self._languages = np.array(list(self._config["lang_to_id"].values()))
        self._end = self._config["eos_token_id"]
        self._suppressed = np.array([it for it in self._config["suppress_tokens"] if it < self._end])

    def find_voice(self, samples: Array) -> Array:
        """The probability of a voice in each frame of (samples,) int16."""
        padded = np.pad(samples / np.float32(32768), (_VOICE_CONTEXT_SAMPLES, -len(samples) % FRAME_SAMPLES))
        frames = sliding_window_view(padded, _VOICE_CONTEXT_SAMPLES + FRAME_SAMPLES)[::FRAME_SAMPLES]
        state = np.zeros((1, 1, 128), np.float32)
        probabilities: Array = self._voice.run(None, {"input": frames.copy(), "h": state, "c": state})[0]
        return probabilities

    def transcribe(self, samples: Array) -> list[Word]:
        """At most a window of (samples,) int16."""
        words: list[Word] = []
        for _ in range(_MAX_PASSES):
            offset = words[-1].end_seconds if words else 0
            rest = samples[round(offset * RATE) :]
            if words and len(rest) < _UNHEARD_SECONDS * RATE:
                break
            if not (more := list(self._words(self._decode(rest), len(rest), offset))):
                break
            words += more
        return words

    def _decode(self, samples: Array) -> _Decoding:
        decibels = _SPECTROGRAM.decibels(np.pad(samples, (0, WINDOW_SECONDS * RATE - len(samples))))[:-1]
        spectrogram = np.maximum(decibels, decibels.max() - 80).T[None] / 40 + 1
        heard = self._encoder.run(None, {"spectrogram": np.ascontiguousarray(spectrogram)})
        feed = dict(zip((it.name for it in self._encoder.get_outputs()), heard, strict=True))
        pasts = [f"past_{name}{layer}" for layer in range(LAYERS) for name in "kv"]
        feed |= dict.fromkeys(pasts, np.zeros((HEADS, 0, HEAD_WIDTH), np.float32))

        def step(token: int) -> tuple[Array, Array]:
            feed.update(token=np.array([token]), position=np.array([feed[pasts[0]].shape[1]]))
            logits, listening, *presents = self._decoder.run(None, feed)
            feed.update(zip(pasts, presents, strict=True))
            return logits[0], listening

        logits, _ = step(self._config["decoder_start_token_id"])
        token = self._config["no_timestamps_token_id"]
        decoding = _Decoding(no_speech=float(np.exp(logits[token - 1] - _log_sum_exp(logits))))
        step(self._languages[logits[self._languages].argmax()])
        step(self._config["task_to_id"]["transcribe"])
        while len(decoding.tokens) < min(_MAX_TOKENS, _TOKENS_PER_SECOND * (1 + len(samples) / RATE)):
            logits, listening = step(token)
            logits = logits[: self._end + 1]
            logits[self._suppressed] = -np.inf
            token = int(logits.argmax())
            decoding.listening.append(listening)
            decoding.log_probabilities.append(float(logits[token] - _log_sum_exp(logits)))
            if token == self._end:
                break
            decoding.tokens.append(token)
            if repeated := _loop_length(decoding.tokens):
                del decoding.tokens[-repeated:], decoding.log_probabilities[-repeated:]
                break
        return decoding

    def _words(self, decoding: _Decoding, samples: int, offset_seconds: float) -> Iterator[Word]:
        tokens, least = (
            decoding.tokens,
            _LEAST_IF_DOUBTED if decoding.no_speech > 0.5 else _LEAST_LOG_PROBABILITY,
        )
        if not tokens or np.mean(decoding.log_probabilities) < least:
            return
        listening = np.stack(decoding.listening[: len(tokens)])[:, :, 0, : 1 + samples // _SAMPLES_PER_STATE]
        seconds = offset_seconds + _aligned(listening.mean(axis=1)) * _SAMPLES_PER_STATE / RATE
        first = 0
        for last in range(len(tokens)):
            # One letter may take several tokens.
            if not (text := self._tokenizer.decode(tokens[first : last + 1])).endswith("\ufffd"):
                end = min([*seconds[last + 1 : last + 2], seconds[last] + 0.4])
                yield Word(text=text, start_seconds=seconds[first], end_seconds=end)
                first = last + 1


def _log_sum_exp(logits: Array) -> float:
    return float(logits.max() + np.log(np.exp(logits - logits.max()).sum()))


def _loop_length(tokens: list[int]) -> int:
    """How many of the last tokens only repeat a phrase, or zero."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        length = max(_LOOP_TOKENS, _LOOP_REPEATS * period)
        if len(tokens) >= length and tokens[-length:-period] == tokens[period - length :]:
            return length - period
    return 0


def _aligned(attention: Array) -> Array:
    """For (tokens, states) attention, the state of each token: never going back, and with most in all."""
    totals = np.log(attention + 1e-3)
    for token in range(1, len(totals)):
        totals[token] += np.maximum.accumulate(totals[token - 1])
    states = [totals.shape[1] - 1]
    for row in totals[::-1]:
        states.append(int(row[: states[-1] + 1].argmax()))
    return np.array(states[:0:-1])
