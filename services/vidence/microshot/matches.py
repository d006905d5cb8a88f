"""Finds the microshots of one shard that are near to marks."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vidence.common.index import neighbours
from vidence.common.index.segment import Segment
from vidence.common.runtime.cores import map_on_cores
from vidence.common.similarity import centred_products
from vidence.common.storage.arrays import Array, ArraySet
from vidence.internal.v1.microshot_pb2 import Unvoted
from vidence.microshot.background import Sample
from vidence.microshot.columns import EMBEDDING
from vidence.microshot.options import Options

_MICROSHOTS_AT_ONCE = 128


@dataclass(frozen=True)
class Matches(ArraySet):
    """One row for each pair of a mark and a microshot."""

    marks: Array
    video_keys: Array
    tie_breaks: Array
    microshots: Array  # counted within the video
    nearness: Array  # what the neighbours were chosen by, the nearest highest
    distances: Array  # what they vote by

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(it, field.name) for it in parts]) for field in dataclasses.fields(cls))
        )

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))


NO_MATCHES = Matches(*[np.zeros(0, np.int64)] * 6)


class Matcher:
    """Distances are between vectors that are centred on the library's mean and of unit length.

    Several descriptors are fused early: each is treated so, and then they are laid end to end.
    """

    def __init__(self, marks: Mapping[str, Array], samples: Mapping[str, Sample], options: Options) -> None:
        self._samples = samples
        self._options = options
        self._marks = {name: samples[name].centred(vectors) for name, vectors in marks.items()}
        self._likeness = {name: samples[name].likeness(it) for name, it in self._marks.items()}
        # The rows that are searched. A video has the hand-made descriptors in all its rows or in none.
        self._column = max(marks, key=lambda name: name != EMBEDDING)

    def nearest(self, segments: Sequence[Segment], allowed: Sequence[Array]) -> Matches:
        """Line 5 of Algorithm 1, for every mark."""

        def search(mark: int) -> neighbours.Neighbours:
            return neighbours.nearest(
                segments,
                allowed,
                self._column,
                self._marks[self._column][mark],
                self._options.neighbours,
                measure=self._measure(np.array([mark])),
                exact=self._options.exact,
                one_per_video=self._options.votes == "nearest",
            )

        found = map_on_cores(search, range(len(self._marks[self._column])))
        marks = np.repeat(np.arange(len(found)), [len(it.rows) for it in found])
        numbers, videos, microshots, nearness = (
            np.concatenate([getattr(it, name) for it in found])
            for name in ("segments", "videos", "rows", "scores")
        )

        def measured(own: Array) -> Matches:
            segment = segments[numbers[own[0]]]
            rows = segment.offsets(self._column)[videos[own]] + microshots[own]
            part = self._matches(segment, marks[own], rows, nearness[own])
            return dataclasses.replace(part, distances=self._distances(segment, marks[own], rows))

        return Matches.joined([NO_MATCHES, *map_on_cores(measured, _blocks(numbers, videos, microshots))])

    def unvoted(self, segments: Sequence[Segment], allowed: Sequence[Array], wanted: Unvoted) -> Matches:
        """The next videos by their nearest microshot to any mark. This reads every row."""
        every_mark = np.arange(len(self._marks[self._column]))
        parts = [NO_MATCHES]
        for segment, videos in zip(segments, allowed, strict=True):
            left = videos & ~np.isin(segment["keys"], wanted.voted_keys)
            rows = segment.row_numbers(self._column, np.flatnonzero(left))
            nearness = neighbours.scores_of(segment, rows, self._measure(every_mark))
            rows, nearness = neighbours.best_of_each_video(segment, self._column, rows, nearness)
            ties = segment["tie_breaks"][segment.videos_of(self._column, rows)]
            order = np.lexsort((ties, -nearness))
            if wanted.HasField("after"):
                score, tie = wanted.after.score, wanted.after.tie_break
                order = order[((nearness < score) | ((nearness == score) & (ties > tie)))[order]]
            best = np.sort(order[: wanted.limit])
            marks = self._nearness(segment, rows[best], every_mark).argmax(axis=1)
            parts.append(self._matches(segment, marks, rows[best], nearness[best]))
        return Matches.joined(parts)

    def _measure(self, marks: Array) -> neighbours.Measure:
        return lambda segment, rows: self._nearness(segment, rows, marks).max(axis=1)

    def _nearness(self, segment: Segment, rows: Array, marks: Array) -> Array:
        """(rows, marks) the cosine less 2, which is below every vote."""
        cosines = np.zeros((len(rows), len(marks)))
        for name, centred in self._marks.items():
            vectors = neighbours.take(segment[name], self._rows_in(name, segment, rows))
            cosines += centred_products(vectors, self._samples[name].mean, centred[marks])
        return cosines / len(self._marks) - 2

    def _distances(self, segment: Segment, marks: Array, rows: Array) -> Array:
        """(rows,) the L2 distance of Eq. 1, whose square is raised by the microshot's crowding."""
        distinct, places = np.unique(rows, return_inverse=True)
        ties = segment["tie_breaks"][segment.videos_of(self._column, distinct)]
        squares = np.zeros(len(rows))
        for name, centred in self._marks.items():
            sample = self._samples[name]
            vectors = sample.centred(segment[name][self._rows_in(name, segment, distinct)])
            for mark in np.unique(marks):
                squares[marks == mark] += np.square(vectors[places[marks == mark]] - centred[mark]).sum(
                    axis=1
                )
            if self._options.crowding:
                crowding = sample.crowding(vectors, ties, self._likeness[name], (places, marks))
                squares += self._options.crowding * crowding
        # Rounding hides the last digits, in which BLAS depends on where a row lies.
        return np.sqrt(squares / len(self._marks)).astype(np.float32).astype(np.float64)

    def _rows_in(self, column: str, segment: Segment, rows: Array) -> Array:
        if column == self._column:
            return rows
        videos = segment.videos_of(self._column, rows)
        moved: Array = rows - segment.offsets(self._column)[videos] + segment.offsets(column)[videos]
        return moved

    def _matches(self, segment: Segment, marks: Array, rows: Array, nearness: Array) -> Matches:
        videos = segment.videos_of(self._column, rows)
        return Matches(
            marks=marks,
            video_keys=segment["keys"][videos],
            tie_breaks=segment["tie_breaks"][videos],
            microshots=rows - segment.offsets(self._column)[videos],
            nearness=nearness,
            distances=np.sqrt(np.maximum(-2 - 2 * nearness, 0)),
        )


def _blocks(segments: Array, videos: Array, microshots: Array) -> list[Array]:
    """The matches' positions, in blocks of one segment each, with a microshot's matches all in one."""
    order = np.lexsort((microshots, videos, segments))
    changes = np.diff(np.stack([segments, videos, microshots])[:, order], prepend=-1) != 0
    distinct = np.cumsum(changes.any(axis=0)) - 1
    starts = changes[0] | (np.diff(distinct // _MICROSHOTS_AT_ONCE, prepend=0) > 0)
    return np.split(order, np.flatnonzero(starts))[1:]
