"""A segment: some videos' rows of an index, which never change until they are deleted and erased."""

import dataclasses
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from vidence.common.index.ivf import IvfIndex
from vidence.common.index.text_index import TextIndex
from vidence.common.storage.arrays import Array, array_header
from vidence.internal.v1.feed_pb2 import Scope

_OFFSETS = ".offsets"
_PIECE_BYTES = 32 * 2**20


@dataclass(frozen=True, eq=False)
class Segment:
    """Named columns, in each of which a video has any number of consecutive rows.

    The columns "keys", "tie_breaks" and "stamps" have one row a video. Deleting a video only clears its
    place in `live`, in a copy that shares the arrays.
    """

    arrays: Mapping[str, Array]
    live: Array  # (videos,) bool
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    # Only a segment that compaction made has these: when it did, and the indexes of some columns.
    compacted_at: float = 0
    ivf_indexes: Mapping[str, IvfIndex] = field(default_factory=dict)
    text_indexes: Mapping[str, TextIndex] = field(default_factory=dict)

    @classmethod
    def of_videos(cls, videos: Sequence[Mapping[str, Array]]) -> Self:
        return cls._of_parts(
            {column: [(rows[column], [len(rows[column])]) for rows in videos] for column in videos[0]}
        )

    @classmethod
    def merged(cls, segments: Sequence["Segment"]) -> Self:
        """Make one segment of the live videos of several."""
        return cls._of_parts(
            {column: [segment._live_part(column) for segment in segments] for column in segments[0].columns}
        )

    @classmethod
    def _of_parts(cls, parts: Mapping[str, Sequence[tuple[Array, Array | list[int]]]]) -> Self:
        arrays = {}
        for column, values_and_counts in parts.items():
            values, counts = zip(*values_and_counts, strict=True)
            arrays[column] = np.concatenate(values)
            arrays[column + _OFFSETS] = np.cumsum(np.concatenate([[0], *counts]), dtype=np.int64)
        return cls(arrays, np.ones(len(arrays["keys"]), bool))

    def _live_part(self, column: str) -> tuple[Array, Array]:
        counts = np.diff(self.offsets(column))
        if self.live.all():
            return self[column], counts
        return self[column][np.repeat(self.live, counts)], counts[self.live]

    def __len__(self) -> int:
        return len(self.live)

    def __getitem__(self, column: str) -> Array:
        return self.arrays[column]

    @property
    def columns(self) -> list[str]:
        return [name for name in self.arrays if not name.endswith(_OFFSETS)]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def offsets(self, column: str) -> Array:
        """Return the (videos + 1,) places where each video's rows begin."""
        return self.arrays[column + _OFFSETS]

    def rows(self, column: str, video: int) -> Array:
        start, end = self.offsets(column)[video : video + 2]
        return self[column][start:end]

    def row_numbers(self, column: str, videos: Array) -> Array:
        """Return the numbers of all rows of some videos."""
        offsets = self.offsets(column)
        if len(videos) and (np.diff(videos) == 1).all():
            return np.arange(offsets[videos[0]], offsets[videos[-1] + 1])
        return row_numbers(offsets, videos)

    def videos_of(self, column: str, rows: Array) -> Array:
        return np.searchsorted(self.offsets(column), rows, side="right") - 1

    def locate(self, keys: Array) -> Array:
        """Return the positions of those of these videos that are live here."""
        places = np.searchsorted(self["keys"], keys, sorter=self._by_key)
        videos = self._by_key.take(places, mode="clip")
        found: Array = videos[(self["keys"][videos] == keys) & self.live[videos]]
        return found

    @cached_property
    def _by_key(self) -> Array:
        return np.argsort(self["keys"], kind="stable")

    def without(self, values: Array, column: str = "keys") -> Self:
        gone = np.isin(self[column], values) & self.live
        return dataclasses.replace(self, live=self.live & ~gone) if gone.any() else self

    def allowed(self, key_bitmap: bytes | None) -> Array:
        """Say for each of the (videos,) whether it is live, and let through by a `Scope.allowed_keys`."""
        if key_bitmap is None:
            return self.live
        bits = np.unpackbits(np.frombuffer(key_bitmap + b"\0", np.uint8), bitorder="little").view(bool)
        allowed: Array = self.live & bits.take(self["keys"], mode="clip")
        return allowed

    def within(self, scope: Scope) -> Array:
        return self.allowed(scope.allowed_keys if scope.HasField("allowed_keys") else None)


def row_numbers(offsets: Array, groups: Array) -> Array:
    """Return the numbers of all rows of some groups. Group g has offsets[g] up to offsets[g + 1]."""
    starts = offsets[groups]
    counts = offsets[groups + 1] - starts
    numbers: Array = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return numbers


def merged_file(segments: Sequence[Segment]) -> Iterator[bytes]:
    """Yield the file of `Segment.merged(segments)` in pieces, so that it need not fit in memory."""
    first = segments[0]
    offsets = {
        column + _OFFSETS: np.cumsum(
            np.concatenate([[0], *(np.diff(segment.offsets(column))[segment.live] for segment in segments)])
        )
        for column in first.columns
    }
    # The widest types come first, which keeps every array aligned.
    columns = sorted(first.columns, key=lambda column: -first[column].itemsize)
    yield array_header(
        {name: (array.dtype, array.shape) for name, array in offsets.items()}
        | {
            column: (first[column].dtype, (int(offsets[column + _OFFSETS][-1]), *first[column].shape[1:]))
            for column in columns
        }
    )
    yield from (array.tobytes() for array in offsets.values())
    for column in columns:
        for segment in segments:
            values, live = segment[column], np.repeat(segment.live, np.diff(segment.offsets(column)))
            step = max(1, _PIECE_BYTES // max(1, values[:1].nbytes))
            for start in range(0, len(values), step):
                piece = values[start : start + step][live[start : start + step]]
                yield piece.astype(first[column].dtype, copy=False).tobytes()
