"""Cameras' footage. A recording is a video that grows, with its record, until its decoder ends it."""

import time
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, exists, false, func, select, true

from vidence.common.errors import NotFound
from vidence.common.storage import segments
from vidence.common.storage.segments import Segment
from vidence.common.timestamps import from_unix_seconds
from vidence.gateway.catalog import (
    cameras,
    changes,
    claims,
    dates,
    edits,
    garbage,
    jobs,
    lookup,
    reindexing,
    schema,
)
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import recorders, recordings, videos
from vidence.internal.v1.recording_pb2 import AppendRequest
from vidence.v1.library_pb2 import (
    CHANGE_KIND_QUEUED,
    CHANGE_KIND_REINDEXED,
    CHANGE_KIND_SEARCHABLE,
    CHANGE_KIND_UPDATED,
)
from vidence.v1.media_pb2 import Span
from vidence.v1.video_pb2 import DATE_SOURCE_CAMERA, QUALITY_DEFAULT, STATE_SEARCHABLE, RecordingDate

# Less than this between two recordings is the error of their clocks, and no gap.
UNBROKEN_SECONDS = 1.2
# A shard may have been told of a record just before the next one replaced it.
_REPLACED_KEPT_SECONDS = 60
# Far longer than any recording.
_LONGEST_SECONDS = 24 * 3600
_WITH_VIDEOS = select(videos, recordings).join(recordings)


def append(connection: Connection, request: AppendRequest) -> tuple[int, bool]:
    """Return the recording's key, and whether it can go on being indexed while it grows."""
    video = connection.execute(_WITH_VIDEOS.where(videos.c.content_hash == request.content_hash)).first()
    key, facts = video.key if video else _add(connection, request), request.facts
    own, values = (
        recordings.c.video_key == key,
        {name: getattr(facts, name) for name in ("duration_seconds", "width", "height")},
    )
    values |= {"size_bytes": request.size_bytes, "stored_at": request.started_at + facts.duration_seconds}
    connection.execute(videos.update().where(videos.c.key == key).values(values))
    connection.execute(
        recordings.update().where(own).values(holder=request.holder, started_at=request.started_at)
    )
    if not video or video.started_at != request.started_at:
        dates.note(
            connection, key, {DATE_SOURCE_CAMERA: RecordingDate(time=from_unix_seconds(request.started_at))}
        )
    if video and video.holder is None:
        jobs.cancel(connection, key)  # its decoder was given up for dead
    is_current = request.vocabulary == changes.library_row(connection).vocabulary
    if is_current and request.record.layers:
        _take_record(connection, key, request, video.record if video else None)
    elif not video:
        changes.log_change(connection, CHANGE_KIND_QUEUED, key)
    return key, is_current


def _add(connection: Connection, request: AppendRequest) -> int:
    camera = connection.execute(
        select(schema.cameras).where(schema.cameras.c.key == request.camera_key)
    ).first()
    if request.is_known or not (camera and camera.url):
        raise NotFound("The recording has been deleted.")
    name = f"{camera.name} {datetime.fromtimestamp(request.started_at).astimezone():%Y-%m-%d %H.%M.%S}.mp4"
    content = jobs.Content(
        1, request.content_hash, request.size_bytes, name, segments.folder_of(request.content_hash)
    )
    key = edits.add_video(connection, edits.free_id(connection, request.content_hash), content)
    edits.write_tags(connection, key, cameras.tags_of(camera))
    values = {
        "camera_key": camera.key,
        "started_at": request.started_at,
        "indexed_seconds": 0,
        "is_repeat": False,
    }
    connection.execute(recordings.insert(), {"video_key": key, **values})
    return key


def _take_record(
    connection: Connection, key: int, request: AppendRequest, before: dict[str, str] | None
) -> None:
    record, facts = dict(request.record.layers), request.facts
    values = {"state": STATE_SEARCHABLE, "quality": QUALITY_DEFAULT, "microshots": facts.microshots}
    connection.execute(videos.update().where(videos.c.key == key).values(record=record, **values))
    connection.execute(
        recordings.update()
        .where(recordings.c.video_key == key)
        .values(indexed_seconds=request.indexed_seconds, is_repeat=request.is_repeat)
    )
    for layer in set((before or {}).values()) - set(record.values()):
        garbage.release(
            connection,
            layer,
            after_seconds=_REPLACED_KEPT_SECONDS,
            content_hash=request.content_hash,
            cache_keys=[layer],
        )
    claims.recall(connection, schema.track_jobs, among=lambda table: table.c.video_key == key)
    # A reader is given the present record whichever change it reads, so the latest stands for the others.
    log = schema.changes
    connection.execute(log.delete().where(log.c.video_key == key, log.c.kind == CHANGE_KIND_REINDEXED))
    changes.log_change(connection, CHANGE_KIND_REINDEXED if before else CHANGE_KIND_SEARCHABLE, key)
    if not before:
        reindexing.restage(connection, key)


