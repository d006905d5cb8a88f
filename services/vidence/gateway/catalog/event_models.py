"""The ranker's model of each saved event, which is kept because making one runs the text model."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, judgments, probes, videos

# They fall when an example's video is deleted or replaced, which does not touch the event's own row.
_CURRENT_JUDGMENTS = (
    select(func.count())
    .select_from(judgments.outerjoin(videos))
    .where(judgments.c.video_key.is_(None) | (judgments.c.generation == videos.c.generation))
)


def version(connection: Connection) -> tuple[object, ...]:
    """A summary that changes whenever any event does."""
    changed = events.c.updated_at
    problems = func.sum(func.length(events.c.problem))
    summary = select(
        func.count(), func.max(changed), func.sum(changed), problems, _CURRENT_JUDGMENTS.scalar_subquery()
    )
    return tuple(connection.execute(summary.select_from(events)).one())


def with_events(connection: Connection, only_key: int | None = None) -> Sequence[AnyRow]:
    """Every owner's events, each with its number of `judgments`, and any model's `stamp` and `arrays`."""
    own = _CURRENT_JUDGMENTS.where(judgments.c.event_key == events.c.key).scalar_subquery()
    rows = select(events, own.label("judgments"), probes.c.stamp, probes.c.arrays).outerjoin_from(
        events, probes
    )
    return connection.execute(rows if only_key is None else rows.where(events.c.key == only_key)).all()


def keep(connection: Connection, event: AnyRow, stamp: str, arrays: bytes) -> None:
    """Does nothing if the event has changed, since the model may hold a video that has just gone."""
    if connection.scalar(select(events.c.updated_at).where(events.c.key == event.key)) == event.updated_at:
        connection.execute(probes.delete().where(probes.c.event_key == event.key))
        connection.execute(probes.insert(), {"event_key": event.key, "stamp": stamp, "arrays": arrays})


def note_problem(connection: Connection, event: AnyRow, problem: str) -> None:
    unchanged = (events.c.key == event.key) & (events.c.updated_at == event.updated_at)
    connection.execute(events.update().where(unchanged).values(problem=problem))


def fall_behind(connection: Connection, keys: Sequence[int], cursor: int) -> None:
    """Note that these events have missed the changes after a cursor, unless they are further behind."""
    if keys:
        level = events.c.key.in_(keys) & events.c.behind_cursor.is_(None)
        connection.execute(events.update().where(level).values(behind_cursor=cursor))


def behind(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(events.c.key).where(events.c.behind_cursor.is_not(None))).all()


def catch_up(connection: Connection, event: AnyRow, cursor: int | None) -> None:
    """Advance an event that is behind. With no cursor it is level with the others again."""
    unmoved = (events.c.key == event.key) & (events.c.behind_cursor == event.behind_cursor)
    connection.execute(events.update().where(unmoved).values(behind_cursor=cursor))
