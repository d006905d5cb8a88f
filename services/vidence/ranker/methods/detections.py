"""The selected concepts in each microshot, Boolean or scored: Can (2015), sections 5.1.3 and 5.3.2."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from vidence.common.index.neighbours import take
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import paired_dot
from vidence.common.storage.arrays import Array
from vidence.ranker.blocks import widened

# So many embeddings stay in the CPU's cache once they have been widened.
_ROWS_AT_ONCE = 1_024


@dataclass(frozen=True)
class InvertedIndex:
    """For each concept, the videos that have it among a microshot's top k."""

    ends: Array  # (concepts,) of each one's stretch of `videos`
    videos: Array  # with repeats

    @classmethod
    def of(cls, segment: Segment) -> Self:
        top = segment["frame_concepts"]
        # NumPy sorts narrow integers by radix.
        order = np.argsort(top.astype(np.min_scalar_type(top.max())), axis=None, kind="stable")
        counts = np.diff(segment.offsets("frame_concepts")) * top.shape[1]
        videos = np.repeat(np.arange(len(segment), dtype=np.int32), counts)
        return cls(np.cumsum(np.bincount(top.ravel())), videos[order])


# Both are made when a segment is first asked, so that only the MRF pays for them.
_inverted: WeakKeyDictionary[Segment, InvertedIndex] = WeakKeyDictionary()
_top_cosines: WeakKeyDictionary[Segment, tuple[Vocabulary, Array]] = WeakKeyDictionary()


def videos_with(segment: Segment, concepts: Array) -> Array:
    """(videos,) bool"""
    if (index := _inverted.get(segment)) is None:
        index = _inverted[segment] = InvertedIndex.of(segment)
    found = np.zeros(len(segment), bool)
    for concept in concepts[concepts < len(index.ends)]:
        found[index.videos[index.ends[concept - 1] if concept else 0 : index.ends[concept]]] = True
    return found


def presence(segment: Segment, rows: Array, concepts: Array) -> Array:
    """Boolean concepts: (microshots, m) ones and zeros."""
    columns = np.full(concepts.max(initial=0) + 2, -1, np.int8)
    columns[concepts] = np.arange(len(concepts))
    selected = columns.take(segment["frame_concepts"].take(rows, axis=0), mode="clip")
    found, present = np.flatnonzero(selected >= 0), np.zeros((len(rows), len(concepts)), np.float32)
    present[found // selected.shape[1], selected.take(found)] = 1
    return present


def confidence(segment: Segment, rows: Array, concepts: Array, vocabulary: Vocabulary) -> Array:
    """Scored concepts: (microshots, m) of the softmax, whose divisor the top concept's score gives."""
    selected, scores = (
        widened(vocabulary.embeddings[concepts]),
        np.empty((len(rows), len(concepts)), np.float32),
    )
    tops = _known_top_cosines(segment, vocabulary)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = rows[start : start + _ROWS_AT_ONCE]
        embeddings = widened(take(segment["embeddings"], block))
        # A product for each row, because one matrix product may round a row by where it lies.
        np.matvec(selected, embeddings, out=scores[start : start + _ROWS_AT_ONCE])
        if np.isnan(tops[block]).any():
            best = vocabulary.embeddings[segment["frame_concepts"][block, 0]]
            tops[block] = paired_dot(embeddings, widened(best))
    scores -= take(tops, rows)[:, None]
    scores *= vocabulary.logit_scale
    np.exp(scores, out=scores)
    scores *= take(segment["frame_scores"][:, :1], rows)
    return scores


def _known_top_cosines(segment: Segment, vocabulary: Vocabulary) -> Array:
    """(microshots,) each one's cosine to its top concept, which no query changes. NaN until it is needed."""
    known = _top_cosines.get(segment)
    if known is None or known[0] is not vocabulary:
        known = _top_cosines[segment] = vocabulary, np.full(len(segment["embeddings"]), np.nan, np.float32)
    return known[1]
