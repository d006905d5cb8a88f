"""The moments that prove a match."""

import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.records import clear_concepts
from vidence.internal.v1.ranker_pb2 import Evidence

MOMENTS_PER_HIT = 3


def best_moments(segment: Segment, video: int, microshot_scores: Array) -> list[Evidence]:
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
                )
            )
            if len(moments) == MOMENTS_PER_HIT:
                break
    return moments
