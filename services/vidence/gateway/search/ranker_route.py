"""Routes a query through the ranker: prepare, score and finish."""

import bisect
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from vidence.common.runtime.fan_out import FanOut
from vidence.common.tracks.records import Record
from vidence.gateway.context import Library
from vidence.gateway.search import excerpts, footage
from vidence.gateway.search.query import Page, SearchQuery, Step
from vidence.internal.v1 import ranker_pb2 as messages
from vidence.internal.v1.ranker_pb2 import Candidate, PreparedSearch, Rank
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceStub

Rankers = FanOut[RankerServiceStub]

# Microshots, which bounds the size of a message and the memory that it takes to score.
_ASSESSED_AT_ONCE = 2_000


def page(search: SearchQuery, after: Rank | None, size: int) -> Page:
    """The re-ranked candidates come first, and then all other videos by their first score."""
    rankers, cache = search.shards("ranker", RankerServiceStub), search.library.runtime.cache
    # Later pages go on with the first page's model and candidates, however the library has changed.
    cached = cache.get(search.cache_key) if after else None
    kept = PreparedSearch.FromString(cached) if cached else _prepare(search, rankers)
    prepared, finished = kept.prepared, kept.finished

    found = _candidates([finished.ranking], after, size + 1)
    if len(found) <= size and (finished.has_rest or not prepared.candidates):
        limit, ranked = size + 1 - len(found), finished.ranking.video_keys
        answers = rankers.send(
            lambda stub: stub.Score,
            messages.ScoreRequest(plan=prepared.plan, limit=limit, after=after, except_keys=ranked),
        )
        found += _candidates((answer.ranking for answer in answers), after, limit)
    if found[size:] and not cached:
        cache.put(search.cache_key, kept.SerializeToString())
    missing = rankers.missing | set(prepared.missing_shards)
    notes = [*prepared.notes, *_why_no_chain(search, finished.steps_seen)]
    return Page(found[:size], len(found) > size, prepared, missing, notes)


def for_scorer(
    library: Library, steps: Sequence[Step], windows: Sequence[messages.Window] = ()
) -> messages.PrepareResponse:
    """Prepare only what the scorer needs, which does not depend on the library's videos."""
    plan = messages.Plan(vocabulary=library.model().vocabulary, windows=windows)
    request = messages.PrepareRequest(plan=plan, steps=map(Step.to_message, steps))
    return library.ranker.call(lambda stub: stub.Prepare, request)


def assess(
    library: Library,
    plan: messages.Plan,
    records: Iterable[tuple[int, Record]],
    each_event_from: float | None = None,
    every_moment_of: Iterable[int] = (),
) -> Iterator[messages.Assessment]:
    """Have the scorer judge some videos' keys and records, which need be in no index."""
    remaining = iter(records)
    while True:
        request = messages.AssessRequest(
            plan=plan, each_event_from=each_event_from, every_moment_of=every_moment_of
        )
        microshots = 0
        while microshots < _ASSESSED_AT_ONCE and (keyed := next(remaining, None)):
            record = excerpts.thinned(keyed[1], footage.MAX_MICROSHOTS)
            request.records.add(video_key=keyed[0], layers=record.to_layers())
            microshots += len(record.microshots.key_seconds)
        if not request.records:
            return
        yield from library.ranker.call(lambda stub: stub.Assess, request).assessments


def _prepare(search: SearchQuery, rankers: Rankers) -> PreparedSearch:
    request = messages.PrepareRequest(
        plan=messages.Plan(
            method=search.method,
            settings=search.settings,
            vocabulary=search.library.model().vocabulary,
            within_seconds=search.within_seconds,
            windows=search.windows,
        ),
        steps=map(Step.to_message, search.steps),
        library=search.visible,
        allow_partial=search.allow_partial,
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


def _candidates(rankings: Iterable[messages.Ranking], after: Rank | None, limit: int) -> list[Candidate]:
    """The best of those below `after`."""
    rows = sorted(
        (-score, tie, key)
        for it in rankings
        for key, score, tie in zip(it.video_keys, it.scores, it.tie_breaks, strict=True)
    )
    first = bisect.bisect(rows, (-after.score, after.tie_break), key=lambda row: row[:2]) if after else 0
    return [
        Candidate(video_key=key, rank=Rank(score=-score, tie_break=tie))
        for score, tie, key in rows[first : first + limit]
    ]


def _why_no_chain(search: SearchQuery, steps_seen: Sequence[bool]) -> Iterator[str]:
    if not steps_seen:
        return
    *each, together = steps_seen
    for number, (step, seen) in enumerate(zip(search.steps, each, strict=True), 1):
        if not seen:
            name = textwrap.shorten(
                step.asked or "".join(it.label for it in step.like[:1]), 60, placeholder="…"
            )
            yield f"Step {number} ({name}) has no likely match in any video."
    if together:
        window = f" within {search.within_seconds:g} s" if search.within_seconds else ""
        yield f"Some video is likely to show every step, but none in this order{window}."
    elif all(each):
        yield "Each step has a likely match, but no one video has them all."
