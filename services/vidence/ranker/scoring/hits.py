"""Turns a video's curves into what a user is shown: a probability, moments and reasons."""

import itertools
from collections.abc import Iterator

import numpy as np

from vidence.common.query.likely import LIKELY
from vidence.common.similarity import dot
from vidence.common.tracks.records import PICTURE
from vidence.internal.v1.ranker_pb2 import Candidate, Evidence
from vidence.ranker.scoring.calibration import probability
from vidence.ranker.scoring.chains import best_chain
from vidence.ranker.scoring.moments import Stretch, step_moments
from vidence.ranker.scoring.other_tracks import ABSENT
from vidence.ranker.scoring.reasons import clear_concepts
from vidence.ranker.scoring.scorer import Curves, Scorer

_MOMENTS_PER_HIT = 3
# A concept speaks for a match if it is this near to what the query means.
_RELATED = 0.3


def of_steps(scorer: Scorer, curves: Curves, least: float = 0, *, every_moment: bool = False) -> Candidate:
    """The scorer's events are steps in order. A video less probable than `least` gets no evidence."""
    hit, log_odds = Candidate(video_key=curves.segment["keys"][curves.video], probability=0), curves.log_odds
    if not (peaks := best_chain(log_odds, curves.runs, scorer.within_seconds)):
        return hit
    if (weakest := log_odds[peaks, range(len(peaks))].min()) <= ABSENT:
        return hit
    hit.probability = 1 if hit.video_key in scorer.accepted_keys else float(probability(weakest))
    if hit.probability < least:
        return hit
    if peaks[1:]:
        passages = curves.found.passages(curves.leaders)
        moments = list(enumerate(step_moments(curves.runs, log_odds, curves.rejected, passages, peaks)))
    else:
        found = curves.localiser(0).moments()
        best = [] if every_moment else [next(found)]
        floor = max(least if every_moment else LIKELY, 1e-15)  # which leaves out what is rejected
        more = itertools.takewhile(lambda it: probability(log_odds[it.peak, 0]) >= floor, found)
        listed = (
            sorted(more, key=lambda it: it.first)
            if every_moment
            else itertools.islice(more, _MOMENTS_PER_HIT - 1)
        )
        moments = [(0, moment) for moment in (*best, *listed)]
    hit.evidence.extend(_evidence(scorer, curves, *moment) for moment in moments)
    seen = list(dict.fromkeys(concept for moment in hit.evidence for concept in moment.concepts))
    topics = np.concatenate([event.topics for event in scorer.events])
    if seen and len(topics):
        hit.concepts.extend(
            itertools.compress(seen, dot(scorer.vocabulary.centred[seen], topics).max(axis=1) >= _RELATED)
        )
    if hit.evidence and hit.evidence[0].HasField("example"):
        hit.example = hit.evidence[0].example
    return hit


def of_each_event(
    scorer: Scorer, curves: Curves, least: float, *, every_moment: bool = False
) -> Iterator[tuple[int, Candidate]]:
    """Each event that is at least that probable, with its best moment, or with all such in order of time."""
    for event in np.flatnonzero(probability(curves.log_odds.max(axis=0)) >= least).tolist():
        moments = curves.localiser(event).moments()
        found = (_evidence(scorer, curves, event, moment) for moment in moments)
        best = next(found)
        more = itertools.takewhile(lambda it: it.probability >= least, found if every_moment else ())
        evidence = sorted([best, *more], key=lambda it: it.start_seconds)
        key = curves.segment["keys"][curves.video]
        yield event, Candidate(video_key=key, probability=best.probability, evidence=evidence)


def _evidence(scorer: Scorer, curves: Curves, event: int, moment: Stretch) -> Evidence:
    runs, peak, segment = curves.runs, moment.peak, curves.segment
    row, log_odds = curves.rows[peak], curves.log_odds[peak, event]
    middle = (runs.starts_seconds[peak] + runs.ends_seconds[peak]) / 2
    evidence = Evidence(
        track=PICTURE,
        start_seconds=runs.starts_seconds[moment.first],
        end_seconds=runs.ends_seconds[moment.last],
        peak_seconds=runs.key_seconds[peak] if runs.seen[peak] else middle,
        score=log_odds,
        probability=float(probability(log_odds)),
    )
    if (leader := curves.leaders[peak, event]) >= 0:
        evidence.track, evidence.text = curves.found.tracks[leader], curves.found.spans[leader].text
        evidence.peak_seconds = middle
        return evidence
    named = scorer.events[event].named.tolist() if log_odds > 0 else ()
    evidence.concepts.extend(clear_concepts(scorer.vocabulary, segment, row, named))
    # A hit names only the examples of its first step.
    if len(examples := scorer.events[0].examples[: 0 if event else None]):
        evidence.example = int(dot(segment["embeddings"][row][None], examples).argmax())
    return evidence
