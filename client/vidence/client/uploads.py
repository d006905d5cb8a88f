"""Sends files to a gateway."""

import hashlib
import os
from collections.abc import Iterator
from typing import IO

from vidence.client.connection import Connection
from vidence.client.indexing import IndexReport, Tracker
from vidence.common.errors import Exhausted, InvalidInput
from vidence.common.sources import sidecars
from vidence.common.sources.settling import settled
from vidence.common.sources.walk import Stamp, Walk, printable, stamp_of
from vidence.common.timestamps import recording_date
from vidence.v1.library_pb2 import GetStatusRequest, UploadHeader, UploadVideoRequest, UploadVideoResponse

_CHUNK_BYTES = 2**20
# A smaller file is hashed in less time than it takes to ask for the limit.
_LARGE_BYTES = 16 * 2**20

# The files that a watcher has dealt with, as they were then.
Sent = dict[bytes, Stamp | None]


def send(connection: Connection, file: IO[bytes], header: UploadHeader) -> UploadVideoResponse:
    """Upload a seekable file from its start. The hash lets the server skip content that it has."""
    try:
        size = file.seek(0, os.SEEK_END)
        _check_size(connection, size)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
        file.seek(0)
    except ValueError:
        raise InvalidInput("The file must be seekable, and open for reading in binary mode.") from None
    if not size:
        raise InvalidInput("The file is empty.")
    first = UploadVideoRequest(header=header)
    first.header.size_bytes, first.header.content_hash = size, digest.hexdigest()

    def requests() -> Iterator[UploadVideoRequest]:
        yield first
        # gRPC reads this in a thread of its own, which may outlast a call that the server ends early.
        try:
            while chunk := file.read(_CHUNK_BYTES):
                yield UploadVideoRequest(chunk=chunk)
        except (OSError, ValueError):
            return  # the server refuses an upload that is short

    return connection.send(connection.library.UploadVideo, requests())


def _check_size(connection: Connection, size_bytes: int) -> None:
    """The server would refuse it too, but only after the whole file had been read for its hash."""
    if size_bytes > _LARGE_BYTES:
        limit = connection.call(connection.library.GetStatus, GetStatusRequest()).max_upload_bytes
        if 0 < limit < size_bytes:
            raise Exhausted(f"The file has {size_bytes:,} bytes, and the limit is {limit:,}.")


def send_path(connection: Connection, path: bytes, header: UploadHeader) -> UploadVideoResponse:
    beside = recording_date(sidecars.first_date(sidecars.possible_paths(path)))
    named = UploadHeader(name=printable(os.path.basename(path)), sidecar_date=beside)
    named.MergeFrom(header)
    try:
        with open(path, "rb") as file:
            return send(connection, file, named)
    except OSError as error:
        raise InvalidInput(f"The file cannot be read: {error.strerror}.") from error


def send_all(
    connection: Connection, walk: Walk, header: UploadHeader, tracker: Tracker, sent: Sent | None
) -> None:
    """Upload the videos that a walk finds. A file that is refused stops no other."""
    report = tracker.report
    for path in walk if sent is None else _unsent(walk, sent, report):
        if walk.leaves_out_text(path):
            continue
        try:
            response = send_path(connection, path, header)
        except (InvalidInput, Exhausted) as error:
            report.problems.append(f"{printable(path)}: {error}")
            continue
        if response.known and not (response.video.indexing or response.video.error):
            report.unchanged += 1
        else:
            tracker.add([response.video], response.cursor)
    report.passed_over += walk.passed_over
    report.problems += walk.problems
    report.notes += walk.notes


def _unsent(walk: Walk, sent: Sent, report: IndexReport) -> Iterator[bytes]:
    found = {path: stamp_of(path) for path in walk}
    changed = {path: stamp for path, stamp in found.items() if path not in sent or sent[path] != stamp}
    report.unchanged += len(found) - len(changed)
    for path in settled(changed):
        yield path
        sent[path] = changed[path]
