"""Chooses the uploads and recordings that are past their retention, and leaves no trace of them."""

from sqlalchemy import Connection, case, exists, func, select

from vidence.common.tags import PINNED
from vidence.gateway.catalog import changes, edits, lookup, recordings, schema
from vidence.gateway.catalog.schema import judgments, labels, library, tags, videos, webhooks
from vidence.v1.maintenance_pb2 import Retention
from vidence.v1.webhooks_pb2 import WEBHOOK_TOPIC_CHANGES

# How long the change log keeps such a deletion for readers that are away.
_TOLD_FOR_SECONDS = 12 * 3600

_RECORDINGS = schema.recordings
UPLOADS: lookup.Condition = videos.c.upload.is_not(None) & ~exists().where(
    _RECORDINGS.c.video_key == videos.c.key
)
_MAY_GO = (
    videos.c.stored_at.is_not(None)
    & ~exists().where(judgments.c.video_key == videos.c.key)
    & ~exists().where(labels.c.video_key == videos.c.key)
    & ~exists().where(tags.c.video_key == videos.c.key, tags.c.name == PINNED)
    & ~exists().where(_RECORDINGS.c.video_key == videos.c.key, _RECORDINGS.c.holder.is_not(None))
)


def of_camera(key: int) -> lookup.Condition:
    return videos.c.key.in_(select(_RECORDINGS.c.video_key).where(_RECORDINGS.c.camera_key == key))


def of_uploads(connection: Connection) -> Retention:
    return Retention.FromString(bytes(changes.library_row(connection).upload_retention or b""))


def set_for_uploads(connection: Connection, retention: Retention) -> None:
    connection.execute(library.update().values(upload_retention=retention.SerializeToString()))


def size_of(connection: Connection, among: lookup.Condition) -> int:
    return int(connection.scalar(select(func.sum(videos.c.size_bytes)).where(among)) or 0)


def due(
    connection: Connection, among: lookup.Condition, retention: Retention, now: float, limit: int
) -> list[int]:
    """Return the keys of some videos that are too old or, if there are none, that do not fit."""
    if retention.keep_seconds:
        seconds = case(
            (videos.c.has_alert, retention.keep_matches_seconds or retention.keep_seconds),
            else_=retention.keep_seconds,
        )
        if old := lookup.keys_where(
            connection, among & (videos.c.stored_at + seconds < now) & _MAY_GO, limit
        ):
            return old
    keys: list[int] = []
    if retention.max_bytes and (excess := size_of(connection, among) - retention.max_bytes) > 0:
        rows = select(videos.c.key, videos.c.size_bytes).where(among, _MAY_GO)
        for row in connection.execute(
            rows.order_by(videos.c.has_alert, videos.c.stored_at).limit(limit)
        ).all():
            if excess > 0:
                keys.append(row.key)
                excess -= row.size_bytes
    return keys


def expire(connection: Connection, key: int, now: float) -> None:
    if recording := recordings.among(connection, [key]).get(key):
        recordings.stand_in_for(connection, recording)
    log = schema.changes
    connection.execute(log.delete().where(log.c.video_key == key))
    edits.delete_video(connection, key)
    connection.execute(log.update().where(log.c.video_key == key).values(expired_at=now))


def forgettable(connection: Connection, now: float) -> int:
    """Return the last deletion that the log can do without, or zero. A webhook never misses one."""
    log = schema.changes
    unsent = select(func.min(webhooks.c.cursor)).where(
        webhooks.c.topic == WEBHOOK_TOPIC_CHANGES, webhooks.c.due_at.is_not(None)
    )
    # The latest change stays, because a reader knows that it has caught up by reaching that.
    last = min(it for it in (connection.scalar(unsent), changes.head(connection) - 1) if it is not None)
    old = select(log.c.cursor).where(log.c.expired_at < now - _TOLD_FOR_SECONDS)
    return max((cursor for cursor in connection.scalars(old).all() if cursor <= last), default=0)


def forget(connection: Connection, cursor: int) -> None:
    log = schema.changes
    connection.execute(log.delete().where(log.c.expired_at > 0, log.c.cursor + 0 <= cursor))
    changes.advance_reader(connection, changes.FORGOTTEN, cursor)
