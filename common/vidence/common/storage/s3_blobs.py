"""The blob store on S3."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from vidence.common.errors import InvalidInput, Unavailable
from vidence.common.storage.blobs import Blobs, MissingBlob

# A larger blob waits on disk, not in memory, until it is whole.
_SPOOL_BYTES = 8 * 2**20


def prefix_of(url: str) -> str:
    return urlsplit(url).path.strip("/").replace("%40", "@")


def open_bucket(url: str) -> S3Store:
    """s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME]. AWS_* variables fill in the rest."""
    parts = urlsplit(url)
    config: Any = dict(parse_qsl(parts.query))
    if parts.username:
        config |= {
            "access_key_id": unquote(parts.username),
            "secret_access_key": unquote(parts.password or ""),
        }
    try:
        return S3Store(
            parts.hostname,
            prefix=prefix_of(url) or None,
            config=config,
            # The timeout covers a whole transfer, and an upload may be many gigabytes.
            client_options={
                "allow_http": True,
                "timeout": timedelta(hours=1),
                "read_timeout": timedelta(seconds=30),
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=15)},
        )
    except (BaseError, ValueError, KeyError) as error:
        raise InvalidInput(f"The S3 URL is not valid: {str(error).splitlines()[0]}") from None


class S3Blobs(Blobs):
    def __init__(self, url: str) -> None:
        self._store = open_bucket(url)

    @contextmanager
    def writer(self, key: str, *, durable: bool = True) -> Iterator[IO[bytes]]:
        # Sending only what is whole means that a broken-off upload leaves no parts in the bucket.
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as file:
            yield file
            size = file.tell()
            file.seek(0)
            with _explained(key):
                # S3 takes 10,000 parts at most.
                self._store.put(key, file, chunk_size=max(_SPOOL_BYTES, size // 9_000), max_concurrency=4)

    def get(self, key: str) -> bytes:
        with _explained(key):
            return self._store.get(key).bytes().to_bytes()

    @contextmanager
    def local_file(self, key: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="vidence-") as file:
            with _explained(key):
                file.writelines(self._store.get(key).stream())
            file.flush()
            yield Path(file.name)

    def erase(self, folder: str) -> None:
        with _explained(folder):
            for page in self._store.list(folder):
                self._store.delete([blob["path"] for blob in page])

    def delete(self, key: str) -> None:
        with _explained(key):
            self._store.delete(key)

    def keys(self, folder: str) -> Iterator[str]:
        with _explained(folder):
            yield from (blob["path"] for page in self._store.list(folder or None) for blob in page)


@contextmanager
def _explained(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        if "NoSuchBucket" in str(error):
            raise Unavailable("The bucket of VIDENCE_BLOBS_URL does not exist.") from error
        raise MissingBlob(key) from None
    except BaseError as error:
        raise Unavailable(f"The blob store cannot be used: {str(error).splitlines()[0]}") from error
