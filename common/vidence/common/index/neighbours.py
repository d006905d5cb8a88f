"""The rows of a column that are nearest to a query: exact while there are few, and approximate after."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.index.ivf import IvfIndex
from vidence.common.index.paging import prefetch_rows
from vidence.common.index.segment import Segment
from vidence.common.lazy import lazy
from vidence.common.similarity import dot
from vidence.common.storage.arrays import Array

# A filter that leaves a segment no more rows than this is searched exactly.
EXACT_ROWS = 20_000
# The codes scanned in a shard of a million rows. The power keeps ten times the rows under 3× the work.
_SCANNED_ROWS = 120_000
_SCANNED_POWER = 0.4
# A deep page wants more rows than a usual scan would find well.
_MIN_SCANNED_PER_WANTED = 40
# So many more rows are proposed than are wanted, because the codes are rough.
_SPARE_ROWS = 900
_PROPOSED_PER_WANTED = 2
# A block that is copied out of the column stays in the CPU's cache until it has been scored.
_BLOCK_ROWS = 1_024
# Above this share of a stretch of rows, reading straight through is quicker than picking them out.
_DENSE_SHARE = 0.65

# Scores some ascending rows of a segment, the nearest highest.
Measure = Callable[[Segment, Array], Array]


@dataclass(frozen=True)
class Neighbours:
    """Each array is (neighbours,), the nearest first. Ties go by the video's tie-break, then its rows."""

    segments: Array  # positions among the segments that were searched
    videos: Array  # positions in the segment
    rows: Array  # counted from the video's first row
    scores: Array


def nearest(
    segments: Sequence[Segment],
    allowed: Sequence[Array],
    column: str,
    query: Array,
    count: int,
    *,
    measure: Measure | None = None,
    exact: bool = False,
    one_per_video: bool = False,
) -> Neighbours:
    """Find the `count` best rows of the allowed videos, or all if there are fewer.

    A row's score is its product with the (D,) query, unless a `measure` that goes with that refines it.
    """

    def product(segment: Segment, rows: Array) -> Array:
        return dot(take(segment[column], rows), query[None])[:, 0]

    searched = [_Searched(*it, column) for it in zip(segments, allowed, strict=True)]
    indexed = (
        [] if exact else [it for it in searched if column in it.segment.ivf_indexes and it.left > EXACT_ROWS]
    )
    proposed = _proposed(indexed, query, count, one_per_video=one_per_video)
    parts = [[np.zeros(0, np.int64)] * 5]
    for number, it in enumerate(searched):
        segment, rows = it.segment, proposed[it] if it in proposed else it.rows()
        scores = scores_of(segment, rows, measure or product)
        if one_per_video:
            rows, scores = best_of_each_video(segment, column, rows, scores)
        if len(rows) > count:
            best = scores >= np.partition(scores, -count)[-count]
            rows, scores = rows[best], scores[best]
        videos = segment.videos_of(column, rows)
        rows = rows - segment.offsets(column)[videos]
        parts.append([np.full(len(rows), number), videos, rows, scores, segment["tie_breaks"][videos]])
    numbers, videos, rows, scores, ties = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((rows, ties, -scores))[:count]
    return Neighbours(numbers[order], videos[order], rows[order], scores[order])


def best_of_each_video(segment: Segment, column: str, rows: Array, scores: Array) -> tuple[Array, Array]:
    if not len(rows):
        return rows, scores
    firsts = np.flatnonzero(np.diff(segment.videos_of(column, rows), prepend=-1))
    highest = np.repeat(np.maximum.reduceat(scores, firsts), np.diff(firsts, append=len(rows)))
    tops = np.flatnonzero(scores == highest)
    best = tops[np.searchsorted(tops, firsts)]
    return rows[best], scores[best]


