"""The calls that keep saved events."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from vidence.client.connection import Connected
from vidence.client.examples import Examples, wire_examples
from vidence.client.references import wire_phrases, wire_text
from vidence.client.retention_calls import Amount, seconds_of
from vidence.client.values import Filter, enum_word
from vidence.common.query.conditions import spelt
from vidence.v1 import events_pb2 as api
from vidence.v1 import search_pb2, video_pb2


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
    # These three say which matches are alerts.
    threshold: float
    quiet_seconds: float
    where: Filter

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
            event.alerting.threshold,
            event.alerting.quiet_seconds,
            _filter_of(event.alerting.filter),
        )


def _filter_of(wanted: video_pb2.Filter) -> Filter:
    given = {field.name: value for field, value in wanted.ListFields()}
    dates = {name: it.ToDatetime(UTC) for name, it in given.items() if name.startswith("recorded_")}
    own = {
        "tags": dict(wanted.tags),
        "under": os.fsdecode(wanted.under) or None,
        "state": enum_word(video_pb2.State, wanted.state),
    }
    return Filter(**given | dates | own)


def _alerting(threshold: float | None, quiet: Amount | None, where: Filter | None) -> api.Alerting:
    return api.Alerting(
        threshold=threshold,
        quiet_seconds=None if quiet is None else seconds_of(quiet),
        filter=where.to_message() if where else None,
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
        threshold: float | None = None,
        quiet: Amount | None = None,
        where: Filter | None = None,
    ) -> Event:
        """Keep a search under a name, for `search(event=name)` and for alerts.

        A match is an alert if it reaches `threshold`, its video passes `where`, and the last alert was at
        least `quiet` before it, which is seconds or text such as "5m".
        """
        event = api.Event(
            name=wire_text(name),
            text=wire_text(spelt(text, said=said, written=written, heard=heard)),
            without=wire_phrases(without),
            method=wire_text(method),
            like=wire_examples(self._connection, like),
            unlike=wire_examples(self._connection, unlike),
            alerting=_alerting(threshold, quiet, where),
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
        threshold: float | None = None,
        quiet: Amount | None = None,
        where: Filter | None = None,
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
            alerting=_alerting(threshold, quiet, where),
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
