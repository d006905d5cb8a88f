"""The image-text model, built on first use and kept in the user's cache for all libraries."""

import logging
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from vidence.common.errors import NotReady
from vidence.common.settings import Settings
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array
from vidence.detector import regions, siglip
from vidence.detector.classifier import Labels
from vidence.detector.manifest import Manifest
from vidence.detector.model_cache import built
from vidence.detector.sessions import cuda_is_installed, exact_weight_bits, open_session
from vidence.detector.tokens import Tokens
from vidence.detector.towers import run_image, run_text

# More threads than this do not make one 64-token text any quicker.
_MAX_TEXT_THREADS = 4
_CROWDED_SECONDS = 0.5

log = logging.getLogger(__name__)


class Model:
    """Each tower is loaded when it is first needed: a search needs only one, and indexing the other."""

    def __init__(self, folder: Path, *, threads: int, cuda: bool = False, name: str = "") -> None:
        self.manifest = Manifest.load(folder)
        self.name = name or self.manifest.model
        self.labels = None if (folder / "text.onnx").exists() else Labels(folder / "labels.txt")
        self.folder = folder
        self.cuda = cuda
        self._lone_text_threads = 1 if cuda else min(threads, _MAX_TEXT_THREADS)
        self._sessions: dict[tuple[str, int], Any] = {}
        self._text_running = threading.Lock()
        self._crowded_until = 0.0
        self._tokens: Tokens | None = None
        self._loading = threading.Lock()

    def session(self, tower: str) -> Any:
        """Inputs run side by side on one thread each, which wastes least. Only a lone text is shared out."""
        lone_text = tower == "text" and time.monotonic() > self._crowded_until
        threads = self._lone_text_threads if lone_text else 1
        with self._loading:
            if (tower, threads) not in self._sessions:
                path = self.folder / f"{tower}.onnx"
                if tower == "regions" and not path.exists():
                    regions.write_graph(self.folder)
                self._sessions[tower, threads] = open_session(path, threads=threads, cuda=self.cuda)
            return self._sessions[tower, threads]

    def embed_images(self, pixels: Array) -> Array:
        """(frames, size, size, 3) uint8 to (frames, D)."""
        # Int8 takes one range over a whole batch, and a frame's embedding must not depend on its neighbours.
        # A user's graph may take only one frame at a time.
        batches = [pixels] if self.cuda and self.name == self.manifest.model else pixels[:, None]
        outputs = np.concatenate(
            [run_image(self.session("image"), self.manifest, batch) for batch in batches]
        )
        return self.labels.embed_outputs(outputs) if self.labels else unit(outputs)

    def embed_regions(self, pixels: Array) -> Array:
        """(size, size, 3) uint8 to (21, D), the whole frame first."""
        if self.name != self.manifest.model:
            raise NotReady("Only the default model can embed regions: unset VIDENCE_REGIONS.")
        embeddings: Array = self.session("regions").run(None, {"pixels": pixels[None]})[0]
        return embeddings

    def embed_text(self, text: str) -> Array:
        """(D,)"""
        if self.labels:
            return self.labels.embed_text(text)
        self._tokens = self._tokens or Tokens(self.folder, self.manifest)
        tokens, count = self._tokens.of(text), self._tokens.count(text)
        if not (alone := self._text_running.acquire(blocking=False)):
            self._crowded_until = time.monotonic() + _CROWDED_SECONDS
        try:
            return unit(run_text(self.session("text"), self.manifest, tokens, count))
        finally:
            if alone:
                self._text_running.release()


def load_model(settings: Settings, source: siglip.Checkpoint | Path = siglip.DEFAULT) -> Model:
    """A built-in model, or a user's from a folder that bears its name."""

    def load(weight_bits: int, *, cuda: bool) -> Model:
        if isinstance(source, Path):
            return Model(source, threads=settings.workers, cuda=cuda, name=source.name)
        return Model(
            built_folder(settings.model_cache, weight_bits, source), threads=settings.workers, cuda=cuda
        )

    if settings.device == "cuda" or (settings.device == "auto" and cuda_is_installed()):
        model = load(32, cuda=True)
        try:
            model.session("image" if model.labels else "text")
            return model
        except NotReady:
            if settings.device == "cuda":
                raise
            log.warning("the CUDA provider is installed but does not start, so the CPU is used")
    return load(exact_weight_bits(), cuda=False)


def likeliest_checkpoint(cache: Path) -> siglip.Checkpoint:
    """The one to load ahead of time. A machine with only the earlier model serves a library that has it."""
    cached = (it for it in siglip.CHECKPOINTS.values() if any(cache.glob(f"siglip-{it.revision[:12]}-*")))
    return next(cached, siglip.DEFAULT)


def folder_name(checkpoint: siglip.Checkpoint, weight_bits: int) -> str:
    return f"siglip-{checkpoint.revision[:12]}-{weight_bits}bit-v{siglip.GRAPH_VERSION}"


def built_folder(cache: Path, weight_bits: int, checkpoint: siglip.Checkpoint = siglip.DEFAULT) -> Path:
    def build(folder: Path) -> None:
        from vidence.detector.siglip.build import build  # slow to import, and needed only once

        build(checkpoint, folder, weight_bits)

    return built(cache / folder_name(checkpoint, weight_bits), "the model", checkpoint.gigabytes, build)
