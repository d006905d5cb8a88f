"""The saved events that have some videos as their examples."""

import json
from collections import Counter
from collections.abc import Collection

from sqlalchemy import Connection, select

from vidence.common.runtime.access import caller
from vidence.gateway.catalog import edits, events, schema
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import judgments, videos
from vidence.v1.library_pb2 import WeakenedEvent

_EVENTS = schema.events


def judgments_of(connection: Connection, keys: Collection[int]) -> list[AnyRow]:
    """Return the judgments of these videos that count, with their `owner`. A customer gets only its own."""
    rows = select(judgments, _EVENTS.c.owner).join_from(judgments, _EVENTS).join_from(judgments, videos)
    rows = rows.where(judgments.c.generation == videos.c.generation)
    if caller.get().confined_to:
        rows = rows.where(_EVENTS.c.owner == events.owner())
    wanted = set(keys)
    return [
        row
        for row in connection.execute(rows).all()
        if row.video_key in wanted
        and json.loads(row.owner).items() <= edits.tags_of(connection, row.video_key).items()
    ]


def detach(connection: Connection, judgment: AnyRow, file_id: str, folder: str) -> None:
    """Make a judgment of a library video one of an outside file."""
    names = ("event_key", "video_key", "generation", "start_seconds", "end_seconds")
    same = (judgments.c[name] == getattr(judgment, name) for name in names)
    name = select(videos.c.name).where(videos.c.key == judgment.video_key).scalar_subquery()
    events.drop_probes(connection, judgment.video_key)
    values = {"video_key": None, "generation": None, "file_id": file_id, "folder": folder, "name": name}
    connection.execute(judgments.update().where(*same).values(values))


def weakened_by_removing(connection: Connection, keys: Collection[int]) -> list[WeakenedEvent]:
    going, found = set(keys), []
    for key, lost in Counter(row.event_key for row in judgments_of(connection, keys)).items():
        event = connection.execute(select(_EVENTS).where(_EVENTS.c.key == key)).one()
        left = [it for it in events.read_judgments(connection, key) if it.video_key not in going]
        is_empty = not (event.text or event.without or any(it.relevant for it in left))
        own = {"name": event.name, "confined_to": json.loads(event.owner)}
        found.append(WeakenedEvent(**own, lost_examples=lost, is_empty=is_empty))
    return sorted(found, key=lambda it: it.name)
