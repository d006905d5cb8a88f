"""How long the selected concepts are seen in each video: alone, in one frame, and one after the other.

The thesis counts evenly spaced frames. Here a run counts for its seconds, and two runs count for all the
pairs of instants, one in each, that follow within the window. That is the limit of ever finer sampling.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vidence.common.index.columns import rows_of
from vidence.common.index.segment import Segment, row_numbers
from vidence.common.storage.arrays import Array, ArraySet


@dataclass(frozen=True)
class Terms(ArraySet):
    """A (videos, terms) table without its zeros. All three are (non-zeros,)."""

    videos: Array
    terms: Array
    values: Array


def frequencies(
    segment: Segment,
    videos: Array,
    values: Array,
    pair: np.ufunc,
    floor: float,
    window_seconds: float,
    pairs: Array,
) -> Terms:
    """f, f_S and f_T of Eq. 5.8 to 5.12, from the videos' (microshots, m) values.

    `pairs` is (2, p), each pair once, and counts only where both values are above `floor`. The terms are
    the m concepts, the p pairs in one frame, the p pairs in their order, and the p pairs reversed.
    """
    rows, starts = rows_of(segment, "seconds", videos)
    seconds, concepts = segment["seconds"][rows], values.shape[1]
    alone = np.add.reduceat(seconds[:, None] * values, starts[:-1], dtype=np.float64)
    tables = [_without_zeros(alone, np.arange(concepts))]
    if pairs.size:
        shown, terms = _Shown(values, floor, starts, pair), concepts + np.arange(3 * pairs.shape[1])
        several = np.flatnonzero(shown.counts > 1)
        together = shown.sum_pairs([(several, several, seconds[several])])
        following = shown.sum_pairs(_in_window(segment, videos, starts, shown.counts > 0, window_seconds))
        # By first and second concept. Other cells, such as that of a concept with itself, are no term.
        cells = np.full((2, concepts, concepts), -1)
        cells[0, *pairs], cells[1, *pairs], cells[1, *pairs[::-1]] = np.split(terms, 3)
        tables += [_without_zeros(together, cells[0].ravel()), _without_zeros(following, cells[1].ravel())]
    return Terms(*map(np.concatenate, zip(*tables, strict=True)))


def _without_zeros(table: Array, terms: Array) -> tuple[Array, Array, Array]:
    cells = np.flatnonzero((table > 0) & (terms >= 0))
    videos = cells // len(terms)
    return videos, terms[cells - videos * len(terms)], table.take(cells)


# Earlier microshots, later ones in the same videos, and what each such couple weighs.
_Couples = tuple[Array, Array, Array]


class _Shown:
    """The values that are above the floor. Few are, so their pairs are listed instead of all being tried."""

    def __init__(self, values: Array, floor: float, video_starts: Array, pair: np.ufunc) -> None:
        cells, self._width = np.flatnonzero(values > floor), values.shape[1]
        microshots, self._concepts = np.divmod(cells, self._width)
        self.counts = np.bincount(microshots, minlength=len(values))  # (microshots,)
        self._offsets = np.concatenate([[0], np.cumsum(self.counts)])
        self._values, self._pair, self._videos = values.take(cells), pair, len(video_starts) - 1
        owners = np.repeat(np.arange(self._videos), np.diff(self._offsets[video_starts]))
        self._table_rows = (owners * self._width + self._concepts) * self._width

    def sum_pairs(self, batches: Iterable[_Couples]) -> Array:
        """(videos, m × m) by the concept in the earlier microshot, and then that in the later."""
        sums = np.zeros(self._videos * self._width**2)
        for early, late, weights in batches:
            couples = np.repeat(np.arange(len(early)), self.counts[early])
            partners = self.counts[late][couples]
            first = np.repeat(row_numbers(self._offsets, early), partners)
            second = row_numbers(self._offsets, late[couples])
            counted = np.repeat(weights[couples].astype(np.float64), partners)
            counted *= self._pair(self._values[first], self._values[second])
            np.add.at(sums, self._table_rows[first] + self._concepts[second], counted)
        return sums.reshape(self._videos, -1)


def _in_window(
    segment: Segment, videos: Array, video_starts: Array, matters: Array, window_seconds: float
) -> Iterator[_Couples]:
    """Each run of a microshot that matters with itself, then with the next such run, and so on."""
    runs, run_starts = rows_of(segment, "run_microshots", videos)
    owners = np.repeat(np.arange(len(videos)), np.diff(run_starts))
    microshots = segment["run_microshots"][runs] + video_starts[owners]
    kept = np.flatnonzero(matters[microshots])
    runs, owners, microshots = runs[kept], np.append(owners[kept], -1), microshots[kept]
    begin, end = (
        segment[name][runs].astype(np.float64) for name in ("run_starts_seconds", "run_ends_seconds")
    )
    early = late = np.arange(len(runs))
    while len(early):
        area = _area(end[late] - begin[early], window_seconds) - _area(end[late] - end[early], window_seconds)
        area += _area(begin[late] - end[early], window_seconds) - _area(
            begin[late] - begin[early], window_seconds
        )
        yield microshots[early], microshots[late], np.maximum(area, 0)
        in_video = owners[late + 1] == owners[early]
        early, late = early[in_video], late[in_video] + 1
        in_window = begin[late] - end[early] < window_seconds
        early, late = early[in_window], late[in_window]


def _area(gap_seconds: Array, window_seconds: float) -> Array:
    """The second integral of "the gap is above zero and within the window"."""
    area: Array = (np.maximum(gap_seconds, 0) ** 2 - np.maximum(gap_seconds - window_seconds, 0) ** 2) / 2
    return area
