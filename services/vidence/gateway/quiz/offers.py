"""Chooses the videos and microshots of a new round."""

import random
from typing import Any

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.gateway.catalog import events, rounds
from vidence.gateway.context import Library
from vidence.gateway.quiz import rules
from vidence.gateway.search.service import SearchService
from vidence.v1 import quiz_pb2 as api
from vidence.v1.search_pb2 import SearchRequest

# Where each video's evidence lies, by the video's key.
_Evidence = dict[int, list[float]]


def start_round(
    library: Library, search: SearchService, request: api.StartRoundRequest, context: grpc.ServicerContext
) -> str:
    """Return its id."""
    if request.kind not in api.RoundKind.values():
        raise InvalidInput(f"kind is {request.kind}, which is no kind of round.")
    with library.catalog.reading() as connection:
        event_key = events.key_of(connection, request.event)
        judgments = events.read_judgments(connection, event_key)
        known = rounds.known_answers(connection, event_key, request.filter)
        skipped = {
            row.video_key for row in rounds.concluded_questions(connection, event_key) if row.answer is None
        }
    can_score = len(set(known.values())) == 2
    if request.kind == api.ROUND_KIND_SCORED and not can_score:
        raise NotReady(
            "A scored round needs a video that shows the event and one that does not: import labels."
        )
    scored = can_score and request.kind != api.ROUND_KIND_TEACHING
    if scored:
        evidence: _Evidence = {key: [] for key in rules.draw(known)}
        for judgment in judgments:
            if judgment.video_key in evidence and judgment.relevant and judgment.start_seconds is not None:
                evidence[judgment.video_key].append(sum(judgment.extent_seconds) / 2)
    else:
        evidence = _most_instructive(library, search, request, judgments, skipped, context)
    asked = _questions(library, evidence, known if scored else {})
    with library.catalog.writing() as connection:
        return rounds.create(connection, events.key_of(connection, request.event), scored, asked)


def _most_instructive(
    library: Library,
    search: SearchService,
    request: api.StartRoundRequest,
    judgments: list[events.Judgment],
    skipped: set[int],
    context: grpc.ServicerContext,
) -> _Evidence:
    positives, negatives = ({it.source for it in judgments if it.relevant == side} for side in (True, False))
    stride = rules.teaching_stride(len(positives), len(negatives))
    settled = skipped | {judgment.video_key for judgment in judgments}
    depth = min(len(settled) + stride * rules.QUESTIONS, limits.PAGE_SIZE)
    hits = search.Search(
        SearchRequest(event=request.event, filter=request.filter, page_size=depth), context
    ).hits
    with library.catalog.reading() as connection:
        keys = rounds.keys_by_id(connection, [hit.video.video_id for hit in hits])
    fresh = [hit for hit in hits if hit.video.video_id in keys and keys[hit.video.video_id] not in settled]
    if not fresh:
        raise NotReady("Every video that this event finds has been judged or skipped already.")
    offered = fresh[:: max(1, min(stride, len(fresh) // rules.QUESTIONS))][: rules.QUESTIONS]
    return {keys[hit.video.video_id]: [moment.peak_seconds for moment in hit.moments[:1]] for hit in offered}


def _questions(library: Library, evidence: _Evidence, truths: dict[int, bool]) -> list[dict[str, Any]]:
    with library.catalog.reading() as connection:
        rows = rounds.videos_to_ask(connection, evidence)
    random.shuffle(rows)
    asked = []
    for row in rows:
        microshots = library.runtime.records.load(row.record).microshots
        offered = rules.offered_microshots(
            microshots.spans_seconds, microshots.interestingness, evidence[row.key]
        )
        spans, keys = microshots.spans_seconds[offered].tolist(), microshots.key_seconds[offered].tolist()
        times = [(start, key, end) for (start, end), key in zip(spans, keys, strict=True)]
        asked.append(
            {
                "video_key": row.key,
                "generation": row.generation,
                "microshots": times,
                "truth": truths.get(row.key),
            }
        )
    return asked
