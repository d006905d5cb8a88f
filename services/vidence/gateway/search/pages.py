"""A page of any method's ranking, with the scorer's probability, moments and reasons on each hit."""

import dataclasses

from vidence.common.query.methods import METHODS
from vidence.gateway.search import described, microshot_route, ranker_route
from vidence.gateway.search.query import Page, SearchQuery
from vidence.internal.v1.ranker_pb2 import ExplainRequest, Rank
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceStub

# A filter on probability gives up after this many videos in a row have failed it.
_BATCH = 100


def page(search: SearchQuery, after: Rank | None, size: int) -> Page:
    route = described.route(ranker_route.page if METHODS[search.method].ranker else microshot_route.page)
    if not search.min_probability:
        found = route(search, after, size)
        return found if search.scores_only else explained(search, found)
    # Outside the order of probability, a video that passes may follow one that does not.
    kept, missing = [], set()
    while True:
        batch = explained(search, route(search, after, max(_BATCH, size)))
        passed = [it for it in batch.candidates if it.probability >= search.min_probability]
        kept += passed
        missing |= batch.missing_shards
        ran_out = len(passed) < len(batch.candidates) if batch.prepared.by_probability else not passed
        if len(kept) > size or ran_out or not batch.has_more:
            return dataclasses.replace(
                batch, candidates=kept[:size], has_more=len(kept) > size, missing_shards=missing
            )
        after = batch.candidates[-1].rank


def explained(search: SearchQuery, found: Page) -> Page:
    """The shards that hold the videos fill in the candidates."""
    by_key, rankers = (
        {it.video_key: it for it in found.candidates},
        search.shards("ranker", RankerServiceStub),
    )
    request = ExplainRequest(
        plan=found.prepared.plan,
        video_keys=by_key,
        min_probability=search.min_probability,
        every_moment=search.every_moment,
    )
    for answer in rankers.send(lambda stub: stub.Explain, request):
        for reasons in answer.candidates:
            by_key[reasons.video_key].MergeFrom(reasons)
    return dataclasses.replace(found, missing_shards=found.missing_shards | rankers.missing)
