"""Saved events and their judgments."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, or_, select

from vidence.common.errors import Conflict, NotFound
from vidence.common.runtime.access import caller
from vidence.gateway.catalog import changes, customers, garbage, lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, judgments, probes, videos
from vidence.v1.events_pb2 import Event
from vidence.v1.search_pb2 import Example

_FILE_KEPT_SECONDS = 24 * 3600
_AS_STORED = ("relevant", "start_seconds", "end_seconds", "video_key", "generation", "file_id", "folder")


@dataclass(frozen=True)
class Judgment:
    """An example whose footage has been found: a library video, or an outside file."""

    relevant: bool
    start_seconds: float | None
    end_seconds: float | None
    name: str
    video_key: int | None = None
    video_id: str | None = None
    generation: int | None = None
    file_id: str | None = None
    folder: str = ""  # the file's, in the blob store

    @property
    def source(self) -> str:
        return self.folder or str(self.video_key)

    @property
    def extent_seconds(self) -> tuple[float, float]:
        if self.start_seconds is None:
            return 0, math.inf
        return self.start_seconds, self.end_seconds or self.start_seconds

    @property
    def label(self) -> str:
        times = [f"{round(it, 2):.10g}" for it in (self.start_seconds, self.end_seconds) if it is not None]
        return f"{self.name}@{'-'.join(times)}" if times else self.name

    def to_example(self) -> Example:
        return Example(
            **({"video": customers.shown_id(self.video_id)} if self.video_id else {"file_id": self.file_id}),
            name=self.name,
            start_seconds=self.start_seconds,
            end_seconds=self.end_seconds,
        )


def outside_examples(connection: Connection) -> Sequence[AnyRow]:
    """Return the event's name, the file's name and the blob folder of each example outside the library."""
    rows = select(events.c.name, judgments.c.name, judgments.c.folder).join(judgments).distinct()
    return connection.execute(rows.where(judgments.c.folder != "")).all()


def owner() -> str:
    """Callers who are confined alike share their events and files, and see no others."""
    return owner_of(caller.get().confined_to)


def owner_of(confined_to: Mapping[str, str]) -> str:
    return json.dumps(dict(confined_to), sort_keys=True)


def all_events(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(select(events).where(events.c.owner == owner()).order_by(events.c.name)).all()


def find(connection: Connection, name: str) -> AnyRow | None:
    return connection.execute(select(events).where(events.c.owner == owner(), events.c.name == name)).first()


def get(connection: Connection, name: str) -> AnyRow:
    if "\0" in name or (event := find(connection, name)) is None:
        raise NotFound(f"No saved event is named '{name}'.")
    return event


def key_of(connection: Connection, name: str) -> int:
    return int(get(connection, name).key)


def put(connection: Connection, event: Event) -> int:
    """Return the event's key, which an event that is replaced keeps."""
    name = event.name
    values = {
        "text": event.text,
        "without": list(event.without),
        "method": event.method,
        "alerting": event.alerting.SerializeToString(),
        "updated_at": time.time(),
        "problem": "",
    }
    if find(connection, name):
        connection.execute(events.update().where(events.c.key == key_of(connection, name)).values(values))
    else:
        connection.execute(
            events.insert(),
            {
                "owner": owner(),
                "name": name,
                "since_cursor": changes.head(connection),
                "created_at": time.time(),
                **values,
            },
        )
    return key_of(connection, name)


def rename(connection: Connection, name: str, new_name: str) -> None:
    if find(connection, new_name):
        raise Conflict(f"An event named '{new_name}' is saved already: choose another name.")
    connection.execute(events.update().where(events.c.key == key_of(connection, name)).values(name=new_name))


def delete(connection: Connection, key: int) -> None:
    write_judgments(connection, key, [])
    connection.execute(events.delete().where(events.c.key == key))


def read_judgments(connection: Connection, key: int) -> list[Judgment]:
    """In order, without those of videos that have been replaced or that the caller no longer sees."""
    current = (videos.c.generation == judgments.c.generation) & lookup.visible()
    rows = connection.execute(
        select(judgments, videos.c.video_id, videos.c.name.label("video_name"))
        .outerjoin(videos)
        .where(judgments.c.event_key == key, or_(judgments.c.video_key.is_(None), current))
        .order_by(judgments.c.position)
    )
    return [
        Judgment(
            **{name: getattr(row, name) for name in (*_AS_STORED, "video_id")},
            name=row.video_name or row.name,
        )
        for row in rows
    ]


def write_judgments(connection: Connection, key: int, new: Sequence[Judgment]) -> None:
    old = judgments.delete().where(judgments.c.event_key == key).returning(judgments.c.folder)
    for folder in set(connection.scalars(old)) - {""}:
        release_file(connection, folder, connection.scalar(select(events.c.owner).where(events.c.key == key)))
    named = videos.c.key.in_({judgment.video_key for judgment in new})
    present = {None, *lookup.keys_where(connection, named)}
    rows = [
        {
            "event_key": key,
            "position": position,
            **{name: getattr(it, name) for name in (*_AS_STORED, "name")},
        }
        for position, it in enumerate(new)
        if it.video_key in present
    ]
    if rows:
        connection.execute(judgments.insert(), rows)
    connection.execute(events.update().where(events.c.key == key).values(updated_at=time.time()))


def drop_probes(connection: Connection, video_key: int, *, only_confined: bool = False) -> None:
    """Of the events that have this video as an example, because an event's model holds its embeddings."""
    keys = select(judgments.c.event_key).where(judgments.c.video_key == video_key)
    if only_confined:
        keys = keys.join(events).where(events.c.owner != json.dumps({}))
    if affected := set(connection.scalars(keys)):
        connection.execute(probes.delete().where(probes.c.event_key.in_(affected)))
        connection.execute(events.update().where(events.c.key.in_(affected)).values(updated_at=time.time()))


def release_file(connection: Connection, folder: str, holder: str | None = None) -> None:
    """It is erased after a day, unless a judgment refers to it then."""
    garbage.release(connection, folder, after_seconds=_FILE_KEPT_SECONDS, holder=holder or owner())
