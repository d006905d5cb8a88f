"""Why a video matches: its moments, its concepts, and the example that it resembles."""

import itertools
from collections import Counter

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.similarity import dot
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import clear_concepts
from vidence.internal.v1.ranker_pb2 import Candidate, Evidence, Pair
from vidence.ranker.methods.method import Reasons

MOMENTS_PER_HIT = 3
CONCEPTS_PER_HIT = 5
PAIRS_PER_HIT = 3


def candidate(segment: Segment, video: int, reasons: Reasons, examples: Array) -> Candidate:
    """`examples` is the (examples, D) means of the positive ones."""
    resemblance = dot(segment.rows("embeddings", video), examples) if len(examples) else None
    return Candidate(
        video_key=segment["keys"][video],
        evidence=_best_moments(segment, video, reasons.microshot_scores, resemblance),
        concepts=reasons.concepts[:CONCEPTS_PER_HIT],
        pairs=[Pair(first=a, second=b, in_sequence=after) for a, b, after in reasons.pairs[:PAIRS_PER_HIT]],
        example=None if resemblance is None else resemblance.max(axis=0).argmax(),
    )


def shared_concepts(segment: Segment, video: int, concepts: Array, microshot_scores: Array) -> Reasons:
    """For a method that weighs no single concept: those of the query that the best microshots show."""
    wanted, best = set(concepts.tolist()), np.argsort(-microshot_scores, kind="stable")[:MOMENTS_PER_HIT]
    seen = [
        [it for it in frame if it in wanted] for frame in segment.rows("frame_concepts", video)[best].tolist()
    ]
    pairs = Counter(tuple(sorted(pair)) for frame in seen for pair in itertools.combinations(frame, 2))
    return Reasons(
        microshot_scores,
        list(dict.fromkeys(itertools.chain(*seen))),
        [(first, second, False) for (first, second), _ in pairs.most_common()],
    )


def _best_moments(
    segment: Segment, video: int, microshot_scores: Array, resemblance: Array | None
) -> list[Evidence]:
    """The best microshots that do not overlap, the best first."""
    spans, concepts, scores = (
        segment.rows(name, video) for name in ("spans_seconds", "frame_concepts", "frame_scores")
    )
    moments: list[Evidence] = []
    for microshot in np.argsort(-microshot_scores, kind="stable"):
        start, end = spans[microshot].tolist()
        if all(end <= moment.start_seconds or moment.end_seconds <= start for moment in moments):
            moments.append(
                Evidence(
                    start_seconds=start,
                    end_seconds=end,
                    score=microshot_scores[microshot],
                    concepts=clear_concepts(concepts[microshot], scores[microshot]),
                    example=None if resemblance is None else resemblance[microshot].argmax(),
                )
            )
            if len(moments) == MOMENTS_PER_HIT:
                break
    return moments
