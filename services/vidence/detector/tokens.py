"""Text to the fixed number of tokens that the text tower takes."""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from vidence.common.errors import InvalidInput
from vidence.common.storage.arrays import Array
from vidence.detector.manifest import Manifest


class Tokens:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._manifest = manifest

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text).ids)

    def of(self, text: str) -> Array:
        """(text_tokens,) int64. A longer text is cut."""
        ids = self._tokenizer.encode(text).ids
        if not any(character.isalnum() for character in self._tokenizer.decode(ids)):
            raise InvalidInput("The query has no words that the model can read: say in English what is seen.")
        length = self._manifest.text_tokens
        ids = [*ids[:-1][: length - 1], ids[-1]]  # the last token marks the end
        return np.array(ids + [self._manifest.padding_token] * (length - len(ids)), np.int64)
