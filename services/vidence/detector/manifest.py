"""Describes a model folder: image.onnx, text.onnx, tokenizer.json and this manifest."""

import dataclasses
import json
from pathlib import Path
from typing import Self


@dataclasses.dataclass(frozen=True)
class Manifest:
    model: str
    image_size: int
    text_tokens: int
    padding_token: int
    # Multiplies cosines before the softmax over concepts.
    logit_scale: float

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "manifest.json").read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(json.dumps(dataclasses.asdict(self), indent=2))
