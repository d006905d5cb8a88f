"""The models of the speech, text and sound tracks. Each is built and loaded when it is first needed."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from vidence.common.errors import NotReady, Unavailable
from vidence.detector import clap, whisper
from vidence.detector.model_cache import built

if TYPE_CHECKING:  # all three are slow to import
    from vidence.detector.clap.model import Clap
    from vidence.detector.ocr import Reader
    from vidence.detector.whisper.model import Whisper

Model = TypeVar("Model")

_RETRY_SECONDS = 30


def speech_folder(cache: Path) -> Path:
    def build(folder: Path) -> None:
        from vidence.detector.whisper.build import build

        build(folder)

    return built(cache / whisper.FOLDER, "the speech model", whisper.GIGABYTES, build)


def sound_folder(cache: Path) -> Path:
    def build(folder: Path) -> None:
        from vidence.detector.clap.build import build

        build(folder)

    return built(cache / clap.FOLDER, "the sound model", clap.GIGABYTES, build)


class _OnFirstUse(Generic[Model]):
    """Each model has its own lock, so that a search never waits for a download that it does not need."""

    def __init__(self, load: Callable[[], Model]) -> None:
        self._load, self._loading = load, threading.Lock()
        self._model: Model | None = None
        self._failure, self._retry_at = "", 0.0

    def __call__(self) -> Model:
        """With no network, the track fails at once for video after video, and holds up nothing else."""
        with self._loading:
            if self._model is None and time.monotonic() >= self._retry_at:
                try:
                    self._model = self._load()
                except (Unavailable, OSError) as error:
                    self._failure, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
            if self._model is None:
                raise NotReady(self._failure)
            return self._model


class TrackModels:
    def __init__(self, cache: Path) -> None:
        def speech() -> "Whisper":
            from vidence.detector.whisper.model import Whisper

            return Whisper(speech_folder(cache))

        def text() -> "Reader":
            from vidence.detector.ocr import Reader

            return Reader()

        def sound() -> "Clap":
            from vidence.detector.clap.model import Clap

            return Clap(sound_folder(cache))

        self.speech, self.text, self.sound = _OnFirstUse(speech), _OnFirstUse(text), _OnFirstUse(sound)
