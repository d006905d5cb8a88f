"""Embeds windows of sound, and descriptions of sounds."""

from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from vidence.common.lazy import lazy
from vidence.common.similarity import dot, unit
from vidence.common.storage.arrays import Array, map_arrays
from vidence.common.tracks.sound import LOGIT_SCALE, RATE, WINDOW_SECONDS
from vidence.detector.sessions import open_session
from vidence.internal.v1.detector_pb2 import EmbedSoundResponse

_MAX_TOKENS = 77
_FIRST_POSITION = 2
_KINDS_OF_SPEECH = 7  # which come first among the reference sounds


class Clap:
    """Each tower is loaded when it is first needed: a search needs only one, and indexing the other."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def embed_sound(self, samples: Array) -> EmbedSoundResponse:
        """At most a window of (samples,) int16."""
        repeated = np.tile(samples, WINDOW_SECONDS * RATE // len(samples))
        padded = np.pad(repeated, (0, WINDOW_SECONDS * RATE - len(repeated)))
        decibels = self._spectrogram.decibels(padded)
        embedding = unit(self._audio.run(None, {"spectrogram": decibels})[0]).astype(np.float16)
        logits = LOGIT_SCALE * dot(self._reference, embedding)[:, 0]
        return EmbedSoundResponse(
            embedding=embedding.tobytes(),
            reference_logit=np.logaddexp.reduce(logits),
            is_speech=bool(logits.argmax() < _KINDS_OF_SPEECH),
        )

    def embed_text(self, description: str) -> Array:
        """(D,) float16"""
        tokens = np.array([self._tokenizer.encode(f"the sound of {description}").ids])
        feed = {"tokens": tokens, "positions": _FIRST_POSITION + np.arange(tokens.size)[None]}
        return unit(self._text.run(None, feed)[0][0]).astype(np.float16)

    @lazy
    def _spectrogram(self) -> Any:
        from vidence.detector.spectrogram import MelSpectrogram  # slow to import, and a search needs none

        return MelSpectrogram(RATE, 1024, 480, 64, 50, 14_000, "htk")

    @lazy
    def _audio(self) -> Any:
        return open_session(self._folder / "audio.onnx", threads=1)

    @lazy
    def _text(self) -> Any:
        return open_session(self._folder / "text.onnx", threads=1)

    @lazy
    def _reference(self) -> Array:
        return map_arrays(self._folder / "reference.safetensors")["embeddings"]

    @lazy
    def _tokenizer(self) -> Any:
        tokenizer = tokenizers.Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.enable_truncation(_MAX_TOKENS)
        tokenizer.no_padding()
        return tokenizer
