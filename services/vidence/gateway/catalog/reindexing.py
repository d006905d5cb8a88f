"""A move of the library to another model, vocabulary or quality.

Each video's next record is made beside its present one, in `staged`. When all are there, one transaction
swaps them in, and gives the library the id under which the shards have been building the next index.
"""

import math
import time
import uuid
from collections.abc import Sequence

from sqlalchemy import Connection, case, exists, false, func, literal, select, true

from vidence.common.errors import Conflict
from vidence.common.storage import blob_keys
from vidence.gateway.catalog import changes, garbage, jobs
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import jobs as job_table
from vidence.gateway.catalog.schema import library, moves, staged, videos
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.detector_pb2 import DescribeResponse
from vidence.internal.v1.media_pb2 import Facts, RecordKeys
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED
from vidence.v1.maintenance_pb2 import GetReindexResponse
from vidence.v1.video_pb2 import STATE_MISSING

_FACTS = ("duration_seconds", "width", "height", "microshots", "warning")
_RECIPE = ("library_id", "model", "image_size", "vocabulary", "folders")
_FAILURES_SHOWN = 10
# Searches that began before the switch may still ask for the old vocabulary.
_GRACE_SECONDS = 60

_WAITING = (staged.c.done == false()) & (staged.c.failed == false()) & staged.c.job_id.is_(None)


def current(connection: Connection) -> AnyRow | None:
    return connection.execute(select(moves)).first()


def check_none(connection: Connection) -> None:
    if current(connection):
        raise Conflict(
            "A reindex is under way: finish it with 'vidence reindex', or stop it by adding --cancel."
        )


def begin(connection: Connection, target: DescribeResponse, folders: Sequence[str], quality: int) -> None:
    """`folders` are those of the blob store that the target needs."""
    check_none(connection)
    recipe = {name: getattr(target, name) for name in ("model", "image_size", "vocabulary")}
    values = {"library_id": uuid.uuid4().hex, "folders": list(folders), "cursor": changes.head(connection)}
    connection.execute(moves.insert(), {**recipe, **values, "quality": quality, "force": False})
    _stage(connection, true())


def _stage(connection: Connection, among: Condition) -> None:
    rows = select(videos.c.key, literal(False), literal(False)).where(among, videos.c.record.is_not(None))
    connection.execute(staged.insert().from_select(["video_key", "done", "failed"], rows))


def restage(connection: Connection, key: int) -> None:
    """The video has a new record of the present kind, so any that was staged is of other content."""
    if current(connection):
        connection.execute(staged.delete().where(staged.c.video_key == key))
        _stage(connection, videos.c.key == key)


def redo_damaged(connection: Connection, key: int, layers: dict[str, str]) -> None:
    if connection.scalar(select(staged.c.record).where(staged.c.video_key == key)) == layers:
        restage(connection, key)


def resume(connection: Connection, *, force: bool) -> None:
    connection.execute(staged.update().where(staged.c.done == false(), staged.c.failed).values(failed=False))
    connection.execute(moves.update().values(force=force))


def _room(connection: Connection, max_in_flight: int) -> int:
    """A move takes a small share of the bus, so that new videos never wait behind it for long."""
    return jobs.room(connection, staged, math.ceil(max_in_flight / 8))


def has_work(connection: Connection, max_in_flight: int) -> bool:
    if (move := current(connection)) is None:
        return False
    if connection.scalar(select(exists().where(_WAITING))):
        return _room(connection, max_in_flight) > 0
    return _is_whole(connection, move)


def _is_whole(connection: Connection, move: AnyRow) -> bool:
    unfinished = (staged.c.done == false()) & (staged.c.failed == false() if move.force else true())
    return not connection.scalar(select(exists().where(unfinished)))


