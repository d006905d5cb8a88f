"""The calls that keep saved events."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from vidence.client.connection import Connected
from vidence.client.examples import Examples, wire_examples
from vidence.client.references import wire_phrases, wire_text
from vidence.common.query.conditions import spelt
from vidence.v1 import events_pb2 as api
from vidence.v1 import search_pb2


@dataclass(frozen=True)
class Judgment:
    name: str
    video_id: str | None  # None for an outside file
    start_seconds: float | None
    end_seconds: float | None

    @classmethod
    def of(cls, example: search_pb2.Example) -> Self:
        return cls(
            example.name,
            example.video or None,
            example.start_seconds if example.HasField("start_seconds") else None,
            example.end_seconds if example.HasField("end_seconds") else None,
        )


@dataclass(frozen=True)
class Event:
    name: str
    text: str
    method: str
    like: tuple[Judgment, ...]
    unlike: tuple[Judgment, ...]
    updated_at: datetime
    without: tuple[str, ...]
    problem: str | None  # why it cannot run

    @classmethod
    def of(cls, event: api.Event) -> Self:
        like, unlike = (tuple(map(Judgment.of, examples)) for examples in (event.like, event.unlike))
        return cls(
            event.name,
            event.text,
            event.method,
            like,
            unlike,
            event.updated_at.ToDatetime(UTC),
            tuple(event.without),
            event.problem or None,
        )


class EventCalls(Connected):
    def save_event(
        self,
        name: str,
        text: str = "",
        *,
        like: Examples = (),
        unlike: Examples = (),
        without: str | Iterable[str] = (),
        said: str | Iterable[str] = (),
        written: str | Iterable[str] = (),
        heard: str | Iterable[str] = (),
        method: str = "",
        replace: bool = False,
    ) -> Event:
        """Keep a search under a name, for `search(event=name)`."""
        event = api.Event(
            name=wire_text(name),
            text=wire_text(spelt(text, said=said, written=written, heard=heard)),
            without=wire_phrases(without),
            method=wire_text(method),
            like=wire_examples(self._connection, like),
            unlike=wire_examples(self._connection, unlike),
        )
        request = api.SaveEventRequest(event=event, replace=replace)
        return Event.of(self._connection.call(self._connection.events.SaveEvent, request).event)

    def judge(self, name: str, *, like: Examples = (), unlike: Examples = (), forget: Examples = ()) -> Event:
        """Refine a saved event. What is said of a video replaces what the event said of it before."""
        request = api.JudgeEventRequest(
            name=wire_text(name),
            like=wire_examples(self._connection, like),
            unlike=wire_examples(self._connection, unlike),
            forget=wire_examples(self._connection, forget),
        )
        return Event.of(self._connection.call(self._connection.events.JudgeEvent, request).event)

    def edit_event(
        self,
        name: str,
        *,
        new_name: str | None = None,
        text: str | None = None,
        method: str | None = None,
        without: str | Iterable[str] | None = None,
        like: Examples = (),
        unlike: Examples = (),
        withdraw: Examples = (),
    ) -> Event:
        """Change only what is given. New moments join a video's others, and `withdraw` takes one back."""
        request = api.EditEventRequest(
            name=wire_text(name),
            new_name=new_name and wire_text(new_name),
            text=text and wire_text(text),
            method=method and wire_text(method),
            like=wire_examples(self._connection, like),
            unlike=wire_examples(self._connection, unlike),
            withdraw=wire_examples(self._connection, withdraw),
        )
        if without is not None:
            request.without.CopyFrom(api.Phrases(phrases=wire_phrases(without)))
        return Event.of(self._connection.call(self._connection.events.EditEvent, request).event)

    def event(self, name: str) -> Event:
        request = api.GetEventRequest(name=wire_text(name))
        return Event.of(self._connection.call(self._connection.events.GetEvent, request).event)

    def events(self) -> list[Event]:
        listed = self._connection.call(self._connection.events.ListEvents, api.ListEventsRequest())
        return list(map(Event.of, listed.events))

    def delete_event(self, name: str) -> None:
        self._connection.call(
            self._connection.events.DeleteEvent, api.DeleteEventRequest(name=wire_text(name))
        )
