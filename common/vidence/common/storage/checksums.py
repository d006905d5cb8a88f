"""A checksum at the end of stored arrays, which shows damage that would otherwise read as wrong numbers."""

import functools
import mmap
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from vidence.common.errors import Damaged
from vidence.common.storage.arrays import Array, array_header
from vidence.common.storage.atomic import flush_to_disk

_MARK = b"CRC:"
# CRC-32 is a remainder of polynomials over GF(2). In its bit order, the highest bit is the constant term.
_POLYNOMIAL, _ONE, _ALL_BITS = 0xEDB88320, 2**31, 2**32 - 1


def with_checksum(pieces: Iterable[Any]) -> Iterator[Any]:
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield _MARK + checksum.to_bytes(4)


def checksummed(arrays: Mapping[str, Array]) -> bytes:
    """Return a safetensors file of the arrays, whose last array is the checksum of all before it."""
    # The widest types come first, which keeps every array aligned.
    ordered = sorted(arrays.items(), key=lambda named: -named[1].itemsize)
    header = array_header({name: (array.dtype, array.shape) for name, array in ordered})
    return b"".join(with_checksum([header, *(array.tobytes() for _, array in ordered)]))


def verify_checksum(data: bytes | mmap.mmap, name: object) -> None:
    """Data that was cut short has no checksum, and is refused when its arrays are read."""
    if (data[-8:-4] == _MARK) != (zlib.crc32(memoryview(data)[:-8]).to_bytes(4) == data[-4:]):
        raise Damaged(f"{name} does not match its checksum.")


def blank(descriptor: int, spans: Iterable[tuple[int, int]]) -> None:
    """Overwrite ascending (start, length) spans of a file with zeros, and keep its checksum true.

    The checksum is linear, so it changes by that of the erased bytes alone, and nothing else is read.
    """
    change, position, end = 0, 0, os.fstat(descriptor).st_size - 8
    for start, length in spans:
        erased = os.pread(descriptor, length, start)
        change = zlib.crc32(erased, _past_zeros(change, start - position) ^ _ALL_BITS) ^ _ALL_BITS
        os.pwrite(descriptor, bytes(length), start)
        position = start + length
    if (trailer := os.pread(descriptor, 8, end)).startswith(_MARK):
        checksum = int.from_bytes(trailer[4:]) ^ _past_zeros(change, end - position)
        os.pwrite(descriptor, checksum.to_bytes(4), end + 4)
    flush_to_disk(descriptor)


def _past_zeros(remainder: int, count: int) -> int:
    for bit in range(count.bit_length()):
        if count >> bit & 1:
            remainder = _times(remainder, _factor_of_zeros(bit))
    return remainder


@functools.cache
def _factor_of_zeros(bit: int) -> int:
    """What 2**bit zero bytes multiply a remainder by."""
    return _times(half := _factor_of_zeros(bit - 1), half) if bit else _ONE >> 8


def _times(first: int, second: int) -> int:
    product = 0
    for degree in range(32):
        if first & _ONE >> degree:
            product ^= second
        second = second >> 1 ^ _POLYNOMIAL * (second & 1)
    return product
