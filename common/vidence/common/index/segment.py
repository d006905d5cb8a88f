"""A segment: some videos' rows of an index, which never change."""

import dataclasses
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from vidence.common.arrays import Array

_OFFSETS = ".offsets"


@dataclass(frozen=True, eq=False)
class Segment:
    """Named columns, in each of which a video has any number of consecutive rows.

    The columns "keys" and "tie_breaks" have one row a video. Deleting a video only clears its place
    in `live`, in a copy that shares the arrays.
    """

    arrays: Mapping[str, Array]
    live: Array  # (videos,) bool
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of_videos(cls, videos: Sequence[Mapping[str, Array]]) -> Self:
        return cls._of_parts(
            {column: [(rows[column], [len(rows[column])]) for rows in videos] for column in videos[0]}
        )

    @classmethod
    def merged(cls, segments: Sequence["Segment"]) -> Self:
        """One segment of the live videos of several."""
        columns = [name for name in segments[0].arrays if not name.endswith(_OFFSETS)]
        return cls._of_parts(
            {column: [segment._live_part(column) for segment in segments] for column in columns}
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
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def offsets(self, column: str) -> Array:
        """(videos + 1,) where each video's rows begin."""
        return self.arrays[column + _OFFSETS]

    def rows(self, column: str, video: int) -> Array:
        start, end = self.offsets(column)[video : video + 2]
        return self[column][start:end]

    def without(self, keys: Array) -> Self:
        gone = np.isin(self["keys"], keys) & self.live
        return dataclasses.replace(self, live=self.live & ~gone) if gone.any() else self

    def allowed(self, key_bitmap: bytes | None) -> Array:
        """(videos,) bool: live, and let through by a `Scope.allowed_keys`."""
        if key_bitmap is None:
            return self.live
        bitmap = np.frombuffer(key_bitmap + b"\0", np.uint8)
        keys = self["keys"]
        allowed: Array = self.live & (bitmap.take(keys >> 3, mode="clip") >> (keys & 7) & 1).astype(bool)
        return allowed
