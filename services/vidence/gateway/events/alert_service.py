"""AlertService on gRPC."""

from collections.abc import Iterator

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.query.likely import LIKELY, POSSIBLE
from vidence.common.runtime.bus import Topic
from vidence.gateway import validation
from vidence.gateway.catalog import changes, events, lookup, matches
from vidence.gateway.catalog.database import Connection
from vidence.gateway.context import Library
from vidence.gateway.events.matcher import Matcher
from vidence.gateway.events.publisher import start_publishing
from vidence.gateway.log_consumer import follow
from vidence.v1 import alerts_pb2 as api
from vidence.v1.alerts_pb2_grpc import AlertServiceServicer

_DEFAULT_PAGE_SIZE = 50


class AlertService(AlertServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library, self._catalog, self._runtime = library, library.catalog, library.runtime
        self._matcher = Matcher(library)
        if self._runtime.embedded:
            self._runtime.bus.listen(Topic.CHANGED, lambda _: self._matcher.start())
        else:
            self._matcher.start()
            if self._runtime.settings.nats_url:
                start_publishing(library)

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

        for page, end in follow(self._library, read, cursor, context.is_active):
            yield from (api.FollowMatchesResponse(match=it, cursor=it.cursor) for it in page)
            if end > (page[-1].cursor if page else cursor):
                yield api.FollowMatchesResponse(cursor=end)
            cursor = end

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


def _wanted(connection: Connection, asked: api.MatchFilter) -> lookup.Condition:
    least = asked.min_probability if asked.HasField("min_probability") else LIKELY
    if not POSSIBLE <= least <= 1:
        raise InvalidInput(
            f"The minimum probability is {least:g}, but matches are kept only from {POSSIBLE:g} to 1."
        )
    if len(asked.events) > limits.PAGE_SIZE:
        raise InvalidInput(f"Name {limits.PAGE_SIZE:,} events at most, or none to get the matches of all.")
    return matches.chosen(least, events.owner(), [events.get(connection, name).name for name in asked.events])