def end(connection: Connection, key: int, stored: Sequence[Segment], *, is_current: bool = True) -> None:
    """Queue the recording like any other video if its record has missed a change of scene."""
    video = connection.execute(
        _WITH_VIDEOS.where(videos.c.key == key, recordings.c.holder.is_not(None))
    ).first()
    if video is None:
        return
    if stored and stored[-1].end_bytes != video.size_bytes:
        reach = {"size_bytes": stored[-1].end_bytes, "duration_seconds": stored[-1].end_seconds}
        connection.execute(videos.update().where(videos.c.key == key).values(reach))
        changes.log_change(connection, CHANGE_KIND_UPDATED, key)
    has_missed = any(it.has_change and it.end_seconds > video.indexed_seconds + 0.001 for it in stored)
    is_whole = bool(video.record) and not has_missed and is_current
    own = recordings.update().where(recordings.c.video_key == key)
    connection.execute(own.values(holder=None, is_repeat=video.is_repeat and not has_missed))
    if is_whole:
        reindexing.restage(connection, key)
    else:
        jobs.queue(connection, key, jobs.Content.of(jobs.video_row(connection, key)), QUALITY_DEFAULT)


def abandoned(connection: Connection) -> Sequence[AnyRow]:
    """Return the recordings that are not ended, and whose decoder's lease has run out."""
    is_alive = exists().where(recorders.c.holder == recordings.c.holder, recorders.c.until >= time.time())
    return connection.execute(_WITH_VIDEOS.where(recordings.c.holder.is_not(None), ~is_alive)).all()


def among(connection: Connection, keys: Collection[int]) -> dict[int, AnyRow]:
    rows = connection.execute(select(recordings).where(recordings.c.video_key.in_(keys)))
    return {row.video_key: row for row in rows}


def latest(
    connection: Connection, camera_key: int, count: int, before: float | None = None
) -> Sequence[AnyRow]:
    rows = _WITH_VIDEOS.where(recordings.c.camera_key == camera_key, lookup.visible(of_few=True))
    rows = rows if before is None else rows.where(recordings.c.started_at < before)
    return connection.execute(rows.order_by(recordings.c.started_at.desc()).limit(count)).all()


def between(connection: Connection, camera_key: int, start: float, end: float) -> Sequence[AnyRow]:
    rows = _WITH_VIDEOS.where(
        recordings.c.camera_key == camera_key,
        recordings.c.started_at.between(start - _LONGEST_SECONDS, end),
        recordings.c.started_at + videos.c.duration_seconds > start,
        lookup.visible(of_few=True),
    )
    return connection.execute(rows.order_by(recordings.c.started_at)).all()


def sizes(connection: Connection) -> dict[int, int]:
    """Return the bytes that each camera's recordings take."""
    rows = select(recordings.c.camera_key, func.sum(videos.c.size_bytes)).join(videos)
    return {key: int(size) for key, size in connection.execute(rows.group_by(recordings.c.camera_key))}


def queued_since(connection: Connection) -> dict[int, float]:
    """Return for each camera when the oldest footage that waits for its job was recorded."""
    reached = func.min(recordings.c.started_at + recordings.c.indexed_seconds)
    queued = recordings.c.video_key.in_(
        select(schema.jobs.c.video_key).where(schema.jobs.c.failed == false())
    )
    rows = select(recordings.c.camera_key, reached).where(queued).group_by(recordings.c.camera_key)
    return {key: since for key, since in connection.execute(rows)}  # noqa: C416


def stand_in_for(connection: Connection, recording: AnyRow) -> None:
    """Before a recording expires: if the next only repeats its scene, that one is to be found instead."""
    later = (recordings.c.camera_key == recording.camera_key) & (
        recordings.c.started_at > recording.started_at
    )
    following = select(recordings.c.video_key).where(later).order_by(recordings.c.started_at).limit(1)
    repeat = (recordings.c.video_key == following.scalar_subquery().correlate(None)) & (
        recordings.c.is_repeat == true()
    )
    if key := connection.scalar(
        recordings.update().where(repeat).values(is_repeat=False).returning(recordings.c.video_key)
    ):
        changes.log_change(connection, CHANGE_KIND_UPDATED, key)


def preceding(connection: Connection, recording: AnyRow, within_seconds: float) -> AnyRow | None:
    """Return the camera's recording before this one, if that ended no earlier than this long before it."""
    earlier = (recordings.c.camera_key == recording.camera_key) & (
        recordings.c.started_at < recording.started_at
    )
    row = connection.execute(
        _WITH_VIDEOS.where(earlier).order_by(recordings.c.started_at.desc()).limit(1)
    ).first()
    return (
        row if row and recording.started_at - row.started_at - row.duration_seconds < within_seconds else None
    )


def cameras_of(connection: Connection, video_ids: Collection[str]) -> dict[str, int]:
    """Return the camera's key for each of these videos that is a recording."""
    rows = (
        select(videos.c.video_id, recordings.c.camera_key)
        .join(recordings)
        .where(videos.c.video_id.in_(video_ids))
    )
    return {row.video_id: row.camera_key for row in connection.execute(rows)}


def continuation(connection: Connection, key: int, end_seconds: float) -> list[Span]:
    """Return the parts of the following recordings that a span of this video runs on into."""
    first = connection.execute(_WITH_VIDEOS.where(videos.c.key == key)).first()
    if first is None or not end_seconds > first.duration_seconds:
        return []
    spans, reached, end = [], first.started_at + first.duration_seconds, first.started_at + end_seconds
    for it in between(connection, first.camera_key, reached, end):
        if (
            it.key != key
            and it.microshots
            and it.started_at - reached <= UNBROKEN_SECONDS
            and it.started_at < end
        ):
            spans.append(Span(video=it.video_id, end_seconds=min(end - it.started_at, it.duration_seconds)))
            reached = it.started_at + it.duration_seconds
    return spans
