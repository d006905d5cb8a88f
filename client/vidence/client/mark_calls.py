"""The calls that go with searching by marked moments."""

from collections.abc import Iterator
from dataclasses import dataclass

from vidence.client.connection import Connected
from vidence.client.event_calls import Judgment
from vidence.client.references import wire_text
from vidence.v1 import marks_pb2 as api


@dataclass(frozen=True)
class NegativeCluster:
    members: tuple[Judgment, ...]  # the most typical first
    concepts: tuple[str, ...]


@dataclass(frozen=True)
class DescriptorProgress:
    done: int
    total: int
    codebooks: str  # their version
    problem: str  # why the latest video could not be described


class MarkCalls(Connected):
    def add_descriptors(self, *, relearn: bool = False) -> Iterator[DescriptorProgress]:
        """Queue the hand-made descriptors of the videos that lack them, and follow them as they are made."""
        request = api.AddDescriptorsRequest(relearn=relearn)
        for step in self._connection.stream(self._connection.marks.AddDescriptors, request):
            yield DescriptorProgress(step.done, step.total, step.codebooks, step.problem)

    def negative_clusters(self, event: str) -> list[NegativeCluster]:
        """The groups into which quick rejection sorts a saved event's negative moments, the largest first."""
        request = api.ListNegativeClustersRequest(event=wire_text(event))
        listed = self._connection.call(self._connection.marks.ListNegativeClusters, request)
        return [
            NegativeCluster(tuple(map(Judgment.of, it.members)), tuple(it.concepts)) for it in listed.clusters
        ]
