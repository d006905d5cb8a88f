"""What a ranking method is, and the table of them."""

import importlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from pydantic import Field

from vidence.common.errors import InvalidInput
from vidence.common.index.segment import Segment
from vidence.common.query.method_options import MethodOptions
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.ranker.methods.query import Query

# All that scoring needs. Under "concepts" it has those that the query is about, the closest first.
Plan = Mapping[str, Array]

# Each is imported when it is asked for, because some need SciPy and scikit-learn, which load slowly.
_METHODS = {
    "auto": "auto.Auto",
    "bag": "mrf.Bag",
    "mrf": "mrf.Mrf",
    "learned-bag": "mrf.LearnedBag",
    "learned-mrf": "mrf.LearnedMrf",
    "svm": "svms.Svm",
    "svm-rank": "svms.SvmRank",
    "one-exemplar": "svms.OneExemplar",
    "fusion": "svms.Fusion",
}

Cost = Annotated[float, Field(ge=0.001, le=1_000)]


@dataclass(frozen=True)
class Reasons:
    microshot_scores: Array  # (N,)
    concepts: list[int]  # the strongest first
    pairs: list[tuple[int, int, bool]] = field(default_factory=list)  # true for one after the other


class Method(MethodOptions):
    """Its fields are its settings. A video's score must not depend on the segment that holds it."""

    # How many of the best videos `rerank` is given.
    candidates: ClassVar[int] = 0

    @abstractmethod
    def prepare(self, query: Query, vocabulary: Vocabulary) -> Plan: ...

    @abstractmethod
    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        """(videos,), of which only the `wanted` are read."""

    def shortlist(
        self, plan: Plan, segments: Sequence[Segment], wanted: Sequence[Array], count: int
    ) -> list[tuple[Array, Array]]:
        """For a method with `candidates`: the best wanted videos and their scores, by segment."""
        raise NotImplementedError

    @abstractmethod
    def explain(self, plan: Plan, segment: Segment, video: int, vocabulary: Vocabulary) -> Reasons: ...

    def count(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Plan:
        """This segment's part of what `Snapshot.totals` sums, in whole numbers."""
        return {}

    def vectors(self, name: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        """These videos' part of what `Snapshot.sample` gathers."""
        return {name: segment[name][videos]}

    def features(self, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        """What `rerank` needs, with one row for each of the videos, which ascend."""
        return {}

    def rerank(self, plan: Plan, features: Plan) -> Array:
        """(candidates,) scores, each above any that `score` gives."""
        return features["scores"]


def method_of(name: str, settings: Mapping[str, str]) -> Method:
    if name not in _METHODS:
        raise InvalidInput(f"The ranker has no method '{name}'.")
    module, _, kind = _METHODS[name].partition(".")
    method: type[Method] = getattr(importlib.import_module(f"vidence.ranker.methods.{module}"), kind)
    return method.parse(name, settings)
