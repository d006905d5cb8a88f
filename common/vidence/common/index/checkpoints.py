"""Views on disk, so that a shard starts without reading any record.

Several processes may share one folder. Each holds the lock only while it reads or writes.
"""

import json
import logging
from pathlib import Path

import numpy as np
from filelock import FileLock

from vidence.common.arrays import dump_arrays, map_arrays
from vidence.common.atomic import atomic_file
from vidence.common.errors import Damaged
from vidence.common.index.segment import Segment
from vidence.common.index.view import View

log = logging.getLogger(__name__)


class Checkpoints:
    def __init__(self, folder: Path, layout: str) -> None:
        """`layout` names the columns and the shard. A checkpoint of another layout is ignored."""
        self._folder = folder
        self._layout = layout
        self._manifest = folder / "manifest.json"
        self._lock = FileLock(folder / "lock")

    def load(self) -> View:
        with self._lock:
            return self._read()

    def _read(self) -> View:
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if manifest["layout"] != self._layout:
                return View()
            return View(
                manifest["library_id"], manifest["cursor"], tuple(map(self._open, manifest["segments"]))
            )
        except (OSError, ValueError, KeyError, Damaged) as error:
            if self._manifest.exists():
                log.warning("the index in %s is damaged and will be rebuilt: %s", self._folder, error)
            return View()

    def _open(self, name: str) -> Segment:
        arrays = map_arrays(self._folder / f"{name}.segment")
        return Segment(arrays, np.ones(len(arrays["keys"]), bool), name)

    def save(self, view: View) -> View:
        """Return the same view or a later one, mapped from disk. Deleted videos are erased from it."""
        with self._lock:
            saved = self._read()
            if saved.library_id == view.library_id and saved.cursor >= view.cursor:
                return saved
            names = []
            for segment in view.segments:
                whole = segment if segment.live.all() else Segment.merged([segment])
                path = self._folder / f"{whole.name}.segment"
                if not path.exists():
                    with atomic_file(path) as file:
                        file.write(dump_arrays(whole.arrays))
                names.append(whole.name)
            manifest = {"layout": self._layout, "library_id": view.library_id, "cursor": view.cursor}
            with atomic_file(self._manifest) as file:
                file.write(json.dumps(manifest | {"segments": names}).encode())
            # Other processes keep their memory maps of these.
            for path in self._folder.iterdir():
                if path.suffix in {".segment", ".partial"} and path.stem not in names:
                    path.unlink()
            return self._read()

    def discard(self) -> None:
        with self._lock:
            self._manifest.unlink(missing_ok=True)
