"""The detector's concepts, as other services need them."""

import contextvars
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidence.common.runtime.peers import Replicas
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.tracks.records import TextEmbedding
from vidence.internal.v1.detector_pb2 import DescribeRequest, EmbedTextRequest
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub

_TEXTS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Vocabulary:
    embeddings: Array  # (C, D) float16
    logit_scale: float
    model: str = ""
    is_classifier: bool = False
    own: Sequence[int] = ()  # the numbers of the library's own concepts
    trained: Sequence[int] = ()  # those of them that were trained from images

    def __len__(self) -> int:
        return len(self.embeddings)

    @cached_property
    def mean(self) -> Array:
        mean: Array = self.embeddings.mean(axis=0, dtype=np.float32)
        return mean

    @cached_property
    def centred(self) -> Array:
        """(C, D) float16 of unit length, for comparing a text with concepts."""
        return unit(self.embeddings - self.mean).astype(np.float16)

    @cached_property
    def _built_in(self) -> "Vocabulary":
        return Vocabulary(np.delete(self.embeddings, list(self.own), axis=0), self.logit_scale)

    @property
    def reference(self) -> "Vocabulary":
        """The model's built-in concepts alone, so that a library's own move no probability."""
        return self._built_in if self.own else self


def fetch(detector: Replicas[DetectorServiceStub], fingerprint: str) -> Vocabulary:
    request = DescribeRequest(with_embeddings=True, vocabulary=fingerprint)
    described = detector.call(lambda stub: stub.Describe, request)
    images = {concept.name: concept.images for concept in described.own}
    own = [number for number, name in enumerate(described.concepts) if name in images]
    trained = [number for number in own if images[described.concepts[number]]]
    embeddings = view_arrays(described.concept_embeddings)["embeddings"]
    return Vocabulary(
        embeddings, described.logit_scale, described.model, described.is_classifier, own, trained
    )


def embed_texts(detector: Replicas[DetectorServiceStub], fingerprint: str, texts: Sequence[str]) -> Array:
    """(texts, D)"""

    def embed(text: str) -> Array:
        response = detector.call(
            lambda stub: stub.EmbedText, EmbedTextRequest(text=text, vocabulary=fingerprint)
        )
        return TextEmbedding.from_bytes(response.embedding).vector

    if len(texts) <= 1:
        return np.array([embed(text) for text in texts])
    with ThreadPoolExecutor(_TEXTS_AT_ONCE, "text") as pool:
        futures = [pool.submit(contextvars.copy_context().run, embed, text) for text in texts]
        return np.array([future.result() for future in futures])
