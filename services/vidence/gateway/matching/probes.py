"""An event as a probe: a linear function from a key frame to the log-odds that its video shows the event.

bench/calibration.py fits the weights in calibration.json.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dot, unit
from vidence.common.storage.arrays import Array, ArraySet
from vidence.gateway.matching.views import View

CALIBRATION = Path(__file__).with_name("calibration.json")

# The lengths that the fit saw. It is not trusted beyond them.
_WORDS = (2, 20)
# A run that only looks like its key frame is weaker evidence than the run in which that frame was seen.
_UNSEEN_RUN = 1.0
# It would be 1 if every search had just one answer, and 0 if answers were always the same share of a library.
_LIFT = 0.8
_LIFT_STEP = 0.25


@dataclass(frozen=True)
class Probes(ArraySet):
    """P of them, so that one product scores a video against all."""

    directions: Array  # (P, D) float16
    hubness: Array  # (P,)
    biases: Array  # (P,)

    @classmethod
    def joined(cls, parts: Sequence["Probes"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def mixed(self, weights: Sequence[float] | Array) -> "Probes":
        """One probe, whose log-odds are a weighted sum of theirs."""
        row = np.array([weights])
        return Probes((row @ self.directions).astype(np.float16), row @ self.hubness, row @ self.biases)

    def lifted(self, log_odds: float) -> "Probes":
        return Probes(self.directions, self.hubness, self.biases + log_odds)

    def of_frames(self, view: View) -> Array:
        """(N, P)"""
        log_odds: Array = dot(view.embeddings, self.directions) + np.outer(view.hubness, self.hubness)
        log_odds += self.biases
        return log_odds

    def of_runs(self, view: View) -> Array:
        """(R, P). A video's log-odds are those of its best run."""
        log_odds: Array = self.of_frames(view)[view.run_microshots] - _UNSEEN_RUN * ~view.runs_seen[:, None]
        return log_odds


def probability(log_odds: Array | float) -> Array:
    chance: Array = 0.5 + 0.5 * np.tanh(np.asarray(log_odds) / 2)
    return chance


def _features(vocabulary: Vocabulary, directions: list[Array], constants: list[float]) -> Probes:
    """One probe a feature: the cosines to these directions and the mean concept, hubness, constants."""
    rows = np.array([*directions, vocabulary.mean, *[0 * vocabulary.mean] * (1 + len(constants))])
    hubness = np.arange(len(rows)) == len(directions) + 1
    return Probes(rows.astype(np.float16), 1.0 * hubness, np.array([0] * (len(directions) + 2) + constants))


def word_features(parts: Sequence[tuple[str, float]], embeddings: Array, vocabulary: Vocabulary) -> Probes:
    """From the text's weighted parts and their (parts, D) embeddings. Longer texts need a higher cosine."""
    weights = np.array([weight for _, weight in parts])
    lengths = np.log(np.clip([len(text.split()) for text, _ in parts], *_WORDS))
    return _features(vocabulary, [weights @ embeddings], [weights @ lengths, 1])


def example_features(examples: Sequence[View], vocabulary: Vocabulary) -> Probes:
    """How the examples look, and what their concepts say that they show, which carries to other scenery."""
    looks = [unit(np.sqrt(it.weights_seconds + 1e-6) @ it.embeddings) for it in examples]
    meanings = [
        vocabulary.embeddings[it.frame_concepts].mean(axis=(0, 1), dtype=np.float32) for it in examples
    ]
    directions = [unit(np.mean(looks, axis=0)), unit(np.mean(meanings, axis=0) - vocabulary.mean)]
    return _features(vocabulary, directions, [1 / len(examples), 1])


@dataclass(frozen=True)
class Calibration:
    """The weights of `word_features` and of `example_features`."""

    words: list[float]
    examples: list[float]
    microshots: int = 0  # in the library that they were fitted on

    @classmethod
    def of(cls, model: str, logit_scale: float) -> Self:
        fits = json.loads(CALIBRATION.read_bytes())
        if model in fits:
            return cls(**fits[model])
        # Words are at even odds where they are as near as the frame's top concepts, and examples at 0.8.
        return cls([logit_scale, 0, -logit_scale, 0, 0], [25, 0, 0, 0, 0, -20])

    def lift(self, microshots: int) -> float:
        """The log-odds that words gain in a small library, where one video is a larger share of all.

        It moves in steps, so that most new videos leave every probability as it was.
        """
        smaller = max(1, self.microshots / max(1, microshots))
        return _LIFT_STEP * round(_LIFT * math.log(smaller) / _LIFT_STEP)

    def save(self, model: str) -> None:
        fits = json.loads(CALIBRATION.read_bytes())
        fits[model] = vars(self)
        CALIBRATION.write_text(json.dumps(fits, indent=2) + "\n")