@dataclass(eq=False)
class _Searched:
    """The allowed rows of one segment."""

    segment: Segment
    allowed: Array
    column: str

    @lazy
    def share(self) -> float:
        return np.count_nonzero(self.allowed) / max(1, len(self.segment))

    @property
    def total(self) -> int:
        return len(self.segment[self.column])

    @property
    def left(self) -> float:
        return self.total * self.share

    @property
    def ivf_index(self) -> IvfIndex:
        return self.segment.ivf_indexes[self.column]

    def rows(self) -> Array:
        if self.share == 1:
            return np.arange(self.total)
        return self.segment.row_numbers(self.column, np.flatnonzero(self.allowed))

    @lazy
    def bitmap(self) -> Array | None:
        if self.share == 1:
            return None
        rows = np.full(self.total, usual := self.share > 0.5)
        rows[self.segment.row_numbers(self.column, np.flatnonzero(self.allowed != usual))] = not usual
        return np.packbits(rows, bitorder="little")


def _proposed(
    searched: Sequence[_Searched], query: Array, count: int, *, one_per_video: bool
) -> dict[_Searched, Array]:
    """Return ascending rows of each segment, among which nearly all of the `count` nearest are.

    The segments' IVF lists, and then their rows, compete as if in one index. So the work goes to where the
    answers are, even if they all came at once and lie in one small segment.
    """
    wanted, total = _SPARE_ROWS + _PROPOSED_PER_WANTED * count, sum(it.total for it in searched)
    scanned = max(_SCANNED_ROWS * (total / 1e6) ** _SCANNED_POWER, _MIN_SCANNED_PER_WANTED * count)
    while sum(it.left for it in searched) > wanted:
        found = [
            it.ivf_index.search(query, wanted, lists, it.bitmap)
            for it, lists in zip(searched, _lists_to_scan(searched, query, scanned), strict=True)
        ]
        products = np.concatenate([products for _, products in found])
        if len(products) < wanted:  # the allowed videos may all lie far from the query
            if scanned >= total:
                break
            scanned *= 4
            continue
        floor = np.partition(products, -wanted)[-wanted]
        best = {it: np.sort(rows[own >= floor]) for it, (rows, own) in zip(searched, found, strict=True)}
        owners = (len(np.unique(it.segment.videos_of(it.column, rows))) for it, rows in best.items())
        if not one_per_video or sum(owners) >= count:
            return best
        wanted, scanned = 4 * wanted, 2 * scanned  # a few long videos may hold all of the proposed rows
    return {}


def _lists_to_scan(searched: Sequence[_Searched], query: Array, rows: float) -> list[Array]:
    """Return each segment's part of the best-scoring lists, which together cost about so many rows."""
    list_scores = [it.ivf_index.list_scores(query) for it in searched]
    # A row that the filter passes over costs little, so a narrow filter can afford more lists.
    costs = [it.total / len(it.ivf_index) * math.sqrt(it.share) for it in searched]
    every, cost = np.concatenate(list_scores), np.repeat(costs, list(map(len, list_scores)))
    most = min(len(every), math.ceil(rows / min(costs)))
    best = np.argpartition(every, -most)[-most:]
    best = best[np.argsort(-every[best])]
    floor = every[best[np.searchsorted(np.cumsum(cost[best])[:-1], rows)]]
    return [np.flatnonzero(own >= floor) for own in list_scores]


def scores_of(segment: Segment, rows: Array, measure: Measure) -> Array:
    """Score ascending (rows,) of a segment, a block at a time."""
    scores = [np.zeros(0)]
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        if len(block) > _DENSE_SHARE * (block[-1] - block[0]):
            scores.append(measure(segment, np.arange(block[0], block[-1] + 1))[block - block[0]])
        else:
            scores.append(measure(segment, block))
    return np.concatenate(scores)


def take(values: Array, rows: Array) -> Array:
    """Return `values[rows]` for ascending rows, with no copy if they are consecutive."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return values[rows[0] : rows[-1] + 1]
    prefetch_rows(values, rows)
    return values.take(rows, axis=0)
