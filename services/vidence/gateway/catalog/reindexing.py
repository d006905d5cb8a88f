"""A reindex takes the library to another model, vocabulary or quality.

Each video's next record is made beside its present one, in `staged`. When all are there, one transaction
swaps them in, and gives the library the id under which the shards have been building the next index.
"""

import uuid
from collections.abc import Sequence

from sqlalchemy import Connection, case, exists, false, func, literal, select, true

from vidence.common.errors import Conflict
from vidence.common.storage import blob_keys
from vidence.gateway.catalog import changes, claims, garbage, jobs, tracks
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import jobs as job_table
from vidence.gateway.catalog.schema import library, reindexes, staged, track_jobs, videos
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.detector_pb2 import DescribeResponse
from vidence.internal.v1.media_pb2 import Facts
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED
from vidence.v1.maintenance_pb2 import GetReindexResponse
from vidence.v1.video_pb2 import STATE_MISSING

_FACTS = ("duration_seconds", "width", "height", "microshots", "warning")
_CONFIGURATION = ("library_id", "model", "image_size", "vocabulary", "folders")
_FAILURES_SHOWN = 10
# Searches that began before the switch may still ask for the old vocabulary.
_GRACE_SECONDS = 60

_WAITING = (staged.c.done == false()) & claims.waiting(staged)


def current(connection: Connection) -> AnyRow | None:
    return connection.execute(select(reindexes)).first()


def check_none(connection: Connection) -> None:
    if current(connection):
        raise Conflict(
            "A reindex is under way: finish it with 'vidence reindex', or stop it by adding --cancel."
        )


def begin(connection: Connection, target: DescribeResponse, folders: Sequence[str], quality: int) -> None:
    """Start a reindex. `folders` are those of the blob store that the target needs."""
    check_none(connection)
    configuration = {name: getattr(target, name) for name in ("model", "image_size", "vocabulary")}
    values = {"library_id": uuid.uuid4().hex, "folders": list(folders), "cursor": changes.head(connection)}
    connection.execute(reindexes.insert(), {**configuration, **values, "quality": quality, "force": False})
    _stage(connection, true())


def _stage(connection: Connection, among: Condition) -> None:
    rows = select(videos.c.key, literal(False), literal(False)).where(among, videos.c.record.is_not(None))
    connection.execute(staged.insert().from_select(["video_key", "done", "failed"], rows))


def restage(connection: Connection, key: int) -> None:
    """Stage a video afresh, because it has a new picture, or its staged record is damaged."""
    if current(connection):
        connection.execute(staged.delete().where(staged.c.video_key == key))
        _stage(connection, videos.c.key == key)


def redo_damaged(connection: Connection, key: int, layers: tracks.Keys) -> None:
    record = connection.scalar(select(staged.c.record).where(staged.c.video_key == key))
    if record and layers.items() <= record.items():
        restage(connection, key)


def resume(connection: Connection, *, force: bool) -> None:
    connection.execute(staged.update().where(staged.c.done == false(), staged.c.failed).values(failed=False))
    connection.execute(reindexes.update().values(force=force))


def has_work(connection: Connection, share: int) -> bool:
    if (reindex := current(connection)) is None:
        return False
    if connection.scalar(select(exists().where(_WAITING))):
        return claims.room(connection, staged, share) > 0
    return _is_whole(connection, reindex)


def _is_whole(connection: Connection, reindex: AnyRow) -> bool:
    unfinished = (staged.c.done == false()) & (staged.c.failed == false() if reindex.force else true())
    return not connection.scalar(select(exists().where(unfinished)))


def advance(connection: Connection, bus_epoch: str, share: int) -> list[Job]:
    """Switch if it is time to, and otherwise claim jobs, which the caller puts on the bus."""
    if (reindex := current(connection)) is None:
        return []
    if _is_whole(connection, reindex):
        _switch(connection, reindex)
        return []
    same_model = connection.scalar(select(library.c.model)) == reindex.model
    waiting = select(videos, staged.c.video_key).join(staged).where(_WAITING)
    claimed = []
    for video in connection.execute(waiting.limit(claims.room(connection, staged, share))).all():
        source, quality = (
            jobs.source_of(connection, video.key, video.upload),
            reindex.quality or video.quality,
        )
        job = claims.claim(connection, staged, video, reindex, bus_epoch, source=source, quality=quality)
        job.staged = True
        if same_model and quality == video.quality and video.record:
            job.reuse.layers.update(tracks.without(video.record, tracks.extracted()))
            job.facts.CopyFrom(Facts(**{name: getattr(video, name) for name in _FACTS}))
        claimed.append(job)
    return claimed


