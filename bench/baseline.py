"""What a user would build instead: one frame a second through the same model in PyTorch float32.

Run as a module, it is the baseline's one-shot search: python -m bench.baseline EMBEDDINGS.npz WORDS
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import av
import numpy as np
import torch
import transformers
from PIL import Image

from vidence.common.storage.arrays import Array
from vidence.detector.siglip import DEFAULT

_BATCH = 8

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
        self._model = transformers.SiglipVisionModel.from_pretrained(
            DEFAULT.repository, revision=DEFAULT.revision
        )

    @torch.inference_mode()
    def embed(self, pixels: Array) -> Array:
        scaled = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        return torch.nn.functional.normalize(self._model(scaled).pooler_output).numpy()

    def index(self, paths: Sequence[Path]) -> dict[str, Array]:
        """Frame embeddings by file name. Batches run across videos, so all but the last are full."""
        stream = ((path.name, frame) for path in paths for frame in frames(path))
        rows: dict[str, list[Array]] = {}
        while batch := list(islice(stream, _BATCH)):
            names, pixels = zip(*batch, strict=True)
            for name, embedding in zip(names, self.embed(np.stack(pixels)), strict=True):
                rows.setdefault(name, []).append(embedding)
        return {name: np.array(embeddings) for name, embeddings in rows.items()}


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
