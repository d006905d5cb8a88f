"""The log of standing events' matches. It has cursors of its own, which rise in the order of the commits."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, select, true

from vidence.common.errors import NotFound, OutOfRange
from vidence.common.timestamps import on_clock, timestamp
from vidence.gateway.catalog import changes, lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, matches, videos
from vidence.v1.alerts_pb2 import Match
from vidence.v1.video_pb2 import Moment

KEPT_DAYS = 30
# Rows of `readers`. The first is a place in the change log, and the others are places in this one.
SCORED, LAST, EXPIRED, PUBLISHED = (f"matches.{name}" for name in ("scored", "last", "expired", "published"))


def unscored(connection: Connection, cursor: int) -> tuple[Sequence[AnyRow], int]:
    """Return the next page of changes that came after the oldest event, and the cursor after it."""
    oldest = connection.scalar(select(func.min(events.c.since_cursor)))
    rows = [] if oldest is None else changes.changes_after(connection, max(cursor, oldest))
    return rows, rows[-1].cursor if rows else cursor


def chosen(least: float | None, owner: str | None = None, names: Sequence[str] = ()) -> lookup.Condition:
    """Choose the alerts, or the matches of at least a probability: all, an owner's, or its named events'."""
    wanted = matches.c.is_alert == true() if least is None else matches.c.probability >= least
    if owner is not None:
        # A video may have lost the caller's tags since it matched.
        wanted &= (events.c.owner == owner) & lookup.visible(of_few=True)
    return wanted & events.c.name.in_(names) if names else wanted


def of_videos(keys: Iterable[int]) -> lookup.Condition:
    return matches.c.video_key.in_(keys)


def append(connection: Connection, match: Mapping[str, Any]) -> None:
    cursor = changes.reader_cursor(connection, LAST) + 1
    connection.execute(matches.insert(), {**match, "cursor": cursor, "matched_at": time.time()})
    changes.advance_reader(connection, LAST, cursor)


def with_answer(connection: Connection, match_id: str, owner: str) -> tuple[Match, Mapping[str, Any] | None]:
    """Return one of an owner's matches, and the judgment that its answer has made."""
    own = matches.c.match_id == match_id
    if not (found := match_id.isalnum() and newest(connection, own & chosen(0, owner), 2**62, 1)):
        raise NotFound("No match has that id. It may have expired.")
    return found[0], connection.scalar(select(matches.c.answer).where(own))


def note_answer(connection: Connection, match_id: str, answer: Mapping[str, Any]) -> None:
    connection.execute(matches.update().where(matches.c.match_id == match_id).values(answer=answer))


def expire(connection: Connection) -> None:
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
            answer=row.answer["relevant"] if row.answer else None,
        )
        for row in rows
        if row.video_key in found
    ]
