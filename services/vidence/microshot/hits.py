"""Turns votes into hits, which say which moment matched which mark."""

from collections.abc import Sequence

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.internal.v1.ranker_pb2 import Candidate, Evidence, Rank
from vidence.microshot import voting
from vidence.microshot.marks import Mark

_MOMENTS_PER_HIT = 3
_CONCEPTS_PER_HIT = 5


def page(ballot: voting.Ballot, after: Rank | None, limit: int) -> list[Candidate]:
    keys, totals, ties = voting.count(ballot)
    below = np.ones(len(keys), bool)
    if after:
        below = (totals < after.score) | ((totals == after.score) & (ties > after.tie_break))
    return [
        Candidate(video_key=keys[place], rank=Rank(score=totals[place], tie_break=ties[place]))
        for place in np.flatnonzero(below)[:limit]
    ]


def explain(candidate: Candidate, ballot: voting.Ballot, marks: Sequence[Mark]) -> None:
    """Add the moments with the most votes, each matched once with each example."""
    matches = ballot.matches
    own = np.flatnonzero(matches.video_keys == candidate.video_key)
    moments: dict[tuple[int, int], Evidence] = {}
    for row in own[np.argsort(-ballot.votes[own], kind="stable")]:
        example = marks[matches.marks[row]].example
        found = evidence(matches.spans_seconds[row], matches.concepts[row], example)
        moments.setdefault((example, matches.microshots[row]), found).score += ballot.votes[row]
    candidate.evidence.extend(sorted(moments.values(), key=lambda it: -it.score)[:_MOMENTS_PER_HIT])
    candidate.example = candidate.evidence[0].example
    shown = dict.fromkeys(concept for moment in candidate.evidence for concept in moment.concepts)
    candidate.concepts.extend(list(shown)[:_CONCEPTS_PER_HIT])


def evidence(span_seconds: Array, concepts: Array, example: int) -> Evidence:
    start, end = span_seconds
    return Evidence(start_seconds=start, end_seconds=end, concepts=concepts[concepts >= 0], example=example)
