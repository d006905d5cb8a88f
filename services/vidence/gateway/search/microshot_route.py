"""Routes a query to the microshot service, any replica of which counts the votes of all shards."""

from vidence.gateway.search.query import Page, Query
from vidence.internal.v1.microshot_pb2 import QueryContext, VoteRequest
from vidence.internal.v1.microshot_pb2_grpc import MicroshotServiceStub
from vidence.internal.v1.ranker_pb2 import Rank


def page(query: Query, after: Rank | None, size: int) -> Page:
    request = VoteRequest(
        context=QueryContext(library=query.visible, allow_partial=query.allow_partial),
        scope=query.scope,
        method=query.method,
        settings=query.settings,
        like=[footage.to_message() for footage in query.like],
        sources=[footage.source for footage in query.like],
        unlike=[footage.to_message() for footage in query.unlike],
        limit=size + 1,
        after=after,
        scores_only=query.scores_only,
    )
    shards = query.shards("microshot", MicroshotServiceStub)
    votes = shards.ask_any(lambda shard: shard.call(lambda stub: stub.Vote, request))
    notes = [*votes.notes, *[f"The method '{query.method}' does not use words."] * bool(query.text)]
    return Page(votes.candidates[:size], len(votes.candidates) > size, set(votes.missing_shards), notes)
