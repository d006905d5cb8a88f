"""AlertService on gRPC."""

import threading
from collections.abc import Iterator
from typing import Any

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.query.likely import POSSIBLE
from vidence.common.runtime.bus import Topic
from vidence.gateway import validation
from vidence.gateway.catalog import changes, events, lookup, matches
from vidence.gateway.catalog.database import Connection
from vidence.gateway.context import Library
from vidence.gateway.events.matcher import Matcher
from vidence.gateway.events.publisher import start_publishing
from vidence.gateway.events.service import EventService
from vidence.gateway.log_consumer import follow
from vidence.v1 import alerts_pb2 as api
from vidence.v1.alerts_pb2_grpc import AlertServiceServicer
from vidence.v1.search_pb2 import Example

_DEFAULT_PAGE_SIZE = 50
# An answer judges this much at most on either side of the moment's peak, all of which must be decoded.
_JUDGED_SECONDS = 15


class AlertService(AlertServiceServicer):
    def __init__(self, library: Library, event_service: EventService) -> None:
        self._event_service = event_service
        self._library, self._catalog, self._runtime = library, library.catalog, library.runtime
        self._matcher = Matcher(library)
        self._followers: set[threading.Event] = set()
        self._runtime.bus.listen(Topic.CHANGED, self._wake_followers)
        if self._runtime.embedded:
            self._runtime.bus.listen(Topic.CHANGED, lambda _: self._matcher.start())
        else:
            self._matcher.start()
            if self._runtime.settings.nats_url:
                start_publishing(library)

    def _wake_followers(self, _: bytes) -> None:
        for woken in list(self._followers):
            woken.set()

    def FollowMatches(
        self, request: api.FollowMatchesRequest, context: grpc.ServicerContext
    ) -> Iterator[api.FollowMatchesResponse]:
        with self._catalog.reading() as connection:
            wanted = _wanted(connection, request.filter)
            start = matches.EXPIRED if request.HasField("cursor") else matches.LAST
            cursor = request.cursor or changes.reader_cursor(connection, start)
            matches.check_cursor(connection, cursor)
        self._matcher.start()
        yield api.FollowMatchesResponse(cursor=cursor)

        def read(connection: Connection, after: int) -> tuple[list[api.Match], int]:
            page, end = matches.after(connection, after, wanted)
            if end > after:
                matches.check_cursor(connection, after)
            return page, end

        self._followers.add(woken := threading.Event())
        try:
            for page, end in follow(self._library, read, cursor, context.is_active, woken):
                yield from (api.FollowMatchesResponse(match=it, cursor=it.cursor) for it in page)
                if end > (page[-1].cursor if page else cursor):
                    yield api.FollowMatchesResponse(cursor=end)
                cursor = end
        finally:
            self._followers.remove(woken)

    def ListMatches(
        self, request: api.ListMatchesRequest, context: grpc.ServicerContext
    ) -> api.ListMatchesResponse:
        size = validation.page_size_or(_DEFAULT_PAGE_SIZE, request.page_size)
        if self._runtime.embedded:
            self._matcher.catch_up()  # the process that indexed may have ended before it had
        with self._catalog.reading() as connection:
            last = changes.reader_cursor(connection, matches.LAST)
            wanted = _wanted(connection, request.filter)
            page = matches.newest(connection, wanted, request.before_cursor or last + 1, size)
        return api.ListMatchesResponse(matches=page, cursor=last)

    def AnswerMatch(
        self, request: api.AnswerMatchRequest, context: grpc.ServicerContext
    ) -> api.AnswerMatchResponse:
        if not request.HasField("answer"):
            raise InvalidInput("answer must be true for Yes, or false for No.")
        with self._catalog.reading() as connection:
            match, before = matches.with_answer(connection, request.match_id, events.owner())
        moment, video = match.moment, match.video.video_id
        span: dict[str, Any] = {
            "start_seconds": max(moment.start_seconds, moment.peak_seconds - _JUDGED_SECONDS),
            "end_seconds": min(moment.end_seconds, moment.peak_seconds + _JUDGED_SECONDS),
        }
        earlier = [Example(video=video, **before["span"])] if before else []
        self._event_service.teach(match.event, Example(video=video, **span), request.answer, earlier, context)
        with self._catalog.writing() as connection:
            matches.note_answer(connection, match.match_id, {"relevant": request.answer, "span": span})
        match.answer = request.answer
        return api.AnswerMatchResponse(match=match)


def _wanted(connection: Connection, asked: api.MatchFilter) -> lookup.Condition:
    least = asked.min_probability if asked.HasField("min_probability") else None
    if least is not None and not POSSIBLE <= least <= 1:
        raise InvalidInput(
            f"The minimum probability is {least:g}, but matches are kept only from {POSSIBLE:g} to 1."
        )
    if len(asked.events) > limits.PAGE_SIZE:
        raise InvalidInput(f"Name {limits.PAGE_SIZE:,} events at most, or none to get the matches of all.")
    return matches.chosen(least, events.owner(), [events.get(connection, name).name for name in asked.events])
