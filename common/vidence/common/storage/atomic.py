"""Files that appear whole or not at all."""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def flush_to_disk(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's own cache."""
    if full_flush := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # some file systems have only fsync
            fcntl.fcntl(descriptor, full_flush)
            return
    os.fsync(descriptor)  # noqa: TID251


@contextmanager
def atomic_file(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Write beside `path`, and rename on success. A durable file also survives a power cut."""
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                flush_to_disk(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if durable:
        for entry in [path, *new_folders]:
            descriptor = os.open(entry.parent, os.O_RDONLY)
            try:
                flush_to_disk(descriptor)
            finally:
                os.close(descriptor)
