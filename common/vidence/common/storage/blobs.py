"""The blob store: uploads, records, and what one stage leaves for the next."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from vidence.common.errors import Damaged
from vidence.common.storage import reserve
from vidence.common.storage.atomic import atomic_file


class MissingBlob(Damaged):
    def __init__(self, key: str) -> None:
        super().__init__(f"The blob store has no {key}.")


class Blobs(ABC):
    @abstractmethod
    def writer(self, key: str, *, durable: bool = True) -> AbstractContextManager[IO[bytes]]:
        """The blob appears when the block ends without an error."""

    @abstractmethod
    def get(self, key: str) -> bytes: ...

    @abstractmethod
    def local_file(self, key: str) -> AbstractContextManager[Path]:
        """A path from which the blob can be read during the block."""

    @abstractmethod
    def erase(self, folder: str) -> None:
        """Delete every blob whose key starts with `folder` and a slash."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def keys(self, folder: str) -> Iterator[str]:
        """Of the blobs in and under a folder, or with an empty one of all blobs."""

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        with self.writer(key, durable=durable) as file:
            file.write(data)


class FolderBlobs(Blobs):
    def __init__(self, root: Path) -> None:
        self._root = root

    def writer(self, key: str, *, durable: bool = True) -> AbstractContextManager[IO[bytes]]:
        reserve.check_room(self._root)
        return atomic_file(self._root / key, durable=durable)

    def get(self, key: str) -> bytes:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            raise MissingBlob(key) from None

    @contextmanager
    def local_file(self, key: str) -> Iterator[Path]:
        if not (self._root / key).exists():
            raise MissingBlob(key)
        yield self._root / key

    def erase(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / folder)

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def keys(self, folder: str) -> Iterator[str]:
        for parent, _, names in os.walk(self._root / folder):
            relative = Path(parent).relative_to(self._root)
            yield from (
                (relative / name).as_posix() for name in sorted(names) if not name.endswith(".partial")
            )
