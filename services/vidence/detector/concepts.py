"""The concept vocabulary, and its scores in a frame. Run as a module, it embeds the vocabulary."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidence.common.settings import load_settings
from vidence.common.storage.arrays import Array, dump_arrays, map_arrays
from vidence.common.storage.atomic import atomic_file
from vidence.detector import siglip
from vidence.detector.model import Model, built_folder

FOLDER = Path(__file__).parent / "vocabulary"


@dataclass(frozen=True)
class BuiltInConcepts:
    names: list[str]
    descriptions: list[str]

    def fingerprint(self, model_name: str) -> str:
        checkpoint = siglip.CHECKPOINTS.get(model_name)
        lines = "\n".join(map("\t".join, zip(self.names, self.descriptions, strict=True)))
        return hashlib.sha256(
            (lines + (checkpoint.fingerprint_salt if checkpoint else "")).encode()
        ).hexdigest()[:12]

    def embeddings_name(self, model: Model) -> str:
        return f"{model.name.replace('/', '--')}.{self.fingerprint(model.name)}.safetensors"


def built_in_concepts() -> BuiltInConcepts:
    lines = [line for path in sorted(FOLDER.glob("*.tsv")) for line in path.read_text("utf-8").splitlines()]
    return BuiltInConcepts(*map(list, zip(*(line.split("\t") for line in lines), strict=True)))


def concept_embeddings(model: Model, vocabulary: BuiltInConcepts) -> Array:
    """(C, D) float16. Making them takes minutes, so the package ships them, and others are cached."""
    shipped = FOLDER / vocabulary.embeddings_name(model)
    path = shipped if shipped.exists() else model.folder.parent / shipped.name
    if not path.exists():
        _embed(model, vocabulary, path)
    return map_arrays(path)["embeddings"]


def _embed(model: Model, vocabulary: BuiltInConcepts, path: Path) -> None:
    embeddings = np.array([model.embed_text(text) for text in vocabulary.descriptions], np.float16)
    with atomic_file(path) as file:
        file.write(dump_arrays({"embeddings": embeddings}))


def softmax(logits: Array) -> Array:
    """(frames, C) to (frames, C).

    One softmax over all concepts makes their scores comparable, as the multiple-concept detector of
    Can (2015), section 3.3.2, does.
    """
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    scores: Array = (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
    return scores


def _ship() -> None:
    settings, vocabulary = load_settings(), built_in_concepts()
    for outdated in FOLDER.glob("*.safetensors"):
        outdated.unlink()
    for checkpoint in siglip.CHECKPOINTS.values():
        model = Model(built_folder(settings.model_cache, 32, checkpoint), threads=settings.workers)
        _embed(model, vocabulary, FOLDER / vocabulary.embeddings_name(model))


if __name__ == "__main__":
    _ship()