def commit(connection: Connection, result: Job) -> None:
    garbage.release(connection, blob_keys.work_of(result.job_id))
    own = (staged.c.video_key == result.video_key) & (staged.c.job_id == result.job_id)
    video = connection.execute(select(videos).join(staged).where(own)).first()
    if video is None:
        garbage.release_records(connection, result.content_hash, result.record.layers.values())
    elif result.error:
        connection.execute(
            staged.update().where(own).values(failed=True, error=result.error, **claims.UNCLAIMED)
        )
    else:
        present = video.record or {}
        record = tracks.carried(present, result.record.layers)
        made = {name: getattr(result.facts, name) for name in _FACTS} | claims.UNCLAIMED
        connection.execute(
            staged.update().where(own).values(done=True, record=record, quality=result.quality, **made)
        )
        # When the reindex ends, either way, the layers that are then in use are spared.
        garbage.release_layers(connection, result.content_hash, {*record.values()} ^ {*present.values()})
        changes.log_change(connection, CHANGE_KIND_REINDEXED, result.video_key)


def _switch(connection: Connection, reindex: AnyRow) -> None:
    for name in tracks.extracted():
        losing = select(staged.c.video_key).where(staged.c.done, ~tracks.has(name, staged))
        tracks.queue(connection, name, tracks.has(name) & videos.c.key.in_(losing))
    made = {name: staged.c[name] for name in ("record", "quality", *_FACTS)}
    connection.execute(videos.update().where(videos.c.key == staged.c.video_key, staged.c.done).values(made))
    for key, error in connection.execute(
        select(staged.c.video_key, staged.c.error).where(staged.c.failed)
    ).all():
        video = jobs.video_row(connection, key)
        garbage.release_layers(connection, video.content_hash, (video.record or {}).values())
        jobs.redo_damaged(connection, key, video.record or {})
        connection.execute(videos.update().where(videos.c.key == key).values(microshots=0))
        jobs.fail(connection, key, error)
        if video.state == STATE_MISSING:
            connection.execute(videos.update().where(videos.c.key == key).values(state=STATE_MISSING))
    claims.recall(connection, job_table, track_jobs)  # they would bring records of the old kind
    left_behind = connection.scalar(select(library.c.folders)) or []
    connection.execute(library.update().values({name: getattr(reindex, name) for name in _CONFIGURATION}))
    _end(connection, left_behind)


def cancel(connection: Connection) -> bool:
    if reindex := current(connection):
        claims.recall(connection, staged)
        _end(connection, reindex.folders)
    return reindex is not None


def _end(connection: Connection, folders: Sequence[str]) -> None:
    connection.execute(staged.delete())
    connection.execute(reindexes.delete())
    garbage.hasten_layers(connection)
    for folder in folders:
        garbage.release(connection, folder, after_seconds=_GRACE_SECONDS)


def progress(connection: Connection) -> GetReindexResponse:
    if (reindex := current(connection)) is None:
        return GetReindexResponse()
    counts = select(
        func.count(), func.count(case((staged.c.done, 1))), func.count(case((staged.c.failed, 1)))
    )
    total, done, failed = connection.execute(counts.select_from(staged)).one()
    failures = (
        select(videos.c.name, staged.c.error).join(staged).where(staged.c.done == false(), staged.c.failed)
    )
    return GetReindexResponse(
        moving=True,
        model=reindex.model,
        waiting=total - done - failed,
        done=done,
        failed=failed,
        failures=[f"{name}: {error}" for name, error in connection.execute(failures.limit(_FAILURES_SHOWN))],
        stuck=failed > 0 and total == done + failed and not reindex.force,
    )
