"""A sample of the library's microshots, which says what is usual in it.

It comes from the videos with the lowest tie-breaks, so it is random, and the same for any number of shards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.similarity import dequantised, unit
from vidence.common.storage.arrays import Array, ArraySet

_VIDEOS = 192
_MICROSHOTS_PER_VIDEO = 32
_MICROSHOTS = 1_024
_CROWD = 10


@dataclass(frozen=True)
class Sample(ArraySet):
    vectors: Array  # (rows, D) as the index holds them
    tie_breaks: Array  # (rows,) of each row's video, ascending

    @classmethod
    def of_shard(cls, segments: Sequence[Segment], allowed: Sequence[Array], column: str) -> Self | None:
        parts = []
        for segment, wanted in zip(segments, allowed, strict=True):
            videos = np.flatnonzero(wanted & (np.diff(segment.offsets(column)) > 0))
            if len(videos) > _VIDEOS:
                videos = videos[np.argpartition(segment["tie_breaks"][videos], _VIDEOS)[:_VIDEOS]]
            parts += [
                (segment["tie_breaks"][video], segment.rows(column, video)) for video in videos.tolist()
            ]
        lowest = sorted(parts, key=lambda part: part[0])[:_VIDEOS]
        thinned = [(tie, rows[:: -(-len(rows) // _MICROSHOTS_PER_VIDEO)]) for tie, rows in lowest]
        return cls.merged([cls(rows, np.full(len(rows), tie)) for tie, rows in thinned]) if parts else None

    @classmethod
    def merged(cls, samples: Sequence[Self]) -> Self:
        ties = np.concatenate([sample.tie_breaks for sample in samples])
        order = np.argsort(ties, kind="stable")[:_MICROSHOTS]
        order = order[ties[order] <= np.unique(ties)[:_VIDEOS][-1]]
        return cls(np.concatenate([sample.vectors for sample in samples])[order], ties[order])

    @cached_property
    def mean(self) -> Array:
        """(D,) float16. The extra row keeps a library of one picture from being centred to nothing."""
        mean: Array = dequantised(self.vectors).sum(axis=0, dtype=np.float64) / (len(self.vectors) + 1)
        return mean.astype(np.float16)

    def centred(self, vectors: Array) -> Array:
        """(rows, D) float64 of unit length."""
        return unit(dequantised(vectors).astype(np.float64) - self.mean)

    @cached_property
    def _centred(self) -> Array:
        return self.centred(self.vectors)

    def likeness(self, centred: Array) -> Array:
        """(rows, the sample's) cosines, with none below zero."""
        cosines: Array = np.maximum(centred @ self._centred.T, 0)
        return cosines

    def crowding(
        self, microshots: Array, tie_breaks: Array, of_marks: Array, pairs: tuple[Array, Array]
    ) -> Array:
        """For pairs of a centred microshot and a mark, whose `likeness` is given: from 0 to 1, how much
        nearer the microshot is than the mark to its ten nearest in other videos.

        A title card or a camera's empty scene recurs in many videos, and so is often nearest by chance.
        """
        own = self.likeness(microshots) * (tie_breaks[:, None] != self.tie_breaks)
        crowds = np.argpartition(own, max(0, own.shape[1] - _CROWD), axis=1)[:, -_CROWD:]
        rows, columns = pairs[0][:, None], crowds[pairs[0]]
        nearer = own[rows, columns] - of_marks[pairs[1][:, None], columns]
        crowding: Array = np.maximum(nearer, 0).sum(axis=1) / _CROWD
        return crowding
