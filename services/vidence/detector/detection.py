"""A model with one vocabulary: all that decides what a frame or a text becomes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.similarity import dot, unit
from vidence.common.storage.arrays import Array, ArraySet
from vidence.common.tracks.records import Detections, top_concepts
from vidence.detector.concepts import built_in_concepts, concept_embeddings, softmax
from vidence.detector.model import Model
from vidence.internal.v1.detector_pb2 import OwnConcept

# A trained concept ties with a frame's best other one at its SVM's boundary, and fades this fast below it.
_LOGITS_PER_MARGIN = 12


@dataclass(frozen=True)
class ConceptArrays(ArraySet):
    embeddings: Array  # (C, D) float16: where each concept lies among the embeddings of texts
    trained: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # (T,) their numbers
    weights: Array = field(default_factory=lambda: np.zeros(0, np.float32))  # (T, D)
    biases: Array = field(default_factory=lambda: np.zeros(0, np.float32))  # (T,)


@dataclass(frozen=True)
class Detection:
    model: Model
    fingerprint: str
    names: Sequence[str]
    arrays: ConceptArrays
    own: Sequence[OwnConcept] = ()

    @classmethod
    def built_in(cls, model: Model) -> Self:
        if model.labels:
            names = model.labels.names
            return cls(model, "", names, ConceptArrays(np.eye(len(names), dtype=np.float16)))
        vocabulary = built_in_concepts()
        return cls(
            model,
            vocabulary.fingerprint(model.name),
            vocabulary.names,
            ConceptArrays(concept_embeddings(model, vocabulary)),
        )

    def of(self, embeddings: Array) -> Detections:
        """From (frames, D) float16, or with regions (frames, 21, D)."""
        if embeddings.ndim == 3:
            best = np.stack([top_concepts(self.of(frame).concept_scores) for frame in embeddings])
            return replace(self.of(np.ascontiguousarray(embeddings[:, 0])), region_concepts=best)
        arrays, cosines = self.arrays, dot(self.arrays.embeddings, embeddings).T
        # A classifier's embedding holds the roots of its own probabilities.
        logits = (
            2 * np.log(np.maximum(cosines, 1e-6))
            if self.model.labels
            else self.model.manifest.logit_scale * cosines
        )
        if len(arrays.trained):
            margins = dot(arrays.weights.astype(np.float16), embeddings).T + arrays.biases
            best_other = np.delete(logits, arrays.trained, axis=1).max(axis=1, keepdims=True)
            logits[:, arrays.trained] = best_other + np.minimum(margins, _LOGITS_PER_MARGIN * margins)
        return Detections(embeddings, softmax(logits))

    def embed_text(self, text: str) -> Array:
        """(D,). The name of one of the library's own concepts means it, whatever the model thinks."""
        named, rest = [], text
        for number, pattern in self._own_names:
            rest, count = pattern.subn(" ", rest)
            named += [number] if count else []
        if not named:
            return self.model.embed_text(text)
        vector = self.arrays.embeddings[named].sum(axis=0, dtype=np.float32)
        if re.search(r"\w{4}", rest):
            with suppress(InvalidInput):
                vector += self.model.embed_text(rest)
        return unit(vector)

    @cached_property
    def _own_names(self) -> list[tuple[int, re.Pattern[str]]]:
        """Longest first, and only those whose name does not say it all."""
        special = {concept.name for concept in self.own if concept.description or concept.images}
        numbers = sorted(
            (n for n, name in enumerate(self.names) if name in special), key=lambda n: -len(self.names[n])
        )
        return [(n, re.compile(rf"(?<!\w){re.escape(self.names[n])}(?!\w)", re.IGNORECASE)) for n in numbers]
