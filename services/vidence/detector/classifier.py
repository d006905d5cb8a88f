"""A plain image classifier in the place of an image-text model.

A frame's embedding is the square roots of its label probabilities, so that it has unit length, and each
label is one axis. Words can only name labels.
"""

import re
from pathlib import Path

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.similarity import unit
from vidence.common.sources import typed_files
from vidence.common.storage.arrays import Array

_FILLERS = frozenset("a an and at in is of on or the to with".split())
# For a label that the words name only in part, as "terrier" does "Yorkshire terrier".
_PARTIAL_MATCH = 0.3


class Labels:
    def __init__(self, path: Path) -> None:
        # "tabby, tabby cat" is one label with two names.
        self.lines = [" ".join(line.split()) for line in typed_files.read_text(path).strip().split("\n")]
        self._synonyms = [list(filter(None, map(_words, line.split(",")))) for line in self.lines]

    @property
    def names(self) -> list[str]:
        return [line.partition(",")[0] for line in self.lines]

    def embed_outputs(self, outputs: Array) -> Array:
        """(frames, labels) logits or probabilities to (frames, labels)."""
        if outputs.shape[1] != len(self.lines):
            raise InvalidInput(
                f"The model gives {outputs.shape[1]:,} scores, but labels.txt has {len(self.lines):,} lines."
            )
        if outputs.min() < 0 or outputs.max() > 1:
            outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return unit(np.sqrt(outputs))

    def embed_text(self, text: str) -> Array:
        words = _words(text)
        matches = np.array(
            [
                max(
                    (
                        1 if name <= words else _PARTIAL_MATCH * len(name & words) / len(name)
                        for name in names
                    ),
                    default=0,
                )
                for names in self._synonyms
            ],
            np.float32,
        )
        if not matches.any():
            raise InvalidInput(
                "The library's model is a classifier, and none of its labels has these words: "
                "'vidence concepts list --all' shows them."
            )
        return unit(matches)


def _words(text: str) -> frozenset[str]:
    return frozenset(
        word.removesuffix("s") for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS
    )
