"""The life of a picture's job: queued, dispatched, and then committed or failed."""

import dataclasses
import time
from collections.abc import Collection, Set
from typing import Self

from sqlalchemy import Connection, exists, func, select

from vidence.common import limits
from vidence.common.errors import NotFound
from vidence.common.runtime import logs, metrics
from vidence.common.sources.walk import S3, stamp_of
from vidence.common.storage import blob_keys, segments
from vidence.gateway.catalog import claims, dates, garbage, tracks
from vidence.gateway.catalog.changes import library_row, log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import files, jobs, track_jobs, videos
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.media_pb2 import File, Source
from vidence.v1.library_pb2 import CHANGE_KIND_FAILED, CHANGE_KIND_QUEUED, CHANGE_KIND_SEARCHABLE, ChangeKind
from vidence.v1.video_pb2 import STATE_FAILED, STATE_PENDING, STATE_SEARCHABLE

_WAITING = claims.waiting(jobs)
IS_REPLACEMENT = jobs.c.content_hash != videos.c.content_hash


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
    """Queue the video's picture, in place of any job that it has. A searchable video stays searchable."""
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
    """Drop the video's job. If that is running, its result will be refused."""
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


def retry(connection: Connection, among: Condition, new_tracks: Collection[str] = ()) -> list[int]:
    """Queue these videos' failed tracks again, and return the keys of those that are now being indexed."""
    waiting = connection.execute(select(jobs).join(videos).where(among)).all()
    for job in waiting:
        if job.failed:
            queue(connection, job.video_key, Content.of(job), job.quality)
    tracks.add(connection, new_tracks, among)
    return sorted({*(job.video_key for job in waiting), *tracks.retry(connection, among)})


def fail(connection: Connection, key: int, error: str) -> None:
    """Mark the job as failed. It stays, so that a retry knows what to index."""
    generation = connection.scalar(
        jobs.update()
        .where(jobs.c.video_key == key)
        .values(failed=True, **claims.UNCLAIMED)
        .returning(jobs.c.generation)
    )
    video = video_row(connection, key)
    state = STATE_FAILED if video.record is None else video.state
    connection.execute(videos.update().where(videos.c.key == key).values(state=state, error=error))
    log_change(connection, CHANGE_KIND_FAILED, key, generation)


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_WAITING)).scalar_one()


def can_dispatch(connection: Connection, max_in_flight: int) -> bool:
    """Say whether to claim jobs now. Room is filled a quarter at a time, which saves transactions."""
    has_work = connection.execute(select(exists().where(_WAITING))).scalar_one()
    return has_work and claims.room(connection, jobs, max_in_flight) > max_in_flight // 4


def dispatch(connection: Connection, bus_epoch: str, max_in_flight: int) -> list[Job]:
    """Claim the oldest waiting jobs, as many as there is room for. The caller puts them on the bus."""
    head, room = library_row(connection), claims.room(connection, jobs, max_in_flight)
    waiting = select(jobs, videos.c.video_id).join(videos).where(_WAITING).order_by(jobs.c.queued_at)
    claimed = []
    for row in connection.execute(waiting.limit(room)).all():
        own = {"source": _latest_source(connection, row.video_key, row.upload), "request_id": row.request_id}
        claimed.append(claims.claim(connection, jobs, row, head, bus_epoch, quality=row.quality, **own))
    return claimed


def source_of(connection: Connection, key: int, upload: str | None) -> Source:
    """Return where the video's content is. It is nowhere while its files hold that of its job."""
    changed = exists().where(videos.c.key == key, jobs.c.video_key == key, IS_REPLACEMENT)
    return (
        Source()
        if not upload and connection.scalar(select(changed))
        else _latest_source(connection, key, upload)
    )


def _latest_source(connection: Connection, key: int, upload: str | None) -> Source:
    if upload:
        return Source(blob=blob_keys.upload(upload))
    if not (copies := files_of(connection, key)):
        return Source()
    # A copy may have been deleted or overwritten since the last scan. An only one is not worth a look.
    intact = filter(_is_intact, copies if copies[1:] else ())
    return Source(file=next(intact, copies[0]))


def files_of(connection: Connection, key: int) -> list[File]:
    """Return the files that a video may be read from."""
    own = select(files.c.path, files.c.size_bytes, files.c.modified_ns).where(files.c.video_key == key)
    rows = connection.execute(own.order_by(files.c.path).limit(limits.LISTED_PATHS))
    return [File(**row._asdict()) for row in rows]


def _is_intact(file: File) -> bool:
    return file.path.startswith(S3) or stamp_of(file.path) == (file.size_bytes, file.modified_ns)


def sample(connection: Connection, size: int) -> list[tuple[AnyRow, Source]]:
    """Return a sample of the indexed videos. The order of their hashes is random, and repeatable."""
    indexed = select(videos).where(videos.c.record.is_not(None)).order_by(videos.c.content_hash)
    rows = connection.execute(indexed.limit(size)).all()
    return [(video, source_of(connection, video.key, video.upload)) for video in rows]


def commit(connection: Connection, result: Job, kind: ChangeKind.ValueType = CHANGE_KIND_SEARCHABLE) -> bool:
    """Apply a result if its job is still the video's own. Say whether the video has a new record."""
    garbage.release(connection, blob_keys.work_of(result.job_id))
    job = job_row(connection, result.video_key)
    if job is None or job.job_id != result.job_id:
        garbage.release_records(connection, result.content_hash, result.record.layers.values())
        return False
    if result.error:
        fail(connection, result.video_key, result.error)
        return False
    facts, video = result.facts, video_row(connection, result.video_key)
    former = video.record or {}
    record = tracks.carried(former if video.content_hash == job.content_hash else {}, result.record.layers)
    connection.execute(jobs.delete().where(jobs.c.video_key == result.video_key))
    _take_content(
        connection,
        video,
        Content.of(job),
        state=STATE_SEARCHABLE,
        record=record,
        quality=job.quality,
        **{
            name: getattr(facts, name)
            for name in ("duration_seconds", "width", "height", "microshots", "warning")
        },
    )
    if not segments.is_recording(job.upload or ""):  # whose date is in no file
        dates.note(connection, video.key, dates.in_file(facts.dates))
    # The other tracks' jobs start afresh, because they may have run on another picture.
    own = track_jobs.update().where(track_jobs.c.video_key == video.key)
    connection.execute(own.values(failed=False, error=None, **claims.UNCLAIMED))
    _queue_tracks(connection, video.key, former.keys() - record.keys())
    metrics.INGEST_SECONDS.observe(time.time() - job.queued_at)
    log_change(connection, kind, result.video_key)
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


def _queue_tracks(connection: Connection, key: int, lost: Set[str]) -> None:
    """Queue the tracks that a video has just lost."""
    for name in lost & set(tracks.extracted()):
        tracks.queue(connection, name, videos.c.key == key)


def redo_damaged(connection: Connection, key: int, layers: tracks.Keys) -> None:
    """Drop layers that cannot be read, if they are still the video's own, and queue their tracks again."""
    video = find_video(connection, key)
    if video is None or not video.record or not layers.items() <= video.record.items():
        return
    if "microshots" in layers:
        connection.execute(videos.update().where(videos.c.key == key).values(record=None))
        claims.recall(connection, track_jobs, among=lambda table: table.c.video_key == key)
    else:
        tracks.attach(connection, key, tracks.without(video.record, layers))
    _queue_tracks(connection, key, layers.keys())
    if tracks.without(layers, tracks.extracted()):
        wanted = job_row(connection, key) or video
        queue(connection, key, Content.of(wanted), wanted.quality)
