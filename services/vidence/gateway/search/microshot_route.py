"""Routes a query to the microshot service, any replica of which counts the votes of all shards."""

from vidence.gateway.search import ranker_route
from vidence.gateway.search.query import Page, SearchQuery
from vidence.internal.v1.microshot_pb2 import QueryContext, VoteRequest
from vidence.internal.v1.microshot_pb2_grpc import MicroshotServiceStub
from vidence.internal.v1.ranker_pb2 import Rank


def page(search: SearchQuery, after: Rank | None, size: int) -> Page:
    request = VoteRequest(
        context=QueryContext(library=search.visible, allow_partial=search.allow_partial),
        scope=search.scope,
        method=search.method,
        settings=search.settings,
        like=[footage.to_message() for footage in search.like],
        sources=[footage.source for footage in search.like],
        unlike=[footage.to_message() for footage in search.unlike],
        limit=size + 1,
        after=after,
    )
    shards = search.shards("microshot", MicroshotServiceStub)
    votes = shards.ask_any(lambda shard: shard.call(lambda stub: stub.Vote, request))
    notes = [*votes.notes, *[f"The method '{search.method}' does not use words."] * bool(search.text)]
    prepared = ranker_route.for_scorer(search.library, search.steps, search.windows)
    more = len(votes.candidates) > size
    return Page(votes.candidates[:size], more, prepared, set(votes.missing_shards), [*notes, *prepared.notes])