def advance(connection: Connection, bus_epoch: str, max_in_flight: int) -> list[Job]:
    """Switch if it is time to, and otherwise claim jobs, which the caller puts on the bus."""
    if (move := current(connection)) is None:
        return []
    if _is_whole(connection, move):
        _switch(connection, move)
        return []
    same_model = connection.scalar(select(library.c.model)) == move.model
    claimed = []
    for video in connection.execute(
        select(videos).join(staged).where(_WAITING).limit(_room(connection, max_in_flight))
    ).all():
        job = Job(
            job_id=uuid.uuid4().hex,
            staged=True,
            video_key=video.key,
            source=jobs.source_of(connection, video.key, video.upload),
            quality=move.quality or video.quality,
            **{name: getattr(video, name) for name in ("video_id", "generation", "content_hash")},
            **{name: getattr(move, name) for name in ("model", "image_size", "vocabulary")},
        )
        if same_model and job.quality == video.quality and video.record:
            job.reuse.CopyFrom(RecordKeys(layers=video.record))
            job.facts.CopyFrom(Facts(**{name: getattr(video, name) for name in _FACTS}))
        marks = {"job_id": job.job_id, "bus_epoch": bus_epoch, "dispatched_at": time.time()}
        connection.execute(staged.update().where(staged.c.video_key == video.key).values(marks))
        claimed.append(job)
    return claimed


def commit(connection: Connection, result: Job) -> None:
    garbage.release(connection, blob_keys.work_of(result.job_id))
    layers = {**result.reuse.layers, **result.record.layers}
    outcome: dict[str, object] = {"failed": True, "error": result.error}
    if not result.error:
        facts = {name: getattr(result.facts, name) for name in _FACTS}
        outcome = {"done": True, "record": layers, "quality": result.quality, **facts}
    own = (staged.c.video_key == result.video_key) & (staged.c.job_id == result.job_id)
    if not connection.execute(staged.update().where(own).values(**outcome, **jobs.UNDISPATCHED)).rowcount:
        garbage.release_records(connection, result.content_hash, layers.values())
    elif not result.error:
        # When the move ends, either way, the layers that are then in use are spared.
        present = jobs.video_row(connection, result.video_key).record or {}
        garbage.release_layers(connection, result.content_hash, {*layers.values()} ^ {*present.values()})
        changes.log_change(connection, CHANGE_KIND_REINDEXED, result.video_key)


def _switch(connection: Connection, move: AnyRow) -> None:
    made = {name: staged.c[name] for name in ("record", "quality", *_FACTS)}
    connection.execute(videos.update().where(videos.c.key == staged.c.video_key, staged.c.done).values(made))
    for key, error in connection.execute(
        select(staged.c.video_key, staged.c.error).where(staged.c.failed)
    ).all():
        video = jobs.video_row(connection, key)
        garbage.release_layers(connection, video.content_hash, (video.record or {}).values())
        jobs.redo_damaged(connection, key, video.record)
        connection.execute(videos.update().where(videos.c.key == key).values(microshots=0))
        jobs.fail(connection, key, error)
        if video.state == STATE_MISSING:
            connection.execute(videos.update().where(videos.c.key == key).values(state=STATE_MISSING))
    jobs.recall(connection, job_table, true())  # they would bring records of the old kind
    left_behind = connection.scalar(select(library.c.folders)) or []
    connection.execute(library.update().values({name: getattr(move, name) for name in _RECIPE}))
    _end(connection, left_behind)


def cancel(connection: Connection) -> bool:
    if move := current(connection):
        jobs.recall(connection, staged, true())
        _end(connection, move.folders)
    return move is not None


def _end(connection: Connection, folders: Sequence[str]) -> None:
    connection.execute(staged.delete())
    connection.execute(moves.delete())
    garbage.hasten_layers(connection)
    for folder in folders:
        garbage.release(connection, folder, after_seconds=_GRACE_SECONDS)


def progress(connection: Connection) -> GetReindexResponse:
    if (move := current(connection)) is None:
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
        model=move.model,
        waiting=total - done - failed,
        done=done,
        failed=failed,
        failures=[f"{name}: {error}" for name, error in connection.execute(failures.limit(_FAILURES_SHOWN))],
        stuck=failed > 0 and total == done + failed and not move.force,
    )
