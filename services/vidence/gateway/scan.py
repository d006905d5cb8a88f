"""Registers the files in and under some paths."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from sqlalchemy import Connection

from vidence.common.walk import Walk
from vidence.gateway.catalog import changes, files
from vidence.gateway.catalog.database import AnyRow, Catalog
from vidence.gateway.catalog.files import SeenFile
from vidence.gateway.catalog.lookup import read_videos
from vidence.v1.library_pb2 import RegisterFilesResponse

_LOOKUP_BATCH = 1_000
# New files are handed over this often, so that indexing starts while the rest are still being hashed.
_FLUSH_SECONDS = 0.25
_FLUSH_FILES = 100


def scan(
    catalog: Catalog, walk: Walk, tags: Mapping[str, str], quality: int
) -> Iterator[RegisterFilesResponse]:
    paths = iter(walk)
    while batch := list(islice(paths, _LOOKUP_BATCH)):
        with catalog.reading() as connection:
            known = files.known_files(connection, batch)
        stale = [path for path in batch if tags or not _is_done(path, known.get(path), quality)]
        yield RegisterFilesResponse(unchanged=len(batch) - len(stale))
        for group in _in_groups(_look_at(path, known.get(path)) for path in stale):
            with catalog.writing() as connection:
                response = _register(connection, group, tags, quality)
            yield response
    with catalog.writing() as connection:
        files.drop_superseded(connection)
    yield RegisterFilesResponse(passed_over=walk.passed_over, problems=walk.problems)


def _is_done(path: bytes, known: AnyRow | None, quality: int) -> bool:
    return known is not None and known.searchable and known.quality >= quality and _is_unchanged(path, known)


def _is_unchanged(path: bytes, known: AnyRow) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (known.size_bytes, known.modified_ns)


def _look_at(path: bytes, known: AnyRow | None) -> SeenFile:
    if known is not None and known.size_bytes and _is_unchanged(path, known):
        return SeenFile(path, known.size_bytes, known.modified_ns, known.content_hash)
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                return SeenFile(path, status.st_size, status.st_mtime_ns, digest)
        error = "The file is empty."
    except OSError as problem:
        error = f"The file cannot be read: {problem.strerror}."
    if known is not None and known.searchable and error != "The file is empty.":
        # What cannot be read today has not been shown to differ, so its video is kept.
        return SeenFile(path, known.size_bytes, known.modified_ns, known.content_hash)
    # With no content to go by, the path is the identity, so each such file is listed by itself.
    return SeenFile(path, 0, 0, hashlib.sha256(b"unread:" + path).hexdigest(), error)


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


def _register(
    connection: Connection, group: list[SeenFile], tags: Mapping[str, str], quality: int
) -> RegisterFilesResponse:
    keys = [files.register(connection, seen, tags, quality) for seen in group]
    open_videos = {
        key: video for key, video in read_videos(connection, keys).items() if video.indexing or video.error
    }
    return RegisterFilesResponse(
        videos=open_videos.values(),
        unchanged=sum(key not in open_videos for key in keys),
        cursor=changes.head(connection),
    )
