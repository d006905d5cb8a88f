"""The life of a job: queued, dispatched, and then committed or failed."""

import dataclasses
import time
import uuid
from typing import Self

from sqlalchemy import Connection, Table, exists, false, func, select

from vidence.common import limits
from vidence.common.errors import NotFound
from vidence.common.runtime import logs, metrics
from vidence.common.sources.walk import S3, stamp_of
from vidence.common.storage import blob_keys
from vidence.gateway.catalog import garbage
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import files, jobs, library, videos
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.media_pb2 import File, Source
from vidence.v1.library_pb2 import CHANGE_KIND_FAILED, CHANGE_KIND_QUEUED, CHANGE_KIND_SEARCHABLE
from vidence.v1.video_pb2 import STATE_FAILED, STATE_PENDING, STATE_SEARCHABLE

UNDISPATCHED = {"job_id": None, "bus_epoch": None, "dispatched_at": None}
_WAITING = (jobs.c.failed == false()) & jobs.c.job_id.is_(None)


@dataclasses.dataclass(frozen=True)
class Content:
    """The columns that a video takes over from its job."""

    generation: int
    content_hash: str
    size_bytes: int
    name: str
    upload: str | None = None

    @classmethod
    def of(cls, row: AnyRow) -> Self:
        return cls(**{field.name: getattr(row, field.name) for field in dataclasses.fields(cls)})


def video_row(connection: Connection, key: int) -> AnyRow:
    if (video := find_video(connection, key)) is None:
        raise NotFound("The video has just been deleted.")
    return video


def find_video(connection: Connection, key: int) -> AnyRow | None:
    return connection.execute(select(videos).where(videos.c.key == key)).first()


def job_row(connection: Connection, key: int) -> AnyRow | None:
    return connection.execute(select(jobs).where(jobs.c.video_key == key)).first()


def queue(connection: Connection, key: int, content: Content, quality: int) -> None:
    """Replaces any job that the video has. A searchable video stays searchable."""
    video = video_row(connection, key)
    cancel(connection, key, keeping_upload=content.upload)
    values = {
        "quality": quality,
        "request_id": logs.request_id.get(),
        "queued_at": time.time(),
        "failed": False,
    }
    connection.execute(jobs.insert(), {"video_key": key, **dataclasses.asdict(content), **values})
    if video.record is None:
        _take_content(connection, video, content, state=STATE_PENDING)
    connection.execute(videos.update().where(videos.c.key == key).values(error=""))
    log_change(connection, CHANGE_KIND_QUEUED, key, content.generation)


def cancel(connection: Connection, key: int, keeping_upload: str | None = None) -> None:
    """If the job is running, its result will be refused."""
    job = connection.execute(jobs.delete().where(jobs.c.video_key == key).returning(jobs)).first()
    if job is not None:
        if job.job_id:
            garbage.release(connection, blob_keys.work_of(job.job_id))
        garbage.release_records(connection, job.content_hash, ())  # an earlier attempt may have written some
        if job.upload not in {None, keeping_upload, video_row(connection, key).upload}:
            garbage.release(connection, job.upload)


def ensure_indexed(connection: Connection, key: int, quality: int) -> None:
    """Queue the video, unless it has reached this quality or is on its way there."""
    job, video = job_row(connection, key), video_row(connection, key)
    if job is None:
        if video.record is None or video.quality < quality:
            queue(connection, key, Content.of(video), quality)
    elif job.failed or job.quality < quality:
        queue(connection, key, Content.of(job), max(quality, video.quality))


def retry(connection: Connection, among: Condition) -> list[int]:
    """Return the keys of those of these videos that are now being indexed."""
    waiting = connection.execute(select(jobs).join(videos).where(among)).all()
    for job in waiting:
        if job.failed:
            queue(connection, job.video_key, Content.of(job), job.quality)
    return [job.video_key for job in waiting]


def fail(connection: Connection, key: int, error: str) -> None:
    """The job stays, so that a retry knows what to index."""
    generation = connection.scalar(
        jobs.update()
        .where(jobs.c.video_key == key)
        .values(failed=True, **UNDISPATCHED)
        .returning(jobs.c.generation)
    )
    video = video_row(connection, key)
    state = STATE_FAILED if video.record is None else video.state
    connection.execute(videos.update().where(videos.c.key == key).values(state=state, error=error))
    log_change(connection, CHANGE_KIND_FAILED, key, generation)


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_WAITING)).scalar_one()


def _dispatched(table: Table) -> Condition:
    return (table.c.failed == false()) & table.c.job_id.is_not(None)


def dispatched_ids(connection: Connection, table: Table, among: Condition) -> list[str]:
    """`table` is `jobs`, or `staged` for the jobs of a move."""
    return list(connection.scalars(select(table.c.job_id).where(_dispatched(table), among)))


def room(connection: Connection, table: Table, max_in_flight: int) -> int:
    return max(
        0, max_in_flight - connection.execute(select(func.count()).where(_dispatched(table))).scalar_one()
    )


