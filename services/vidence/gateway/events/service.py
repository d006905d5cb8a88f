"""EventService on gRPC."""

from datetime import UTC, datetime

import grpc
from sqlalchemy import Connection

from vidence.common import limits
from vidence.common.errors import Conflict
from vidence.common.timestamps import timestamp
from vidence.gateway import validation
from vidence.gateway.catalog import events
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.gateway.events import standing
from vidence.gateway.search import examples, footage, methods
from vidence.gateway.search.service import query_text
from vidence.v1 import events_pb2 as api
from vidence.v1.events_pb2_grpc import EventServiceServicer


class EventService(EventServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library = library
        self._catalog = library.catalog

    def SaveEvent(
        self, request: api.SaveEventRequest, context: grpc.ServicerContext
    ) -> api.SaveEventResponse:
        event = request.event
        validation.check_text("The event's name", event.name, limits.NAME_CHARACTERS, required=True)
        text, (method, _) = query_text(event.text), methods.parse(event.method)
        methods.check_fit(method, has_words=bool(text), has_examples=bool(event.like))
        judgments = self._readable(examples.judgments(self._library, event.like, event.unlike))
        with self._catalog.writing() as connection:
            if not request.replace and events.find(connection, event.name):
                raise Conflict(
                    f"An event named '{event.name}' is saved already: replace it, or add judgments."
                )
            events.write_judgments(
                connection, events.put(connection, event.name, text, event.method), judgments
            )
            saved = _read(connection, events.get(connection, event.name))
        standing.prepare(self._library, event.name)
        return api.SaveEventResponse(event=saved)

    def JudgeEvent(
        self, request: api.JudgeEventRequest, context: grpc.ServicerContext
    ) -> api.JudgeEventResponse:
        later = self._readable(examples.judgments(self._library, request.like, request.unlike))
        forgotten = {judgment.source for judgment in examples.judgments(self._library, request.forget, [])}
        with self._catalog.writing() as connection:
            key = events.key_of(connection, request.name)
            earlier = [it for it in events.read_judgments(connection, key) if it.source not in forgotten]
            events.write_judgments(connection, key, examples.revised(earlier, later))
            judged = _read(connection, events.get(connection, request.name))
        standing.prepare(self._library, request.name)
        return api.JudgeEventResponse(event=judged)

    def GetEvent(self, request: api.GetEventRequest, context: grpc.ServicerContext) -> api.GetEventResponse:
        with self._catalog.reading() as connection:
            return api.GetEventResponse(event=_read(connection, events.get(connection, request.name)))

    def ListEvents(
        self, request: api.ListEventsRequest, context: grpc.ServicerContext
    ) -> api.ListEventsResponse:
        with self._catalog.reading() as connection:
            return api.ListEventsResponse(
                events=[_read(connection, it) for it in events.all_events(connection)]
            )

    def DeleteEvent(
        self, request: api.DeleteEventRequest, context: grpc.ServicerContext
    ) -> api.DeleteEventResponse:
        with self._catalog.writing() as connection:
            events.delete(connection, events.key_of(connection, request.name))
        return api.DeleteEventResponse()

    def _readable(self, judgments: list[events.Judgment]) -> list[events.Judgment]:
        """An example that cannot be read is refused now, and not at every search of the event."""
        footage.read_all(self._library, judgments)
        return judgments


def _read(connection: Connection, event: AnyRow) -> api.Event:
    judgments = events.read_judgments(connection, event.key)
    return api.Event(
        name=event.name,
        text=event.text,
        method=event.method,
        like=[it.to_example() for it in judgments if it.relevant],
        unlike=[it.to_example() for it in judgments if not it.relevant],
        updated_at=timestamp(datetime.fromtimestamp(event.updated_at, UTC)),
    )
