"""The log of standing events' matches. It has cursors of its own, which rise in the order of the commits."""

import json
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, select

from vidence.common.errors import OutOfRange
from vidence.common.timestamps import on_clock, timestamp
from vidence.gateway.catalog import changes, lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, matches, videos
from vidence.v1.alerts_pb2 import Match
from vidence.v1.video_pb2 import Moment

KEPT_DAYS = 30
_IDENTITY = ("event_key", "video_key", "generation")
# Rows of `readers`. The first is a place in the change log, and the others are places in this one.
SCORED, LAST, EXPIRED, PUBLISHED = (f"matches.{name}" for name in ("scored", "last", "expired", "published"))


def unscored(connection: Connection, cursor: int) -> tuple[Sequence[AnyRow], int]:
    """Return the next page of changes that came after the oldest event, and the cursor after it."""
    oldest = connection.scalar(select(func.min(events.c.since_cursor)))
    rows = [] if oldest is None else changes.changes_after(connection, max(cursor, oldest))
    return rows, rows[-1].cursor if rows else cursor


def chosen(least: float, owner: str | None = None, names: Sequence[str] = ()) -> lookup.Condition:
    """Choose the matches of at least this probability: all, an owner's, or those of its named events."""
    wanted = matches.c.probability >= least
    if owner is not None:
        # A video may have lost the caller's tags since it matched.
        wanted &= (events.c.owner == owner) & lookup.visible(of_few=True)
    return wanted & events.c.name.in_(names) if names else wanted


def append(connection: Connection, found: Sequence[Mapping[str, Any]]) -> None:
    """Log the matches that are not logged already, unless their event or video has gone meanwhile."""
    of_videos = {it["video_key"] for it in found}
    columns = select(*(matches.c[name] for name in _IDENTITY))
    logged = set(map(tuple, connection.execute(columns.where(matches.c.video_key.in_(of_videos)))))
    live_videos = set(lookup.keys_where(connection, videos.c.key.in_(of_videos)))
    live_events = set(connection.scalars(select(events.c.key)))
    new = [
        it
        for it in found
        if tuple(it[name] for name in _IDENTITY) not in logged
        and it["video_key"] in live_videos
        and it["event_key"] in live_events
    ]
    if new:
        last, now = changes.reader_cursor(connection, LAST), time.time()
        rows = [{**it, "cursor": cursor, "matched_at": now} for cursor, it in enumerate(new, last + 1)]
        connection.execute(matches.insert(), rows)
        changes.advance_reader(connection, LAST, last + len(rows))
    _expire(connection)


def _expire(connection: Connection) -> None:
    too_old = matches.c.matched_at < time.time() - KEPT_DAYS * 24 * 3600
    if cursor := max(connection.scalars(select(matches.c.cursor).where(too_old)), default=0):
        connection.execute(matches.delete().where(matches.c.cursor <= cursor))
        changes.advance_reader(connection, EXPIRED, cursor)


def check_cursor(connection: Connection, cursor: int) -> None:
    last = changes.reader_cursor(connection, LAST)
    if not 0 <= cursor <= last:
        raise OutOfRange(f"The cursor is {cursor}, but this library's matches run from 0 to {last}.")
    if cursor < changes.reader_cursor(connection, EXPIRED):
        raise OutOfRange(
            f"The cursor {cursor} has expired, because matches are kept for {KEPT_DAYS} days: "
            "follow from 0 for all that remain, and search the event for older ones."
        )


def after(connection: Connection, cursor: int, wanted: lookup.Condition) -> tuple[list[Match], int]:
    """Return the next page of wanted matches, and the cursor after it."""
    end = min(changes.reader_cursor(connection, LAST), cursor + changes.PAGE_SIZE)
    if end <= cursor:
        return [], cursor
    return newest(connection, wanted & (matches.c.cursor > cursor), end + 1, changes.PAGE_SIZE)[::-1], end


def newest(connection: Connection, wanted: lookup.Condition, before: int, limit: int) -> list[Match]:
    rows = connection.execute(
        select(matches, events.c.name, events.c.owner)
        .join_from(matches, events)
        .join_from(matches, videos)
        # A moment means nothing in the content that has replaced its own.
        .where(wanted, matches.c.cursor < before, matches.c.generation == videos.c.generation)
        .order_by(matches.c.cursor.desc())
        .limit(limit)
    ).all()
    found = lookup.read_videos(connection, [row.video_key for row in rows])
    return [
        Match(
            match_id=row.match_id,
            cursor=row.cursor,
            event=row.name,
            video=found[row.video_key],
            probability=row.probability,
            moment=on_clock(Moment(probability=row.probability, **row.moment), found[row.video_key]),
            matched_at=timestamp(datetime.fromtimestamp(row.matched_at, UTC)),
            confined_to=json.loads(row.owner),
        )
        for row in rows
        if row.video_key in found
    ]
