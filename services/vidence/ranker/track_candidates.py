"""In a large shard, the videos in which a track other than the picture may have something to show."""

from collections.abc import Sequence

import numpy as np

from vidence.common.index.neighbours import nearest
from vidence.common.index.segment import Segment
from vidence.common.storage.arrays import Array
from vidence.common.tracks.letters import letters_of
from vidence.common.tracks.track import Question, Track
from vidence.ranker.scoring.other_tracks import Clause

# A plain query's sound and words add only the few videos that they are sure of.
_PLAIN_DIVISOR = 10
# A filter that leaves no more videos than this needs no index.
_SCANNED_VIDEOS = 500


def track_candidates(
    clauses: Sequence[Clause], searched: Sequence[tuple[Segment, Array]], count: int
) -> list[list[Array]]:
    """For each track of each clause, some videos of each segment."""
    found = []
    for clause in clauses:
        question, own_count = (
            clause.question,
            count if clause.question.outright else 1 + count // _PLAIN_DIVISOR,
        )
        for track in clause.tracks:
            if track.sound_column:
                found.append(_nearest_sounds(track.sound_column, question, searched, own_count))
            else:
                found.append([_retrieved(track, question, *it, own_count) for it in searched])
    return found


def _nearest_sounds(
    column: str, question: Question, searched: Sequence[tuple[Segment, Array]], count: int
) -> list[Array]:
    segments, allowed = zip(*searched, strict=True)
    if not any(len(it[column]) for it in segments) or (wanted := question.sound_embedding()) is None:
        return [np.zeros(0, np.int64)] * len(searched)
    found = nearest(segments, allowed, column, wanted, count, one_per_video=True)
    return [found.videos[found.segments == number] for number in range(len(searched))]


def _retrieved(track: Track, question: Question, segment: Segment, wanted: Array, count: int) -> Array:
    if not track.retriever or (track.letters_column and not len(segment[track.letters_column])):
        return np.zeros(0, np.int64)
    index = segment.text_indexes.get(track.letters_column)
    if index and np.count_nonzero(wanted) > _SCANNED_VIDEOS:
        return index.videos(letters_of(question.words), wanted, count, question.outright)
    return np.array([it.video for it in track.retriever(question, segment, np.flatnonzero(wanted))], np.int64)
