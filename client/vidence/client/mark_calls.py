"""The calls that go with searching by marked moments."""

from dataclasses import dataclass

from vidence.client.connection import Connected
from vidence.client.event_calls import Judgment
from vidence.client.references import wire_text
from vidence.v1 import marks_pb2 as api


@dataclass(frozen=True)
class NegativeCluster:
    members: tuple[Judgment, ...]  # the most typical first
    concepts: tuple[str, ...]


class MarkCalls(Connected):
    def negative_clusters(self, event: str) -> list[NegativeCluster]:
        """The groups into which quick rejection sorts a saved event's negative moments, the largest first."""
        request = api.ListNegativeClustersRequest(event=wire_text(event))
        listed = self._connection.call(self._connection.marks.ListNegativeClusters, request)
        return [
            NegativeCluster(tuple(map(Judgment.of, it.members)), tuple(it.concepts)) for it in listed.clusters
        ]
