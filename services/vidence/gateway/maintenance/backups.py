"""A backup is a zip file of catalog.sqlite and blobs/, whatever stores the library uses."""

import io
import shutil
import tempfile
import time
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from vidence.common.errors import Conflict, Damaged, InvalidInput, TimedOut
from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import MissingBlob
from vidence.gateway.catalog import copies, garbage
from vidence.gateway.catalog.database import Catalog, Connection
from vidence.gateway.context import Library

_CATALOG, _BLOBS = "catalog.sqlite", "blobs/"
_CHUNK_BYTES = 2**20
_LEASE_SECONDS = 600


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, data: Any) -> int:
        self.data += data
        return len(data)

    def take(self) -> bytes:
        data, self.data = bytes(self.data), bytearray()
        return data


def back_up(library: Library, scratch_folder: str | None = None) -> Iterator[bytes]:
    sink = _Sink()
    with (
        _scratch(scratch_folder) as folder,
        _leasing_blobs(library) as renew,
        zipfile.ZipFile(sink, "w") as archive,
    ):
        with (
            closing(_catalog_in(folder)) as copy,
            library.catalog.snapshot() as source,
            copy.writing() as target,
        ):
            copies.copy(source, target)
            needed = garbage.needed_folders(target)
        for name, path in _members(library, folder, needed):
            with path.open("rb") as file, archive.open(name, "w", force_zip64=True) as member:
                while chunk := file.read(_CHUNK_BYTES):
                    member.write(chunk)
                    renew()
                    if len(sink.data) >= _CHUNK_BYTES:
                        yield sink.take()
        renew()
    rest = sink.take()
    yield from (rest[start : start + _CHUNK_BYTES] for start in range(0, len(rest), _CHUNK_BYTES))


def _members(library: Library, folder: Path, needed: set[str]) -> Iterator[tuple[str, Path]]:
    yield _CATALOG, folder / _CATALOG
    blobs = library.runtime.blobs
    for key in blobs.keys(""):
        # Renditions are made again on demand, and may be as large as the videos themselves.
        if blob_keys.folder_of(key) in needed and not blob_keys.is_rendition(key):
            with suppress(MissingBlob), blobs.local_file(key) as path:
                yield _BLOBS + key, path


def restore(library: Library, path: Path, *, replace: bool) -> int:
    """Restore a backup, and return its number of videos. Nothing changes until all of it is checked."""
    with library.catalog.reading() as connection:
        _check_may_replace(connection, replace)
    with _opened(path) as archive, _scratch() as folder, _leasing_blobs(library) as renew:
        archive.extract(_CATALOG, folder)
        # Opening it brings an older catalog up to date, and refuses a newer one.
        with closing(_catalog_in(folder)) as saved, saved.snapshot() as source:
            for name in archive.namelist():
                if name.startswith(_BLOBS) and not name.endswith("/"):
                    key = name.removeprefix(_BLOBS)
                    with archive.open(name) as member, library.runtime.blobs.writer(key) as blob:
                        shutil.copyfileobj(member, blob)
                    renew()
            with library.catalog.writing() as connection:
                _check_may_replace(connection, replace)
                return copies.restore(source, connection)


def _check_may_replace(connection: Connection, replace: bool) -> None:
    if not (replace or copies.is_empty(connection)):
        raise Conflict("The library is not empty: restore into a new one, or add --replace to overwrite it.")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            damaged = archive.testzip()
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError):
            raise InvalidInput(f"{path} is not a Vidence backup, or has been cut short.") from None
        except OSError as error:
            raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
        names = archive.namelist()
        if _CATALOG not in names or any({"", ".."} & set(name.rstrip("/").split("/")) for name in names):
            raise InvalidInput(f"{path} is not a Vidence backup.")
        if damaged:
            raise Damaged(f"The backup is damaged at {damaged}, so nothing was restored.")
        yield archive


@contextmanager
def _leasing_blobs(library: Library) -> Iterator[Callable[[], None]]:
    """No blob is erased while the function that this gives keeps being called. A crash ends the lease."""
    lease_id, renewed_at = uuid.uuid4().hex, time.time()

    def lease(until: float, *, is_new: bool = False) -> bool:
        with library.catalog.writing() as connection:
            return garbage.lease(connection, lease_id, until, is_new=is_new)

    def renew() -> None:
        nonlocal renewed_at
        if time.time() - renewed_at > _LEASE_SECONDS / 20:
            renewed_at = time.time()
            if not lease(renewed_at + _LEASE_SECONDS):
                raise TimedOut("The copying stood still until some of its files were erased: start again.")

    lease(renewed_at + _LEASE_SECONDS, is_new=True)
    try:
        yield renew
    finally:
        lease(0)


@contextmanager
def _scratch(parent: str | None = None) -> Iterator[Path]:
    """Give a scratch folder outside the library's, whose disk may be the very reason for the backup."""
    with tempfile.TemporaryDirectory(prefix="vidence-", dir=parent or None) as folder:
        yield Path(folder)


def _catalog_in(folder: Path) -> Catalog:
    return Catalog(folder, None, on_change=lambda: None)
