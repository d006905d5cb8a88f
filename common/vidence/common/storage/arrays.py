"""Named arrays as safetensors bytes: the one format for records, indexes and array payloads."""

import dataclasses
import json
import math
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from vidence.common.errors import Damaged, NotReady

FORMAT_VERSION = 1
# The last array of a stored file, which `checksums.with_checksum` fills.
_CHECKSUM = {"checksum": (np.dtype("u1"), (8,))}

Array = NDArray[Any]

_DTYPES = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "I64": "<i8",
    "I32": "<i4",
    "I16": "<i2",
    "I8": "i1",
    "U16": "<u2",
    "U8": "u1",
    "BOOL": "?",
}


def dump_arrays(arrays: Mapping[str, Array]) -> bytes:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, metadata={"format_version": str(FORMAT_VERSION)})


def array_header(layout: Mapping[str, tuple[np.dtype[Any], tuple[int, ...]]]) -> bytes:
    """Return what goes before arrays of these types and shapes, in a file that ends with a checksum."""
    names = {np.dtype(code): name for name, code in _DTYPES.items()}
    header: dict[str, object] = {"__metadata__": {"format_version": str(FORMAT_VERSION)}}
    end = 0
    for name, (dtype, shape) in {**layout, **_CHECKSUM}.items():
        start, end = end, end + dtype.itemsize * math.prod(shape)
        header[name] = {"dtype": names[dtype], "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def view_arrays(data: bytes | memoryview | mmap.mmap) -> dict[str, Array]:
    """Return read-only views into `data`. The library's own loaders copy, which defeats a memory map."""
    try:
        body = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(bytes(data[8:body]))
        version = int(header.pop("__metadata__", {}).get("format_version", FORMAT_VERSION))
        if version > FORMAT_VERSION:
            raise NotReady(f"A newer Vidence wrote this data (format {version}): upgrade to read it.")
        arrays = {
            name: np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], data, body + entry["data_offsets"][0])
            for name, entry in header.items()
        }
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise Damaged(f"Stored arrays are damaged ({error}).") from error
    return {name: array for name, array in arrays.items() if name not in _CHECKSUM}


def map_arrays(path: Path) -> dict[str, Array]:
    """Open a file of arrays without reading it."""
    with path.open("rb") as file:
        if not path.stat().st_size:
            raise Damaged(f"{path} is empty.")
        return view_arrays(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


@dataclasses.dataclass(frozen=True)
class ArraySet:
    """A dataclass of arrays that travels and is stored as bytes."""

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def to_bytes(self) -> bytes:
        return dump_arrays(self.arrays())

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        arrays = view_arrays(data)
        try:
            return cls(**{field.name: arrays[field.name] for field in dataclasses.fields(cls)})
        except KeyError as error:
            raise Damaged(f"Stored {cls.__name__} lacks the array {error}.") from error
