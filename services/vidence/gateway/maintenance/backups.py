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

from sqlalchemy import Connection, exists, func, select, true

from vidence.common.errors import Conflict, Damaged, InvalidInput, TimedOut
from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import MissingBlob
from vidence.gateway.catalog import changes, copies, customers, garbage, jobs, schema
from vidence.gateway.catalog.database import Catalog
from vidence.gateway.context import Library

_CATALOG, _BLOBS = "catalog.sqlite", "blobs/"
_CHUNK_BYTES = 2**20
_HOLD_SECONDS = 600


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, data: Any) -> int:
        self.data += data
        return len(data)

    def take(self) -> bytes:
        data, self.data = bytes(self.data), bytearray()
        return data


def back_up(library: Library) -> Iterator[bytes]:
    sink = _Sink()
    with _scratch() as folder, _holding_blobs(library) as hold, zipfile.ZipFile(sink, "w") as archive:
        with (
            closing(_catalog_in(folder)) as copy,
            library.catalog.snapshot() as source,
            copy.writing() as target,
        ):
            copies.copy(source, target)
            needed = _needed_folders(target)
        for name, path in _members(library, folder, needed):
            with path.open("rb") as file, archive.open(name, "w", force_zip64=True) as member:
                while chunk := file.read(_CHUNK_BYTES):
                    member.write(chunk)
                    hold()
                    if len(sink.data) >= _CHUNK_BYTES:
                        yield sink.take()
        hold()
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


def _needed_folders(connection: Connection) -> set[str]:
    """Those of the blob store that the catalog refers to."""
    folders = set(map(blob_keys.records_of, connection.scalars(select(schema.videos.c.content_hash))))
    for column in (schema.videos.c.upload, schema.jobs.c.upload, schema.judgments.c.folder):
        folders.update(filter(None, connection.scalars(select(column))))
    folders.update(
        map(blob_keys.codebooks_of, filter(None, connection.scalars(select(schema.library.c.codebooks))))
    )
    return folders | garbage.recipe_folders(connection)


def restore(library: Library, path: Path, *, replace: bool) -> int:
    """Return the number of videos. Nothing is changed until the whole file has been checked."""
    with library.catalog.reading() as connection:
        _check_may_replace(connection, replace)
    with _opened(path) as archive, _scratch() as folder, _holding_blobs(library) as hold:
        archive.extract(_CATALOG, folder)
        # Opening it brings an older catalog up to date, and refuses a newer one.
        with closing(_catalog_in(folder)) as saved, saved.snapshot() as source:
            for name in archive.namelist():
                if name.startswith(_BLOBS) and not name.endswith("/"):
                    key = name.removeprefix(_BLOBS)
                    with archive.open(name) as member, library.runtime.blobs.writer(key) as blob:
                        shutil.copyfileobj(member, blob)
                    hold()
            with library.catalog.writing() as connection:
                _check_may_replace(connection, replace)
                released = connection.scalars(select(schema.garbage.c.folder))  # some are single layers
                before = set(map(blob_keys.folder_of, released)) | _needed_folders(connection)
                readers = connection.scalars(select(schema.readers.c.name)).all()
                customer_tags = customers.tag_names(connection)
                copies.copy(source, connection)
                customers.remember(connection, customer_tags)
                for reader in readers:  # a running gateway may have one that the backup's library had not
                    changes.start_reader(connection, reader)
                for left_behind in before - _needed_folders(connection):
                    content_hash = left_behind.split("/")[1] if left_behind.startswith("records/") else None
                    garbage.release(connection, left_behind, content_hash=content_hash)
                for table in (schema.jobs, schema.staged):
                    jobs.recall(connection, table, true())
                return connection.execute(select(func.count()).select_from(schema.videos)).scalar_one()


def _check_may_replace(connection: Connection, replace: bool) -> None:
    if not replace and any(
        connection.scalar(select(exists(it.select()))) for it in (schema.videos, schema.events)
    ):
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
def _holding_blobs(library: Library) -> Iterator[Callable[[], None]]:
    """No blob is erased while the function that this gives keeps being called. A crash ends the hold."""
    holds, hold_id, renewed_at = schema.holds, uuid.uuid4().hex, time.time()
    own = holds.c.hold_id == hold_id

    def hold() -> None:
        nonlocal renewed_at
        if time.time() - renewed_at > _HOLD_SECONDS / 20:
            renewed_at = time.time()
            with library.catalog.writing() as connection:
                renewal = holds.update().where(own).values(until=renewed_at + _HOLD_SECONDS)
                if not connection.execute(renewal).rowcount:
                    raise TimedOut(
                        "The copying stood still until some of its files were erased: start again."
                    )

    with library.catalog.writing() as connection:
        connection.execute(holds.insert(), {"hold_id": hold_id, "until": renewed_at + _HOLD_SECONDS})
    try:
        yield hold
    finally:
        with library.catalog.writing() as connection:
            connection.execute(holds.delete().where(own))


@contextmanager
def _scratch() -> Iterator[Path]:
    """Not in the library's folder, whose disk may be the very reason for the backup."""
    with tempfile.TemporaryDirectory(prefix="vidence-") as folder:
        yield Path(folder)


def _catalog_in(folder: Path) -> Catalog:
    return Catalog(folder, None, on_change=lambda: None)
