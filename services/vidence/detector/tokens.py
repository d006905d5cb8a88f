"""Text to the fixed number of tokens that the text tower takes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.storage.arrays import Array
from vidence.detector.manifest import Manifest


class Tokens:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._manifest = manifest
        self._encode: Callable[[str], list[int]]
        if (folder / "tokenizer.json").exists():
            from tokenizers import Tokenizer

            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            tokenizer.no_padding()
            self._encode, self._decode = lambda text: tokenizer.encode(text).ids, tokenizer.decode
        else:
            from sentencepiece import SentencePieceProcessor

            pieces = SentencePieceProcessor(str(folder / "tokenizer.model"), add_eos=True)
            # SigLIP 2 was trained on lower-case text.
            self._encode, self._decode = lambda text: pieces.encode(text.lower()), pieces.decode

    def count(self, text: str) -> int:
        return len(self._encode(text))

    def of(self, text: str) -> Array:
        """(text_tokens,) int64. A longer text is cut."""
        ids = self._encode(text)
        if not any(character.isalnum() for character in self._decode(ids)):
            raise InvalidInput(
                "The query has no words that the model can read: say what is seen, if need be in English."
            )
        length = self._manifest.text_tokens
        ids = [*ids[:-1][: length - 1], ids[-1]]  # the last token marks the end
        return np.array(ids + [self._manifest.padding_token] * (length - len(ids)), np.int64)
