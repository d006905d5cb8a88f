"""Turns words and examples into probes: linear functions from a key frame to the log-odds of the event.

A calibration belongs to a model, and never depends on the library's videos or on its own concepts.
bench/calibration.py fits those in the folder calibrations.
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dot, unit
from vidence.common.storage.arrays import Array, ArraySet

CALIBRATIONS = Path(__file__).with_name("calibrations")

# The log-odds of what the user has said yes to, and negated of what they have said no to.
CERTAIN = 1_000.0
_CONCEPTS_PER_EXAMPLE = 10
_UNNAMEABLE_SHARE = 0.4
# By their rank in nearness to the words: those that are kinds of the same thing, and its look-alikes.
_KINDRED, _RIVALS = slice(1, 5), slice(30, 200)


def probability(log_odds: Array | float) -> Array:
    chance: Array = 0.5 + 0.5 * np.tanh(np.asarray(log_odds) / 2)
    return chance


@dataclass(frozen=True)
class Features:
    """A frame's products with each direction, and then the constants, are what a calibration weighs."""

    directions: Array  # (k, D)
    constants: Array

    def probe(self, weights: Array) -> Array:
        """(D + 1,) the direction, and then the bias."""
        of_directions, of_constants = np.split(weights, [len(self.directions)])
        return np.append(of_directions @ self.directions, of_constants @ self.constants)


@dataclass(frozen=True)
class Calibration(ArraySet):
    # (k, D) float16, the concepts' principal components. The rest of a text is mostly its language.
    components: Array
    words: Array  # the weights of `word_features`
    examples: Array  # those of `example_features`

    @staticmethod
    def path_of(model: str) -> Path:
        return CALIBRATIONS / f"{model.replace('/', '--')}.safetensors"

    @classmethod
    def is_fitted(cls, model: str) -> bool:
        return cls.path_of(model).is_file()

    def word_features(self, embedding: Array, vocabulary: Vocabulary) -> Features:
        """The concepts under a broad word count for it, and those that are only somewhat like it against.

        The embedding itself gives the prior: people are in most videos, though the model seldom names them.
        """
        words, mean = unit(embedding), vocabulary.reference.mean
        nearness = dot(vocabulary.reference.centred, unit(words - mean)[None])[:, 0]
        order = np.argsort(-nearness, kind="stable")[: _RIVALS.stop]
        near, closest = vocabulary.reference.embeddings[order].astype(np.float32), nearness[order[0]]
        directions = [
            words,
            mean,
            dot(self.components, (words - mean)[None])[:, 0] @ self._wide_components,
            (near[0] - mean) * closest**3,
            *(near[it].sum(axis=0) / max(1, len(near[it])) for it in (_KINDRED, _RIVALS)),
        ]
        constants = [1, closest, nearness[order[:10]].mean()]
        return Features(np.array(directions), np.concatenate([constants, unit(words - mean)]))

    def nameable(self, vectors: Array) -> Array:
        """(..., D) with less of what no concept could name, such as a camera's colours and grain."""
        if not len(self.components):
            return vectors
        inside = vectors @ self._wide_components.T @ self._wide_components
        mixed: Array = inside + _UNNAMEABLE_SHARE * (vectors - inside)
        return mixed

    @functools.cached_property
    def _wide_components(self) -> Array:
        return self.components.astype(np.float32)


def example_features(means: Array, vocabulary: Vocabulary) -> Features:
    """How (examples, D) look, and what their concepts say that they show, which carries to other scenery."""
    bank, mean = vocabulary.reference.embeddings, vocabulary.reference.mean
    nearest = np.argsort(-dot(bank, means), axis=0, kind="stable")[:_CONCEPTS_PER_EXAMPLE]
    concepts, counts = np.unique(nearest, return_counts=True)
    meaning = counts / counts.sum() @ bank[concepts] - mean
    directions = [unit(means.mean(axis=0, dtype=float)), unit(meaning), mean]
    return Features(np.array(directions), np.array([1, 1 / len(means)]))


@functools.lru_cache(2)
def calibration_of(vocabulary: Vocabulary) -> Calibration:
    if Calibration.is_fitted(vocabulary.model):
        return Calibration.from_bytes(Calibration.path_of(vocabulary.model).read_bytes())
    # Words are at even odds where an image-text model typically puts a match, or where a classifier gives
    # their label a sixth. Examples are at even odds at a cosine of 0.8.
    scale, bias = (10, -4) if vocabulary.is_classifier else (vocabulary.logit_scale, -8.5)
    words = np.pad([scale, -scale, 0, 0, 0, 0, bias], (0, 2 + vocabulary.embeddings.shape[1]))
    return Calibration(vocabulary.embeddings[:0], words, np.array([25, 0, 0, -20, 0]))
