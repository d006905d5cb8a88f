"""Routes a query through the ranker: prepare, score, finish, explain."""

import bisect
from collections.abc import Iterable, Sequence

from vidence.common.runtime.fan_out import FanOut
from vidence.gateway.search.query import Footage, Page, Query
from vidence.internal.v1 import ranker_pb2 as messages
from vidence.internal.v1.ranker_pb2 import Candidate, PreparedSearch, Rank
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceStub

Rankers = FanOut[RankerServiceStub]


def page(query: Query, after: Rank | None, size: int) -> Page:
    """The re-ranked candidates come first, and then all other videos by their first score."""
    rankers, cache = query.shards("ranker", RankerServiceStub), query.library.runtime.cache
    # Later pages go on with the first page's model and candidates, however the library has changed.
    cached = cache.get(query.cache_key) if after else None
    search = PreparedSearch.FromString(cached) if cached else _prepare(query, rankers)
    prepared, finished = search.prepared, search.finished

    found = _candidates([finished.ranking], after, size + 1)
    if len(found) <= size and (finished.has_rest or not prepared.candidates):
        limit, ranked = size + 1 - len(found), finished.ranking.video_keys
        answers = rankers.send(
            lambda stub: stub.Score,
            messages.ScoreRequest(
                plan=prepared.plan, limit=limit, after=after, except_keys=ranked, may_miss=query.may_miss
            ),
        )
        found += _candidates((answer.ranking for answer in answers), after, limit)
    if found[size:] and not (cached or query.may_miss):
        cache.put(query.cache_key, search.SerializeToString())
    if not query.scores_only:
        _explain(rankers, prepared.plan, found[:size])
    missing = rankers.missing | set(prepared.missing_shards)
    return Page(found[:size], len(found) > size, missing, prepared.notes, prepared.concepts)


def _prepare(query: Query, rankers: Rankers) -> PreparedSearch:
    request = messages.PrepareRequest(
        plan=messages.Plan(
            method=query.method, settings=query.settings, vocabulary=query.library.model().vocabulary
        ),
        text=query.text,
        like=map(Footage.to_message, query.like),
        unlike=map(Footage.to_message, query.unlike),
        library=query.visible,
        allow_partial=query.allow_partial,
    )
    prepared = rankers.ask_any(lambda ranker: ranker.call(lambda stub: stub.Prepare, request))
    if not prepared.candidates:
        return PreparedSearch(prepared=prepared)
    # One more than is re-ranked shows whether any video is left over.
    best = rankers.send(
        lambda stub: stub.Score,
        messages.ScoreRequest(plan=prepared.plan, limit=prepared.candidates + 1, with_features=True),
    )
    finish = messages.FinishRequest(plan=prepared.plan, shards=best)
    prepared.missing_shards.extend(rankers.missing)
    return PreparedSearch(
        prepared=prepared,
        finished=rankers.ask_any(lambda ranker: ranker.call(lambda stub: stub.Finish, finish)),
    )


def order_of(rank: Rank) -> tuple[float, int]:
    return -rank.score, rank.tie_break


def _candidates(rankings: Iterable[messages.Ranking], after: Rank | None, limit: int) -> list[Candidate]:
    """The best of those below `after`."""
    rows = sorted(
        (-score, tie, key)
        for it in rankings
        for key, score, tie in zip(it.video_keys, it.scores, it.tie_breaks, strict=True)
    )
    first = bisect.bisect(rows, order_of(after), key=lambda row: row[:2]) if after else 0
    return [
        Candidate(video_key=key, rank=Rank(score=-score, tie_break=tie))
        for score, tie, key in rows[first : first + limit]
    ]


def _explain(rankers: Rankers, plan: messages.Plan, candidates: Sequence[Candidate]) -> None:
    by_key = {candidate.video_key: candidate for candidate in candidates}
    for answer in rankers.send(
        lambda stub: stub.Explain, messages.ExplainRequest(plan=plan, video_keys=by_key)
    ):
        for reasons in answer.candidates:
            by_key[reasons.video_key].MergeFrom(reasons)
