"""The index that a shard builds beside its present one while the library is reindexed."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.view import View

_CHECKPOINT_SECONDS = 10


class Successor:
    def __init__(self, folder: Path, layout: str) -> None:
        self._folder = folder
        self._checkpoints = Checkpoints(folder, layout)
        self._view = View()
        self._saved_at, self._is_saved = time.monotonic(), True

    def view(self, library_id: str) -> View:
        """Return the next index, as far as this process or another has built it."""
        view = self._view
        if view.library_id != library_id and self._folder.exists():
            view = self._checkpoints.load()
        return view if view.library_id == library_id else View(library_id)

    def advance(self, library_id: str, pull: Callable[[View], View]) -> bool:
        """Apply one page of changes, and say whether there were any."""
        before = self.view(library_id)
        self._view = pull(before)
        self._is_saved &= self._view.cursor == before.cursor
        if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            self.save()
        return self._view.cursor > before.cursor

    def save(self) -> None:
        if not self._is_saved:
            self._view = self._checkpoints.save(self._view)
            self._saved_at, self._is_saved = time.monotonic(), True

    @property
    def exists(self) -> bool:
        return bool(self._view.library_id) or self._folder.exists()

    def discard(self) -> None:
        self._view, self._is_saved = View(), True
        shutil.rmtree(self._folder, ignore_errors=True)
