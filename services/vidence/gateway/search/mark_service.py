"""MarkService on gRPC."""

from collections import Counter
from collections.abc import Iterator, Sequence

import grpc

from vidence.common.query import methods
from vidence.common.runtime.access import caller
from vidence.gateway.catalog import events
from vidence.gateway.context import Library
from vidence.gateway.ingest import descriptors
from vidence.gateway.ingest.dispatcher import Ingest
from vidence.gateway.search import footage
from vidence.internal.v1.microshot_pb2 import ClusterRequest, Group, QueryContext
from vidence.internal.v1.microshot_pb2_grpc import MicroshotServiceStub
from vidence.v1 import marks_pb2 as api
from vidence.v1.marks_pb2_grpc import MarkServiceServicer
from vidence.v1.video_pb2 import Filter

_CONCEPTS_PER_CLUSTER = 3


class MarkService(MarkServiceServicer):
    def __init__(self, library: Library, ingest: Ingest) -> None:
        self._library, self._ingest = library, ingest

    def ListNegativeClusters(
        self, request: api.ListNegativeClustersRequest, context: grpc.ServicerContext
    ) -> api.ListNegativeClustersResponse:
        library, head = self._library, self._library.catalog.head()
        with library.catalog.reading() as connection:
            event = events.get(connection, request.event)
            negatives = [it for it in events.read_judgments(connection, event.key) if not it.relevant]
            visible = library.scopes.of(connection, head, Filter())
        if not negatives:
            return api.ListNegativeClustersResponse()
        method, settings = methods.parse(event.method)
        asked = ClusterRequest(
            context=QueryContext(library=visible),
            settings={} if methods.METHODS[method].ranker else settings,
            unlike=[it.to_message() for it in footage.read_all(library, negatives)],
        )
        shard = library.runtime.peers.replicas("microshot", MicroshotServiceStub)
        groups, names = shard.call(lambda stub: stub.Cluster, asked).groups, library.model().concepts
        return api.ListNegativeClustersResponse(clusters=[_cluster(it, negatives, names) for it in groups])

    def AddDescriptors(
        self, request: api.AddDescriptorsRequest, context: grpc.ServicerContext
    ) -> Iterator[api.AddDescriptorsResponse]:
        caller.get().check_unconfined()
        yield from descriptors.add_all(
            self._library, self._ingest, context.is_active, relearn=request.relearn
        )


def _cluster(group: Group, negatives: Sequence[events.Judgment], names: Sequence[str]) -> api.NegativeCluster:
    shown = Counter(names[concept] for member in group.members for concept in member.concepts)
    cluster = api.NegativeCluster(concepts=[name for name, _ in shown.most_common(_CONCEPTS_PER_CLUSTER)])
    for member in group.members:
        example = negatives[member.example].to_example()
        example.start_seconds, example.end_seconds = (
            round(member.start_seconds, 3),
            round(member.end_seconds, 3),
        )
        cluster.members.append(example)
    return cluster
