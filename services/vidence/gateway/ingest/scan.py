"""Brings the catalog up to date with the files in and under some paths."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection

from vidence.common.errors import NotFound
from vidence.common.sources.settling import settled
from vidence.common.sources.walk import Stamp, is_gone, printable
from vidence.gateway.catalog import changes, files
from vidence.gateway.catalog.database import AnyRow, Catalog
from vidence.gateway.catalog.files import SeenFile
from vidence.gateway.catalog.lookup import read_videos
from vidence.gateway.ingest.sources import Sources
from vidence.v1.library_pb2 import RegisterFilesResponse

Item = TypeVar("Item")

_BATCH = 1_000
# New files are handed over this often, so that indexing starts while the rest are still being hashed.
_FLUSH_SECONDS = 0.25
_FLUSH_FILES = 250


@dataclass(frozen=True)
class Scan:
    catalog: Catalog
    sources: Sources
    tags: Mapping[str, str]
    quality: int
    watching: bool

    def run(self, before_adding: Callable[[], None]) -> Iterator[RegisterFilesResponse]:
        self._check_known(self.sources.absent)
        with self.catalog.reading() as connection:
            unseen = files.finished_under(
                connection, self.sources.paths, self.tags, self.quality, any_failure=self.watching
            )
        stale: dict[bytes, Stamp | None] = {}
        for batch in _batches(self.sources):
            unchanged, failed = 0, []
            for path, stamp in batch:
                size_bytes, modified_ns, failed_key = unseen.pop(path, (None, None, None))
                if stamp != (size_bytes, modified_ns):
                    stale[path] = stamp
                elif failed_key:
                    failed.append(failed_key)
                else:
                    unchanged += 1
            yield RegisterFilesResponse(unchanged=unchanged)
            if failed and not self.watching:
                yield self._failures(failed)
            if stale and not self.watching:
                before_adding()
                yield from self._add(stale)
                stale = {}
        whole = settled(stale) if stale else []
        for paths in _batches(whole):
            before_adding()
            yield from self._add({path: stale[path] for path in paths})
        self._check_known(self.sources.absent)
        missing, walk = self._close(unseen), self.sources.walk
        absent = [f"{printable(path)} is not there. Its videos are kept." for path in self.sources.absent]
        yield RegisterFilesResponse(
            passed_over=walk.passed_over, problems=[*absent, *walk.problems], missing=missing
        )

    def _check_known(self, absent: Iterable[bytes]) -> None:
        """A path that is not there is a slip of the hand, unless the library has videos from it."""
        with self.catalog.reading() as connection:
            for path in absent:
                if not files.any_under(connection, path):
                    raise NotFound(f"There is no file or folder {printable(path)}.")

    def _failures(self, keys: list[int]) -> RegisterFilesResponse:
        with self.catalog.reading() as connection:
            cursor = changes.head(connection)
            return RegisterFilesResponse(videos=read_videos(connection, keys).values(), cursor=cursor)

    def _add(self, stale: Mapping[bytes, Stamp | None]) -> Iterator[RegisterFilesResponse]:
        with self.catalog.reading() as connection:
            known = files.known_files(connection, stale)
            namesakes = files.namesakes(
                connection, {path: stamp for path, stamp in stale.items() if stamp and path not in known}
            )
        # What has the name, size and time of a file that is gone was moved, and need not be read.
        moved = {(row.name, (row.size_bytes, row.modified_ns)): row for row in namesakes}

        def look_at(path: bytes, stamp: Stamp | None) -> SeenFile:
            former = moved.get((files.name_of(path), stamp or (0, 0)))
            if former is not None and former.size_bytes and is_gone(former.path):
                return SeenFile(path, former.size_bytes, former.modified_ns, former.content_hash)
            return self._look_at(path, stamp, known.get(path))

        seen = (look_at(path, stamp) for path, stamp in stale.items())
        for group in _in_groups(file for file in seen if not self._is_old_news(file, known.get(file.path))):
            with self.catalog.writing() as connection:
                response = self._register(connection, group)
            yield response

    def _look_at(self, path: bytes, stamp: Stamp | None, known: AnyRow | None) -> SeenFile:
        if known is not None and known.size_bytes and stamp == (known.size_bytes, known.modified_ns):
            return SeenFile(path, known.size_bytes, known.modified_ns, known.content_hash)
        try:
            file, (size_bytes, modified_ns) = self.sources.open(path)
            with file:
                if size_bytes:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
                    return SeenFile(path, size_bytes, modified_ns, digest)
            error = "The file is empty."
        except OSError as problem:
            error, modified_ns = f"The file cannot be read: {problem.strerror}.", 0
            if known is not None and known.has_record:
                # What cannot be read today has not been shown to differ, so its video is kept.
                self.sources.walk.problems.append(f"{printable(path)}: {error}")
                return SeenFile(path, known.size_bytes, known.modified_ns, known.content_hash)
        # With no content to go by, the path is the identity, so each such file is listed by itself.
        return SeenFile(path, 0, modified_ns, hashlib.sha256(b"unread:" + path).hexdigest(), error)

    def _is_old_news(self, file: SeenFile, known: AnyRow | None) -> bool:
        return self.watching and bool(file.error) and known is not None and known.error == file.error

    def _register(self, connection: Connection, group: list[SeenFile]) -> RegisterFilesResponse:
        counts: Counter[int] = Counter()
        for key, copies, tags in files.by_video(connection, group, self.tags):
            counts[files.register(connection, key, copies, tags, self.quality)] += len(copies)
        unfinished = files.unfinished(connection, counts)
        return RegisterFilesResponse(
            videos=read_videos(connection, unfinished).values(),
            unchanged=sum(count for key, count in counts.items() if key not in unfinished),
            cursor=changes.head(connection),
        )

    def _close(self, unseen: Iterable[bytes]) -> int:
        """Deal with what the scan did not find, and return how many videos have gone missing."""
        missing = 0
        for gone in _batches(filter(self.sources.is_gone, unseen)):
            with self.catalog.writing() as connection:
                missing += files.lose(connection, gone)
        with self.catalog.reading() as connection:
            any_superseded = bool(files.superseded(connection))
        if any_superseded:
            with self.catalog.writing() as connection:
                files.drop_superseded(connection)
        return missing


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _in_groups(seen: Iterable[SeenFile]) -> Iterator[list[SeenFile]]:
    group: list[SeenFile] = []
    due = 0.0
    for file in seen:
        group.append(file)
        if len(group) == _FLUSH_FILES or time.monotonic() > due:
            yield group
            group, due = [], time.monotonic() + _FLUSH_SECONDS
    if group:
        yield group
