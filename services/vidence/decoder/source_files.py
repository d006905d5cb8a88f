"""Opens a video's file, on a disk or in S3, and holds it to the content that was registered."""

import os
from typing import IO

from vidence.common.errors import InvalidInput
from vidence.common.sources.walk import Stamp
from vidence.internal.v1.media_pb2 import File


def open_source(source: File) -> IO[bytes]:
    if not source.bucket_url:
        return open(source.path, "rb")
    from vidence.common.sources.s3_sources import open_object  # slow to import

    file, stamp = open_object(source.bucket_url, source.path)
    _check(stamp, source)
    return file


def check_unchanged(file: IO[bytes], source: File) -> None:
    """A record is stored under the hash of the content, so it must not be made from other content."""
    if not source.bucket_url:  # S3 checks at every read
        status = os.fstat(file.fileno())
        _check((status.st_size, status.st_mtime_ns), source)


def _check(stamp: Stamp, source: File) -> None:
    if source.size_bytes and stamp != (source.size_bytes, source.modified_ns):
        raise InvalidInput("The file has changed since it was registered: index it again.")