def can_dispatch(connection: Connection, max_in_flight: int) -> bool:
    """Room is filled a quarter at a time, which saves most of the transactions."""
    has_work = connection.execute(select(exists().where(_WAITING))).scalar_one()
    return has_work and room(connection, jobs, max_in_flight) > max_in_flight // 4


def dispatch(connection: Connection, bus_epoch: str, max_in_flight: int) -> list[Job]:
    """Claim the oldest waiting jobs, as many as there is room for. The caller puts them on the bus."""
    model = connection.execute(select(library.c.model, library.c.image_size, library.c.vocabulary)).one()
    waiting = select(jobs, videos.c.video_id).join(videos).where(_WAITING)
    claimed = []
    for row in connection.execute(
        waiting.order_by(jobs.c.queued_at).limit(room(connection, jobs, max_in_flight))
    ).all():
        job = Job(
            job_id=uuid.uuid4().hex,
            source=source_of(connection, row.video_key, row.upload),
            **{name: getattr(row, name) for name in ("video_key", "video_id", "generation", "content_hash")},
            quality=row.quality,
            request_id=row.request_id,
            **model._asdict(),
        )
        marks = {"job_id": job.job_id, "bus_epoch": bus_epoch, "dispatched_at": time.time()}
        connection.execute(jobs.update().where(jobs.c.video_key == row.video_key).values(marks))
        claimed.append(job)
    return claimed


def source_of(connection: Connection, key: int, upload: str | None) -> Source:
    if upload:
        return Source(blob=blob_keys.upload(upload))
    if not (copies := files_of(connection, key)):
        return Source()
    # A copy may have been deleted or overwritten since the last scan. An only one is not worth a look.
    intact = filter(_is_intact, copies if copies[1:] else ())
    return Source(file=next(intact, copies[0]))


def files_of(connection: Connection, key: int) -> list[File]:
    """Those that a video may be read from."""
    own = select(files.c.path, files.c.size_bytes, files.c.modified_ns).where(files.c.video_key == key)
    rows = connection.execute(own.order_by(files.c.path).limit(limits.LISTED_PATHS))
    return [File(**row._asdict()) for row in rows]


def _is_intact(file: File) -> bool:
    return file.path.startswith(S3) or stamp_of(file.path) == (file.size_bytes, file.modified_ns)


def sample(connection: Connection, size: int) -> list[tuple[AnyRow, Source]]:
    """Of the indexed videos. The order of their hashes is random, and repeatable."""
    indexed = select(videos).where(videos.c.record.is_not(None)).order_by(videos.c.content_hash)
    rows = connection.execute(indexed.limit(size)).all()
    return [(video, source_of(connection, video.key, video.upload)) for video in rows]


def recall(connection: Connection, table: Table, lost: Condition) -> int:
    """Put dispatched jobs back in the queue, and return how many."""
    job_ids = dispatched_ids(connection, table, lost)
    for job_id in job_ids:
        garbage.release(connection, blob_keys.work_of(job_id))
    connection.execute(table.update().where(_dispatched(table), lost).values(UNDISPATCHED))
    return len(job_ids)


def commit(connection: Connection, result: Job) -> bool:
    """Apply a result if its job is still the video's own. Say whether the video has a new record."""
    garbage.release(connection, blob_keys.work_of(result.job_id))
    job = job_row(connection, result.video_key)
    if job is None or job.job_id != result.job_id:
        garbage.release_records(connection, result.content_hash, result.record.layers.values())
        return False
    if result.error:
        fail(connection, result.video_key, result.error)
        return False
    facts = result.facts
    connection.execute(jobs.delete().where(jobs.c.video_key == result.video_key))
    _take_content(
        connection,
        video_row(connection, result.video_key),
        Content.of(job),
        state=STATE_SEARCHABLE,
        record=dict(result.record.layers),
        quality=job.quality,
        recorded_at=facts.recorded_at.ToMicroseconds() / 1e6 if facts.HasField("recorded_at") else None,
        **{
            name: getattr(facts, name)
            for name in ("duration_seconds", "width", "height", "microshots", "warning")
        },
    )
    metrics.INGEST_SECONDS.observe(time.time() - job.queued_at)
    log_change(connection, CHANGE_KIND_SEARCHABLE, result.video_key)
    return True


def _take_content(connection: Connection, video: AnyRow, content: Content, **columns: object) -> None:
    values = dataclasses.asdict(content) | columns
    if not content.upload:
        del values["name"]  # follows the file, which may have been renamed since the job was queued
    connection.execute(videos.update().where(videos.c.key == video.key).values(values))
    if video.upload not in {None, content.upload}:
        garbage.release(connection, video.upload)
    if video.content_hash != content.content_hash:
        garbage.release_records(connection, video.content_hash, (video.record or {}).values())


def redo_damaged(connection: Connection, key: int, layers: dict[str, str]) -> None:
    """Index a video again if this record, which cannot be read, is still its own."""
    video = find_video(connection, key)
    if video is not None and video.record == layers:
        job = job_row(connection, key)
        connection.execute(videos.update().where(videos.c.key == key).values(record=None))
        queue(connection, key, Content.of(job or video), (job or video).quality)
