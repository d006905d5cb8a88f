"""How long the selected concepts are seen in each video: alone, in one frame, and one after the other.

The thesis counts evenly spaced frames. Here a run counts for its seconds, and two runs count for all the
pairs of instants, one in each, that follow within the window. That is the limit of ever finer sampling.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.similarity import dot, paired_dot
from vidence.common.vocabulary import Vocabulary
from vidence.ranker.columns import rows_of


@dataclass(frozen=True)
class InvertedIndex:
    """For each concept, the microshots that have it among their top k."""

    concepts: Array  # ascending, with repeats
    microshots: Array


_inverted: WeakKeyDictionary[Segment, InvertedIndex] = WeakKeyDictionary()


def videos_with(segment: Segment, concepts: Array) -> Array:
    """(videos,) bool. A segment is inverted when it is first asked, so that only the MRF pays for it."""
    if (index := _inverted.get(segment)) is None:
        top = segment["frame_concepts"]
        order = np.argsort(top, axis=None, kind="stable")
        index = _inverted[segment] = InvertedIndex(
            top.ravel()[order], (order // top.shape[1]).astype(np.int32)
        )
    found = np.zeros(len(segment), bool)
    for start, end in np.searchsorted(index.concepts, np.stack([concepts, concepts + 1], axis=1)):
        found[segment.videos_of("frame_concepts", index.microshots[start:end])] = True

    return found


def presence(segment: Segment, rows: Array, concepts: Array) -> Array:
    """Boolean concepts: (microshots, m) ones and zeros."""
    present: Array = (segment["frame_concepts"][rows][:, :, None] == concepts).any(axis=1).astype(np.float64)
    return present


def confidence(segment: Segment, rows: Array, concepts: Array, vocabulary: Vocabulary) -> Array:
    """Scored concepts: (microshots, m) of the softmax, whose divisor the top concept's score gives."""
    embeddings, top = segment["embeddings"][rows], vocabulary.embeddings[segment["frame_concepts"][rows, 0]]
    below_top = dot(embeddings, vocabulary.embeddings[concepts]) - paired_dot(embeddings, top)[:, None]
    scores: Array = segment["frame_scores"][rows, :1] * np.exp(vocabulary.logit_scale * below_top)
    return scores


def frequencies(
    segment: Segment,
    videos: Array,
    values: Array,
    pair: np.ufunc,
    floor: float,
    window_seconds: float,
    pairs: Array,
) -> tuple[Array, Array, Array]:
    """f, f_S and f_T of Eq. 5.8 to 5.12, from the videos' (microshots, m) values.

    `pairs` is (2, p), each pair once, and counts only where both values are above `floor`. The shapes are
    (videos, m), (videos, p) and, with the pairs first in their order and then reversed, (videos, 2p).
    """
    rows, starts = rows_of(segment, "seconds", videos)
    seconds = segment["seconds"][rows, None].astype(np.float64)
    alone = np.add.reduceat(seconds * values, starts[:-1])
    values = values * (values > floor)
    together = np.add.reduceat(seconds * _paired(pair, values[:, pairs[0]], values[:, pairs[1]]), starts[:-1])

    runs, run_starts = rows_of(segment, "run_microshots", videos)
    owners = np.repeat(np.arange(len(videos)), np.diff(run_starts))
    microshots = segment["run_microshots"][runs] + starts[owners]
    begin, end = (
        segment[name][runs].astype(np.float64) for name in ("run_starts_seconds", "run_ends_seconds")
    )
    firsts, seconds_of_pairs = values[:, pairs.ravel()], values[:, pairs[::-1].ravel()]
    following = np.zeros((len(runs), pairs.size))
    early = late = np.arange(len(runs) if pairs.size else 0)
    while len(early):
        area = _area(end[late] - begin[early], window_seconds) - _area(end[late] - end[early], window_seconds)
        area += _area(begin[late] - end[early], window_seconds) - _area(
            begin[late] - begin[early], window_seconds
        )
        counted = _paired(pair, firsts[microshots[early]], seconds_of_pairs[microshots[late]])
        following[early] += np.maximum(area, 0)[:, None] * counted
        in_video = late + 1 < run_starts[owners[early] + 1]
        early, late = early[in_video], late[in_video] + 1
        in_window = begin[late] - end[early] < window_seconds
        early, late = early[in_window], late[in_window]
    return alone, together, np.add.reduceat(following, run_starts[:-1])


def _paired(pair: np.ufunc, first: Array, second: Array) -> Array:
    counted: Array = pair(first, second) * ((first > 0) & (second > 0))
    return counted


def _area(gap_seconds: Array, window_seconds: float) -> Array:
    """The second integral of "the gap is above zero and within the window"."""
    area: Array = (np.maximum(gap_seconds, 0) ** 2 - np.maximum(gap_seconds - window_seconds, 0) ** 2) / 2
    return area
