"""The rows of a column that are nearest to a query: exact while there are few, and approximate after."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.similarity import dot

# A filter that leaves a segment no more rows than this is searched exactly.
EXACT_ROWS = 20_000
# The codes scanned in a segment of a million rows. The power keeps ten times the rows under 3× the work.
_SCANNED_ROWS = 330_000
_SCANNED_POWER = 0.4
# So many more rows are proposed than are wanted, because the codes are rough.
_SPARE_ROWS = 2_000
_PROPOSED_PER_WANTED = 4
# A block that is copied out of the column stays in the CPU's cache until it has been scored.
_BLOCK_ROWS = 1_024
# Above this share of a stretch of rows, reading straight through is quicker than picking them out.
_DENSE_SHARE = 0.65

# Scores some ascending rows of a segment, the nearest highest.
Measure = Callable[[Segment, Array], Array]


@dataclass(frozen=True)
class Neighbours:
    """All are (neighbours,), the nearest first. Ties go by the video's tie-break and then by its rows."""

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
    effort: float = 1,
) -> Neighbours:
    """The `count` best rows of the allowed videos, or all if there are fewer.

    A row's score is its product with the (D,) query, unless a `measure` that goes with that refines it.
    With an `effort` under 1, an approximate search scans and proposes fewer rows.
    """

    def product(segment: Segment, rows: Array) -> Array:
        return dot(take(segment[column], rows), query[None])[:, 0]

    parts = [[np.zeros(0, np.int64)] * 5]
    for number, (segment, wanted) in enumerate(zip(segments, allowed, strict=True)):
        own_effort = effort
        rows = candidate_rows(segment, wanted, column, query, count, exact=exact, effort=own_effort)
        # A few long videos may hold all of the proposed rows.
        while one_per_video and len(rows) == _proposed(count, own_effort) < len(segment[column]):
            owners = np.count_nonzero(np.diff(segment.videos_of(column, rows), prepend=-1))
            if owners >= min(2 * count * effort, int(np.count_nonzero(wanted))):
                break
            own_effort *= 8
            rows = candidate_rows(segment, wanted, column, query, count, exact=exact, effort=own_effort)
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


def _proposed(count: int, effort: float) -> int:
    return math.ceil(effort * (_SPARE_ROWS + _PROPOSED_PER_WANTED * count))


def best_of_each_video(segment: Segment, column: str, rows: Array, scores: Array) -> tuple[Array, Array]:
    if not len(rows):
        return rows, scores
    firsts = np.flatnonzero(np.diff(segment.videos_of(column, rows), prepend=-1))
    highest = np.repeat(np.maximum.reduceat(scores, firsts), np.diff(firsts, append=len(rows)))
    tops = np.flatnonzero(scores == highest)
    best = tops[np.searchsorted(tops, firsts)]
    return rows[best], scores[best]


def candidate_rows(
    segment: Segment,
    allowed: Array,
    column: str,
    query: Array,
    count: int,
    *,
    exact: bool = False,
    effort: float = 1,
) -> Array:
    """Ascending rows of the allowed videos, among which nearly all of the `count` nearest are."""
    total, videos = len(segment[column]), np.count_nonzero(allowed)
    left = total * videos / len(segment)
    proposed = _proposed(count, effort)
    if exact or column not in segment.cells or left <= max(EXACT_ROWS, proposed):
        return np.arange(total) if allowed.all() else segment.row_numbers(column, np.flatnonzero(allowed))
    bitmap = None if videos == len(segment) else _row_bitmap(segment, allowed, column)
    # A row that the filter passes over costs little, so a narrow filter can afford more cells.
    share = _SCANNED_ROWS * (total / 1e6) ** _SCANNED_POWER * np.sqrt(effort / (total * left))
    # The allowed videos may all lie far from the query.
    while len(rows := segment.cells[column].propose(query, proposed, min(share, 1), bitmap)) < proposed:
        if share >= 1:
            break
        share *= 4
    return np.sort(rows)


def _row_bitmap(segment: Segment, allowed: Array, column: str) -> Array:
    usual = 2 * np.count_nonzero(allowed) > len(allowed)
    rows = np.full(len(segment[column]), usual)
    rows[segment.row_numbers(column, np.flatnonzero(allowed != usual))] = not usual
    return np.packbits(rows, bitorder="little")


def scores_of(segment: Segment, rows: Array, measure: Measure) -> Array:
    """(rows,) for ascending row numbers, a block at a time."""
    scores = [np.zeros(0)]
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        if len(block) > _DENSE_SHARE * (block[-1] - block[0]):
            scores.append(measure(segment, np.arange(block[0], block[-1] + 1))[block - block[0]])
        else:
            scores.append(measure(segment, block))
    return np.concatenate(scores)


def take(values: Array, rows: Array) -> Array:
    """`values[rows]` for ascending rows, with no copy if they are consecutive."""
    return (
        values[rows[0] : rows[-1] + 1] if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else values[rows]
    )
