"""A page of any method's ranking, with a probability on each hit."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from vidence.gateway.matching import chains, reading
from vidence.gateway.matching.probes import probability
from vidence.gateway.matching.steps import Steps
from vidence.gateway.search.methods import METHODS
from vidence.gateway.search.query import Page
from vidence.internal.v1.ranker_pb2 import Candidate, Rank

# A filter on probability gives up after this many videos in a row have failed it.
_BATCH = 100


def page(steps: Steps, after: Rank | None, size: int) -> Page:
    query = steps.first
    if steps.in_order:
        found = chains.page(steps, after, size)
    elif steps.min_probability:
        found = _filtered(steps, after, size)
    else:
        found = METHODS[query.method].route(query, after, size)
        if query.scores_only:
            return found
        _assess(steps, found.candidates)
    if reading.calibration_of(query.library).microshots:
        return found
    note = "No calibration is fitted for this library's model, so the probabilities are only rough."
    return dataclasses.replace(found, notes=[*found.notes, note])


def _filtered(steps: Steps, after: Rank | None, size: int) -> Page:
    """Probabilities fall down a ranking, though not strictly, so this reads on until they have run out."""
    kept: list[Candidate] = []
    missing: set[int] = set()
    while True:
        batch = METHODS[steps.first.method].route(steps.first, after, max(_BATCH, size))
        _assess(steps, batch.candidates)
        passed = [it for it in batch.candidates if it.probability >= steps.min_probability]
        kept += passed
        missing |= batch.missing_shards
        if len(kept) > size or not (passed and batch.has_more):
            return Page(kept[:size], len(kept) > size, missing, batch.notes, batch.concepts)
        after = batch.candidates[-1].rank


def _assess(steps: Steps, candidates: Sequence[Candidate]) -> None:
    views = reading.views_of(steps.first.library, [it.video_key for it in candidates], steps.first.pool)
    for candidate in candidates:
        if view := views.get(candidate.video_key):
            chances = probability(steps.probes.of_runs(view)[:, 0])
            candidate.probability = steps.judged.get(candidate.video_key, chances.max())
            for moment in candidate.evidence:
                middle = (moment.start_seconds + moment.end_seconds) / 2
                moment.probability = chances[np.searchsorted(view.run_bounds_seconds[1:-1], middle)]
