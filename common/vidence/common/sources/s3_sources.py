"""Videos that are indexed where they lie in S3. The library knows each as s3://BUCKET/KEY."""

import errno
import hashlib
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from vidence.common.errors import InvalidInput
from vidence.common.sources.walk import S3, Stamp, printable
from vidence.common.storage.s3_blobs import open_bucket, prefix_of

_READ_BYTES = 4 * 2**20


def root_url(source_roots: Sequence[str], path: bytes) -> str | None:
    """The URL, with its endpoint and keys, of the bucket of the source root that holds this path."""
    for root in source_roots:
        if root.startswith(S3.decode()):
            parts = urlsplit(root)
            prefix = f"s3://{parts.hostname}/{prefix_of(root)}".rstrip("/")
            if (path + b"/").startswith(f"{prefix}/".encode()) and b".." not in path.split(b"/"):
                return parts._replace(path="").geturl()
    return None


def bucket_url(source_roots: Sequence[str], path: bytes) -> str:
    """For a path outside the source roots, the AWS_* variables say how to reach its bucket."""
    bucket = _split(path)[0]
    if not bucket or set(bucket) & set("@?:#"):
        raise InvalidInput(
            "Write an S3 path as s3://BUCKET/PREFIX. Its endpoint and keys go in the AWS_* variables, "
            "or in VIDENCE_SOURCE_ROOTS."
        )
    return root_url(source_roots, path) or f"s3://{bucket}"


def objects(url: str, path: bytes) -> Iterator[tuple[bytes, Stamp]]:
    """Those under a prefix or, if there are none, the one with that key."""
    (bucket, key), store, is_prefix = _split(path), open_bucket(url), False
    with _as_os_error():
        for found in _listing(store, key):
            is_prefix = True
            yield f"s3://{bucket}/{found['path']}".encode(), _stamp(found)
        if key and not is_prefix:
            yield path, _stamp(store.head(key))


def can_be_read(path: bytes) -> bool:
    """S3 allows any key, but the client that reads objects takes only those that a file could have."""
    return not re.search(rb"/\.{0,2}/|[\x00-\x1f\x7f]", path.removeprefix(S3))


def _listing(store: S3Store, prefix: str) -> Iterator[Mapping[str, Any]]:
    listed: set[str] = set()
    try:
        for page in store.list(prefix or None, chunk_size=1000):
            listed.update(found["path"] for found in page)
            yield from page
    except BaseError as error:
        # One key that it cannot read makes this client drop the whole page, and all that follow.
        if not re.search("invalid path|invalid list response", str(error), re.IGNORECASE):
            raise
        from vidence.common.sources.s3_listing import every_object  # slow to import

        yield from (found for found in every_object(store, prefix) if found["path"] not in listed)


def open_object(url: str, path: bytes) -> tuple[io.BufferedReader, Stamp]:
    """Fetches only the parts that are read. Reading fails if the object has been replaced meanwhile."""
    raw = _Object(url, _split(path)[1])
    return io.BufferedReader(raw, _READ_BYTES), _stamp(raw.facts)


class _Object(io.RawIOBase):
    def __init__(self, url: str, key: str) -> None:
        self._store, self._key, self._position = open_bucket(url), key, 0
        with _as_os_error():
            self.facts = self._store.head(key)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.facts["size"])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, end = self._position, min(self._position + len(buffer), self.facts["size"])
        if start >= end:
            return 0
        options: Any = {"range": (start, end), "if_match": self.facts["e_tag"]}
        with _as_os_error():
            buffer[: end - start] = memoryview(self._store.get(self._key, options=options).bytes())
        self._position = end
        return end - start


def _split(path: bytes) -> tuple[str, str]:
    bucket, _, key = printable(path.removeprefix(S3)).partition("/")
    return bucket, key


def _stamp(facts: Any) -> Stamp:
    """A hash of the ETag stands for the time, which S3 keeps only to the second."""
    version = (facts["e_tag"] or str(facts["last_modified"])).strip('"')
    return facts["size"], int.from_bytes(hashlib.sha256(version.encode()).digest()[:7])


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from error
    except (BaseError, ValueError) as error:
        raise OSError(errno.EIO, str(error).splitlines()[0].rstrip(".")) from error
