"""Adds a library's own concepts to those of its model."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from vidence.common.errors import Damaged, NotReady
from vidence.common.similarity import dot, unit
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array
from vidence.common.storage.blobs import Blobs, MissingBlob
from vidence.detector import multiple_concept
from vidence.detector.detection import ConceptArrays, Detection
from vidence.internal.v1.detector_pb2 import OwnConcept, StoredVocabulary


def build(
    base: Detection, own: Sequence[OwnConcept], background: Array, embed_images: Callable[[OwnConcept], Array]
) -> StoredVocabulary:
    """Own concepts come last, except where they replace one, so that the others keep their numbers."""
    names, embeddings = list(base.names), list(base.arrays.embeddings)
    numbers = {name.casefold(): number for number, name in enumerate(names)}
    # A classifier cannot read a description. The concept is kept for a later model that can.
    usable = [concept for concept in own if concept.images or not base.model.labels]
    for concept in usable:
        number = numbers.setdefault(concept.name.casefold(), len(names))
        names[number : number + 1] = [concept.name]
        text = concept.description or concept.name
        embeddings[number : number + 1] = [embeddings[0] if concept.images else base.model.embed_text(text)]
    arrays = ConceptArrays(np.array(embeddings, np.float16))
    if trained := [concept for concept in usable if concept.images]:
        classes = list(map(embed_images, trained))
        weights, biases = multiple_concept.train(classes, background)
        rows = np.array([numbers[concept.name.casefold()] for concept in trained], np.int32)
        arrays.embeddings[rows] = [_as_text(base, *pair) for pair in zip(unit(weights), classes, strict=True)]
        arrays = ConceptArrays(arrays.embeddings, rows, weights, biases)
    return StoredVocabulary(model=base.model.name, names=names, arrays=arrays.to_bytes(), own=own)


def _as_text(base: Detection, direction: Array, positives: Array) -> Array:
    """A stand-in for a text, along the SVM's direction, as near to the images as their best concepts."""
    concepts = base.arrays.embeddings
    mean = concepts.mean(axis=0, dtype=np.float32)
    gain = dot(concepts, positives).max(axis=0).mean() - (positives @ mean).mean()
    embedding: Array = mean + direction * np.clip(gain / max((positives @ direction).mean(), 1e-3), 0.2, 1)
    return embedding


def save(blobs: Blobs, vocabulary: StoredVocabulary) -> str:
    """Return its fingerprint."""
    data = vocabulary.SerializeToString(deterministic=True)
    fingerprint = hashlib.sha256(data).hexdigest()[:12]
    blobs.put(f"{blob_keys.vocabulary(fingerprint)}/concepts", data)
    return fingerprint


def load(blobs: Blobs, fingerprint: str) -> StoredVocabulary:
    try:
        data = blobs.get(f"{blob_keys.vocabulary(fingerprint)}/concepts")
    except MissingBlob:
        raise NotReady(
            "The library was indexed with concepts that this Vidence does not have: run 'vidence reindex'."
        ) from None
    if not hashlib.sha256(data).hexdigest().startswith(fingerprint):
        raise Damaged("The library's vocabulary is damaged: restore a backup, or run 'vidence reindex'.")
    return StoredVocabulary.FromString(data)
