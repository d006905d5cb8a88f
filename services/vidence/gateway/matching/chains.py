"""Routes a search for events in order: each step finds videos, and the best are tried for a chain."""

import contextvars
import dataclasses
import math
import textwrap
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vidence.common.query.likely import LIKELY
from vidence.common.storage.arrays import Array
from vidence.gateway.matching import reading
from vidence.gateway.matching.probes import probability
from vidence.gateway.matching.steps import Steps
from vidence.gateway.search.methods import METHODS
from vidence.gateway.search.query import Page
from vidence.gateway.search.ranker_route import order_of
from vidence.internal.v1.ranker_pb2 import Candidate, Rank

_DEPTH = 2_000
_CANDIDATES = 300
_STEPS_AT_ONCE = 4


def page(steps: Steps, after: Rank | None, size: int) -> Page:
    # This embeds the texts in turn. Two at once would make the detector load its text model a second time.
    probes = steps.probes
    rankings = _rankings(steps)
    tie_breaks = {it.video_key: it.rank.tie_break for ranking in rankings for it in ranking.candidates}
    views = reading.views_of(steps.first.library, _promising(rankings, tie_breaks), steps.first.pool)
    findings = {key: finding for key, view in views.items() if (finding := steps.finding(key, view))}
    found = [
        Candidate(
            video_key=key, rank=Rank(score=it.strength, tie_break=tie_breaks[key]), probability=it.probability
        )
        for key, it in findings.items()
    ]
    notes = [note for ranking in rankings for note in ranking.notes]
    if views and not any(it.probability >= LIKELY for it in found):
        notes += _why_not(steps, np.array([probes.of_frames(it).max(axis=0) for it in views.values()]))
    wanted = sorted(
        (
            it
            for it in found
            if it.probability >= steps.min_probability and (not after or order_of(it.rank) > order_of(after))
        ),
        key=lambda it: order_of(it.rank),
    )
    for candidate in wanted[:size]:
        candidate.evidence.extend(findings[candidate.video_key].moments)
    missing = set().union(*(ranking.missing_shards for ranking in rankings))
    return Page(wanted[:size], len(wanted) > size, missing, list(dict.fromkeys(notes)))


def _rankings(steps: Steps) -> list[Page]:
    # Not the query's pool, whose threads the routes wait for.
    with ThreadPoolExecutor(_STEPS_AT_ONCE, "step") as pool:
        futures = [
            pool.submit(contextvars.copy_context().run, METHODS[it.method].route, it, None, _DEPTH)
            for it in (dataclasses.replace(query, scores_only=True, may_miss=True) for query in steps.queries)
        ]
        return [future.result() for future in futures]


def _promising(rankings: Sequence[Page], tie_breaks: dict[int, int]) -> list[int]:
    """The videos with the lowest product of their ranks."""
    products = dict.fromkeys(tie_breaks, 1)
    for ranking in rankings:
        ranks = {it.video_key: rank for rank, it in enumerate(ranking.candidates, 1)}
        products = {key: product * ranks.get(key, 10 * _DEPTH) for key, product in products.items()}
    return sorted(products, key=lambda key: (products[key], tie_breaks[key]))[:_CANDIDATES]


def _why_not(steps: Steps, best_log_odds: Array) -> Iterator[str]:
    """From each video's best frame for each step: (videos, steps)."""
    likely = probability(best_log_odds) >= LIKELY
    for number in np.flatnonzero(~likely.any(axis=0)).tolist():
        query = steps.queries[number]
        name = textwrap.shorten(query.text or query.like[0].label, 60, placeholder="…")
        yield f"Step {number + 1} ({name}) has no likely match in any video."
    if likely.all(axis=1).any():
        window = f" within {steps.within_seconds:g} s" if math.isfinite(steps.within_seconds) else ""
        yield f"Some video is likely to show every step, but none in this order{window}."
    elif likely.any(axis=0).all():
        yield "Each step has a likely match, but no one video has them all."
