"""A checksum at the end of stored arrays, which shows damage that would otherwise read as wrong numbers."""

import mmap
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from vidence.common.errors import Damaged

_MARK = b"CRC:"


def sealed(pieces: Iterable[Any]) -> Iterator[Any]:
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield _MARK + checksum.to_bytes(4)


def check_seal(data: bytes | mmap.mmap, name: object) -> None:
    """Data that was cut short has no seal, and is refused when its arrays are read."""
    if data[-8:-4] == _MARK and zlib.crc32(memoryview(data)[:-8]).to_bytes(4) != data[-4:]:
        raise Damaged(f"{name} does not match its checksum.")
