"""EventService on gRPC."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import grpc

from vidence.common import limits
from vidence.common.errors import Conflict, InvalidInput, NotFound, NotReady, TimedOut, Unavailable
from vidence.common.query import methods
from vidence.common.query.likely import POSSIBLE
from vidence.common.timestamps import timestamp
from vidence.gateway import validation
from vidence.gateway.catalog import alerting, events
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.events import revision, standing
from vidence.gateway.search import examples, footage
from vidence.gateway.search.service import SearchService
from vidence.gateway.search.steps import Wish
from vidence.v1 import events_pb2 as api
from vidence.v1.events_pb2_grpc import EventServiceServicer
from vidence.v1.search_pb2 import Example, SearchRequest

_Judgments = list[events.Judgment]


class EventService(EventServiceServicer):
    def __init__(self, library: Library, search: SearchService) -> None:
        self._library = library
        self._catalog = library.catalog
        self._search = search

    def SaveEvent(
        self, request: api.SaveEventRequest, context: grpc.ServicerContext
    ) -> api.SaveEventResponse:
        event = _checked(request.event)
        judgments = self._readable(examples.judgments(self._library, event.like, event.unlike))
        self._try_out(event, judgments, context)
        with self._catalog.writing() as connection:
            if not request.replace and events.find(connection, event.name):
                raise Conflict(
                    f"An event named '{event.name}' is saved already: replace it, or add judgments."
                )
            saved = _store(connection, event, judgments)
        standing.prepare(self._library, event.name)
        return api.SaveEventResponse(event=saved)

    def JudgeEvent(
        self, request: api.JudgeEventRequest, context: grpc.ServicerContext
    ) -> api.JudgeEventResponse:
        later = self._readable(examples.judgments(self._library, request.like, request.unlike))
        forgotten = {judgment.source for judgment in examples.judgments(self._library, request.forget, [])}

        def revise(_: api.Event, earlier: _Judgments) -> _Judgments:
            return examples.revised([it for it in earlier if it.source not in forgotten], later)

        return api.JudgeEventResponse(event=self._change(request.name, revise, context))

    def EditEvent(
        self, request: api.EditEventRequest, context: grpc.ServicerContext
    ) -> api.EditEventResponse:
        later = self._readable(examples.judgments(self._library, request.like, request.unlike))
        unwanted = examples.judgments(self._library, request.withdraw, [])

        def revise(event: api.Event, earlier: _Judgments) -> _Judgments:
            if request.HasField("new_name"):
                event.name = request.new_name
            if request.HasField("text"):
                event.text = request.text
            if request.HasField("method"):
                event.method = request.method
            if request.HasField("without"):
                event.without[:] = request.without.phrases
            if request.alerting.HasField("filter"):
                event.alerting.ClearField("filter")
            event.alerting.MergeFrom(request.alerting)
            return revision.added(revision.withdrawn(earlier, unwanted), later)

        return api.EditEventResponse(event=self._change(request.name, revise, context))

    def teach(
        self,
        name: str,
        answer: Example,
        is_right: bool,
        before: Sequence[Example],
        context: grpc.ServicerContext,
    ) -> None:
        """Add the judgment of a match, in the place of any that an earlier answer made."""
        sides = ([answer], []) if is_right else ([], [answer])
        later = self._readable(examples.judgments(self._library, *sides))
        replaced = examples.judgments(self._library, before, [])

        def revise(_: api.Event, earlier: _Judgments) -> _Judgments:
            with suppress(NotFound):  # it has been withdrawn since
                earlier = revision.withdrawn(earlier, replaced)
            return revision.added(earlier, later)

        self._change(name, revise, context)

    def GetEvent(self, request: api.GetEventRequest, context: grpc.ServicerContext) -> api.GetEventResponse:
        standing.check(self._library, request.name)
        with self._catalog.reading() as connection:
            return api.GetEventResponse(event=_read(connection, events.get(connection, request.name)))

    def ListEvents(
        self, request: api.ListEventsRequest, context: grpc.ServicerContext
    ) -> api.ListEventsResponse:
        standing.check(self._library)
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

    def _change(
        self, name: str, revise: Callable[[api.Event, _Judgments], _Judgments], context: grpc.ServicerContext
    ) -> api.Event:
        """`revise` edits the event that it is given, and returns the judgments that the event is to have."""

        def revised(connection: Connection) -> tuple[api.Event, _Judgments]:
            row = events.get(connection, name)
            event = _read(connection, row)
            judgments = revise(event, events.read_judgments(connection, row.key))
            return _checked(event), judgments

        # The trial may take a while, so it holds no lock, and the change is then worked out once more.
        with self._catalog.reading() as connection:
            event, judgments = revised(connection)
        self._try_out(event, judgments, context)
        with self._catalog.writing() as connection:
            event, judgments = revised(connection)
            if event.name != name:
                events.rename(connection, name, event.name)
            changed = _store(connection, event, judgments)
        standing.prepare(self._library, changed.name)
        return changed

    def _try_out(self, event: api.Event, judgments: _Judgments, context: grpc.ServicerContext) -> None:
        """Refuse an event that a search would refuse. Only a method itself knows what its settings need."""
        _check_fit(event, judgments)
        if methods.parse(event.method)[0] != methods.DEFAULT or ":" in event.method:
            trial = SearchRequest(
                text=event.text,
                method=event.method,
                like=[it.to_example() for it in judgments if it.relevant],
                unlike=[it.to_example() for it in judgments if not it.relevant],
                page_size=1,
                scores_only=True,
            )
            # An event may be saved before the library has videos, or while a shard is down.
            with suppress(NotReady, Unavailable, TimedOut):
                self._search.Search(trial, context)

    def _readable(self, judgments: _Judgments) -> _Judgments:
        """An example that cannot be read is refused now, and not at every search of the event."""
        footage.read_all(self._library, judgments)
        return judgments


def _checked(event: api.Event) -> api.Event:
    validation.check_text("The event's name", event.name, limits.NAME_CHARACTERS, required=True)
    wish = Wish(event.text, event.without, [], event.method).tidied()
    event.text, event.without[:] = wish.text, wish.without
    _check_alerting(event.alerting)
    return event


def _check_alerting(settings: api.Alerting) -> None:
    if settings.HasField("threshold") and not POSSIBLE <= settings.threshold <= 1:
        raise InvalidInput(f"The threshold is {settings.threshold:g}, and must be from {POSSIBLE:g} to 1.")
    if not 0 <= settings.quiet_seconds < math.inf:
        raise InvalidInput("The quiet time must be zero or more seconds.")
    validation.check_filter("alerting.filter", settings.filter)


def _check_fit(event: api.Event, judgments: _Judgments) -> None:
    if not (event.text or event.without or any(it.relevant for it in judgments)):
        raise InvalidInput("That would leave the event empty: it needs words or a positive example.")
    Wish(event.text, event.without, judgments, event.method).check_fit()


def _store(connection: Connection, event: api.Event, judgments: _Judgments) -> api.Event:
    _check_fit(event, judgments)
    events.write_judgments(connection, events.put(connection, event), judgments)
    return _read(connection, events.get(connection, event.name))


def _read(connection: Connection, event: AnyRow) -> api.Event:
    judgments = events.read_judgments(connection, event.key)
    return api.Event(
        name=event.name,
        text=event.text,
        without=event.without,
        method=event.method,
        problem=event.problem,
        alerting=alerting.of_event(event),
        like=[it.to_example() for it in judgments if it.relevant],
        unlike=[it.to_example() for it in judgments if not it.relevant],
        updated_at=timestamp(datetime.fromtimestamp(event.updated_at, UTC)),
    )
