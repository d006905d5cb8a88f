"""A search as one or more steps in order, and what a video shows of them."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.lazy import lazy
from vidence.common.runtime.access import caller
from vidence.gateway.matching import order, reading, spans
from vidence.gateway.matching.probes import Probes, probability
from vidence.gateway.matching.views import View
from vidence.gateway.search.query import Query
from vidence.internal.v1.ranker_pb2 import Evidence
from vidence.v1.search_pb2 import SearchRequest

_MOMENTS_PER_HIT = 3


@dataclass(frozen=True)
class Finding:
    strength: float  # the log-odds of one step, or the log-probability of a chain
    probability: float
    # Most findings are never shown, so their moments wait until they are asked for.
    find_moments: Callable[[], list[Evidence]]

    @lazy
    def moments(self) -> list[Evidence]:
        return self.find_moments()


@dataclass(frozen=True)
class Steps:
    queries: Sequence[Query]
    within_seconds: float
    min_probability: float

    @property
    def first(self) -> Query:
        return self.queries[0]

    @property
    def in_order(self) -> bool:
        return len(self.queries) > 1

    @lazy
    def probes(self) -> Probes:
        lift = reading.lift_of(self.first.library, caller.get().confined_to)
        return Probes.joined(
            [
                reading.probe_of(
                    it.library,
                    it.text,
                    [one.record for one in it.like],
                    [one.record for one in it.unlike],
                    lift,
                )
                for it in self.queries
            ]
        )

    @lazy
    def judged(self) -> dict[int, float]:
        """The probabilities of the videos that the user has spoken for or against."""
        return {it.video_key: 0.0 for it in self.first.unlike if not it.marked} | {
            it.video_key: 1.0 for it in self.first.like
        }

    def finding(self, key: int, view: View) -> Finding | None:
        """None if the video has too few runs to give each step its own."""
        log_odds = self.probes.of_runs(view)
        if not self.in_order:
            best = list(itertools.islice(spans.moments(view, log_odds[:, 0]), _MOMENTS_PER_HIT))
            return Finding(best[0].score, self.judged.get(key, best[0].probability), lambda: best)
        chain = order.best_chain(log_odds, view.run_bounds_seconds, self.within_seconds)
        if chain is None:
            return None
        strength, runs = chain
        # Steps tend to come together, so the product of their probabilities would understate the chain's.
        weakest = probability(log_odds[runs, np.arange(len(runs))].min())
        return Finding(strength, float(weakest), lambda: spans.step_moments(view, log_odds, runs))


def _check(request: SearchRequest) -> None:
    if not 0 <= request.min_probability <= 1:
        raise InvalidInput(
            f"The minimum probability is {request.min_probability:g}, and must be from 0 to 1."
        )
    if len(request.then) >= limits.STEPS:
        raise InvalidInput(f"There are {len(request.then) + 1:,} steps, and the limit is {limits.STEPS}.")
    if request.HasField("within_seconds"):
        if not request.then:
            raise InvalidInput("A window limits the gap between steps, but the search has only one step.")
        if not request.within_seconds > 0:
            raise InvalidInput(
                f"The window is {request.within_seconds:g} seconds, and must be more than zero. "
                "Leave it out to allow any gap."
            )
    for number, step in enumerate(request.then, 2):
        if not (step.text.strip() or step.like or step.event):
            raise InvalidInput(f"Step {number} is empty: give it words, an example or a saved event.")


def window_of(request: SearchRequest) -> float:
    return request.within_seconds if request.HasField("within_seconds") else math.inf


def requests_of(request: SearchRequest) -> list[SearchRequest]:
    """Each step as a search of its own, among the same videos."""
    _check(request)
    later = (
        SearchRequest(
            text=it.text,
            like=it.like,
            event=it.event,
            filter=request.filter,
            allow_partial=request.allow_partial,
        )
        for it in request.then
    )
    return [request, *later]
