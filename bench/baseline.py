"""The same model in PyTorch float32: the reference for parity, and the baseline's search.

Run as a module, it is the baseline's one-shot search: python -m bench.baseline EMBEDDINGS.npz WORDS
"""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import av
import numpy as np
import torch
import transformers
from PIL import Image

from vidence.common.storage.arrays import Array
from vidence.detector.siglip import DEFAULT

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def frames(path: Path) -> Iterator[Array]:
    """(224, 224, 3) uint8, at 0.5 s and each second after."""
    due = 0.5
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for frame in container.decode(video=0):
            if frame.time >= due:
                due += 1
                yield np.asarray(frame.to_image().resize((224, 224), Image.Resampling.BICUBIC))


class ImageTower:
    def __init__(self) -> None:
        self.model = transformers.SiglipVisionModel.from_pretrained(
            DEFAULT.repository, revision=DEFAULT.revision
        )

    @torch.inference_mode()
    def embed(self, pixels: Array) -> Array:
        scaled = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        return torch.nn.functional.normalize(self.model(scaled).pooler_output).numpy()


class TextTower:
    def __init__(self) -> None:
        self._model = transformers.SiglipTextModel.from_pretrained(
            DEFAULT.repository, revision=DEFAULT.revision
        )
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            DEFAULT.repository, revision=DEFAULT.revision
        )

    @torch.inference_mode()
    def embed(self, text: str) -> Array:
        tokens = self._tokenizer(
            [text.lower()], padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        )
        return torch.nn.functional.normalize(self._model(tokens.input_ids).pooler_output)[0].numpy()


def load_embeddings(path: Path) -> dict[str, Array]:
    return {name: rows.astype(np.float32) for name, rows in np.load(path).items()}


def best_frame_scores(embeddings: Mapping[str, Array], query: Array) -> dict[str, float]:
    return {name: float((rows @ query).max()) for name, rows in embeddings.items()}


if __name__ == "__main__":
    scores = best_frame_scores(load_embeddings(Path(sys.argv[1])), TextTower().embed(sys.argv[2]))
    print(*sorted(scores, key=scores.__getitem__, reverse=True)[:10], sep="\n")
