"""What a ranking method is. `vidence.common.query.methods` has the table of them."""

import importlib
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from vidence.common.errors import InvalidInput
from vidence.common.index.segment import Segment
from vidence.common.query.methods import METHODS, MethodOptions
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.internal.v1.ranker_pb2 import Pair
from vidence.ranker.methods.query import PreparingQuery

# All that a method needs to rank. Under "concepts" it has those that the query is about, the closest first.
Plan = Mapping[str, Array]

Cost = Annotated[float, Field(ge=0.001, le=1_000)]


class RankingMethod(MethodOptions):
    """Its fields are its settings."""

    @abstractmethod
    def prepare(self, query: PreparingQuery, vocabulary: Vocabulary) -> Plan: ...

    def pairs(self, plan: Plan, segment: Segment, video: int, vocabulary: Vocabulary) -> list[Pair]:
        """The pairs of concepts that add most to a video's score, if the method uses any."""
        return []

    def count(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Plan:
        """This segment's part of what `Snapshot.totals` sums, in whole numbers."""
        return {}

    def vectors(self, name: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        """These videos' part of what `Snapshot.sample` gathers."""
        return {name: segment[name][videos]}


class ThesisMethod(RankingMethod):
    """A method of Can (2015), which ranks by its own equations and not by the scorer."""

    @abstractmethod
    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        """(videos,), of which only the `wanted` are read. No score may depend on the video's segment."""


def method_of(name: str, settings: Mapping[str, str]) -> RankingMethod:
    """Each is imported when it is asked for, because some need SciPy and scikit-learn, which load slowly."""
    if name not in METHODS or not METHODS[name].ranker:
        raise InvalidInput(f"The ranker has no method '{name}'.")
    module, _, kind = METHODS[name].ranker.partition(".")
    method: type[RankingMethod] = getattr(importlib.import_module(f"vidence.ranker.methods.{module}"), kind)
    return method.parse(name, settings)
