"""Views on disk, so that a shard starts without reading any record.

Several processes may share one folder. Each holds the lock only while it reads or writes.
"""

import json
import logging
import mmap
import shutil
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from vidence.common.errors import Damaged
from vidence.common.index import erasure
from vidence.common.index.ivf import VERSION, IvfIndex
from vidence.common.index.segment import Segment, merged_file
from vidence.common.index.text_index import TextIndex
from vidence.common.index.view import View
from vidence.common.storage.arrays import map_arrays
from vidence.common.storage.atomic import atomic_file
from vidence.common.storage.checksums import verify_checksum, with_checksum

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, Damaged)
_IVF_IN_LAYOUT = f".{VERSION}:"
_LOAD_SECONDS = 2

log = logging.getLogger(__name__)


def layout_of(versions: Sequence[object], position: tuple[int, int], neighbour_columns: Sequence[str]) -> str:
    return f"{versions}{_IVF_IN_LAYOUT}{position}:{neighbour_columns}"


def _keys(view: View) -> set[int]:
    return {key for segment in view.segments for key in segment["keys"][segment.live].tolist()}


class Checkpoints:
    def __init__(self, folder: Path, layout: str) -> None:
        """`layout` names the columns and the shard. A checkpoint of another layout is ignored."""
        self._folder = folder
        self._layout = layout
        self._manifest = folder / "manifest.json"
        self._workshop = folder / "workshop"
        self.lock = FileLock(folder / "lock")

    def load(self) -> View:
        """Read without the lock if its holder hangs or the disk is full. That risks only a rebuild."""
        with suppress(OSError), self.lock.acquire(timeout=_LOAD_SECONDS):
            return self._read()
        return self._read()

    def _read(self) -> View:
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if manifest["layout"] != self._layout:
                return View()
            segments = tuple(self._open(**entry) for entry in manifest["segments"])
            return View(manifest["library_id"], manifest["cursor"], segments, manifest["compactions"])
        except _UNREADABLE as error:
            if self._manifest.exists():
                log.warning("the index in %s is damaged and will be rebuilt: %s", self._folder, error)
            return View()

    def _open(
        self, name: str, compacted_at: float = 0, cells: Sequence[str] = (), deleted: Sequence[int] = ()
    ) -> Segment:
        arrays = map_arrays(self._folder / f"{name}.segment")
        live = np.ones(len(arrays["keys"]), bool)
        live[list(deleted)] = False
        indexes = {column: IvfIndex(self._folder / f"{name}.{column}.cells") for column in cells}
        words = self._folder.glob(f"{name}.*.words") if compacted_at else ()
        text_indexes = {path.name.split(".")[1]: TextIndex(path) for path in words}
        return Segment(arrays, live, name, compacted_at, indexes, text_indexes)

    @contextmanager
    def workshop(self) -> Iterator[Path | None]:
        """Give an empty folder to compact in, or None while another process has it."""
        lock = FileLock(self._folder / "workshop-lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            yield None
            return
        try:
            shutil.rmtree(self._workshop, ignore_errors=True)
            yield self._workshop
        finally:
            shutil.rmtree(self._workshop, ignore_errors=True)
            lock.release()

    def save(self, view: View, compacted: Segment | None = None) -> View:
        """Return the same view or a later one, mapped from disk. `compacted` joins it from the workshop.

        Deleted videos are left out, except from compacted segments, where `erase_deleted` overwrites them.
        """
        with self.lock:
            saved = self._read()
            if saved.library_id == view.library_id and saved.cursor >= view.cursor:
                if compacted is None:
                    return saved
                view = saved
            elif saved.library_id == view.library_id and saved.compactions > view.compactions:
                for segment in saved.segments:
                    view = view.absorbing(segment, saved.compactions) if segment.compacted_at else view
            if compacted is not None:
                view = view.absorbing(compacted, view.compactions + 1)
                for path in list(self._workshop.iterdir()):
                    path.replace(self._folder / path.name)
            self._write(view)
            return self._read()

    def _write(self, view: View) -> None:
        entries = list(map(self._store, view.segments))
        manifest = {
            "layout": self._layout,
            "library_id": view.library_id,
            "cursor": view.cursor,
            "compactions": view.compactions,
            "segments": entries,
        }
        with atomic_file(self._manifest) as file:
            file.write(json.dumps(manifest).encode())
        # Other processes keep their memory maps of these.
        names = {entry["name"] for entry in entries}
        for path in self._folder.iterdir():
            if path.suffix in {".segment", ".cells", ".partial"} and path.name.split(".")[0] not in names:
                path.unlink()
        self._remove_text_indexes(but=names)

    def _remove_text_indexes(self, but: Collection[str] = ()) -> None:
        for path in self._folder.glob("*.words"):
            if path.name.split(".")[0] not in but:
                shutil.rmtree(path)

    def _store(self, segment: Segment) -> dict[str, Any]:
        """Write a segment if need be, and return the arguments with which `_open` gives it back."""
        if segment.compacted_at and (self._folder / f"{segment.name}.segment").exists():
            return {
                "name": segment.name,
                "compacted_at": segment.compacted_at,
                "cells": list(segment.ivf_indexes),
                "deleted": np.flatnonzero(~segment.live).tolist(),
            }
        name = segment.name if segment.live.all() else uuid.uuid4().hex
        if not (self._folder / f"{name}.segment").exists():
            with atomic_file(self._folder / f"{name}.segment") as file:
                file.writelines(with_checksum(merged_file([segment])))
        return {"name": name}

    def erase_deleted(self, view: View) -> None:
        """Erase deleted videos from the saved, compacted segments, if `view` says that there can be any.

        A process that is compacting has copies of its own, so this is left to it.
        """
        if self._workshop.exists() or any(len(erasure.unerased(it, view.segments)) for it in view.segments):
            with self.workshop() as workshop, self.lock:
                segments = self._read().segments if workshop else ()
                for segment in segments:
                    if len(videos := erasure.unerased(segment, segments)):
                        erasure.erase(self._folder, segment, videos)

    def discard(self) -> None:
        for path in [self._manifest, *self._folder.glob("*.segment"), *self._folder.glob("*.cells")]:
            path.unlink(missing_ok=True)
        self._remove_text_indexes()

    def discard_if_it_holds_more(self, view: View) -> None:
        """For a view that cannot be saved: a removed video must leave the disk all the same."""
        saved = self.load()
        is_later = saved.library_id == view.library_id and saved.cursor > view.cursor
        if not is_later and _keys(saved) - _keys(view):
            self.discard()

    def damage(self) -> str:
        """Read the whole checkpoint, of whatever layout, and say what is wrong with it, if anything."""
        with self.lock:
            try:
                manifest = json.loads(self._manifest.read_bytes())
                for segment in (self._open(**entry) for entry in manifest["segments"]):
                    path = self._folder / f"{segment.name}.segment"
                    with path.open("rb") as file:
                        verify_checksum(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path.name)
                    # An IVF index of another version cannot be read, and is about to be replaced.
                    for column in segment.ivf_indexes if _IVF_IN_LAYOUT in manifest["layout"] else ():
                        is_live = np.repeat(segment.live, np.diff(segment.offsets(column)))
                        if not segment.ivf_indexes[column].is_whole(is_live):
                            return f"{segment.name}.{column}.cells does not list its segment's rows."
            except _UNREADABLE as error:
                return str(error)
        return ""
