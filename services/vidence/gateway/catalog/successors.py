"""What becomes of a video whose last file is overwritten.

The new content is indexed as a job of that video, which stays as it is meanwhile. If the footage proves to be
the same, the video takes the content. If not, a new video succeeds it.
"""

from collections.abc import Sequence
from enum import IntEnum

from sqlalchemy import Connection, Table, func, select

from vidence.common.sources import verdicts
from vidence.gateway.catalog import edits, events, garbage, jobs, schema, tracks
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import files, judgments, labels, matches, videos
from vidence.internal.v1.bus_pb2 import Job
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED, CHANGE_KIND_UPDATED


class Likeness(IntEnum):
    OTHER = 0
    SIMILAR = 1  # it shows the same scenes, but no frame proves that it is the same recording
    OVERLAPPING = 2  # the same recording, cut short or grown
    SAME = 3


def replaced_record(connection: Connection, result: Job) -> dict[str, str] | None:
    """Return the record that a result is to be compared with, if it is that of a file which has changed."""
    if result.error or result.track or result.staged or not result.source.HasField("file"):
        return None
    video = jobs.find_video(connection, result.video_key)
    return video.record if video and video.content_hash != result.content_hash else None


def commit(connection: Connection, result: Job, likeness: Likeness) -> int | None:
    """Apply the result for a file that has changed, and return the key of the video that has a new record."""
    key, job = result.video_key, jobs.job_row(connection, result.video_key)
    if job is None or job.job_id != result.job_id:
        return key if jobs.commit(connection, result) else None
    video = jobs.video_row(connection, key)
    if likeness and result.facts.warning and result.facts.duration_seconds < video.duration_seconds - 0.1:
        jobs.commit(connection, _altered(result, error=verdicts.CUT_SHORT))
        garbage.release_records(connection, result.content_hash, result.record.layers.values())
        return None
    events.drop_probes(connection, key)  # so that its events keep their frames from the new file
    if likeness is Likeness.SAME:
        jobs.commit(connection, result, CHANGE_KIND_REINDEXED)  # which raises no alert
    elif likeness is Likeness.OVERLAPPING:
        jobs.commit(connection, result)  # only an event that has not matched it yet can alert
    else:
        content = jobs.Content(1, job.content_hash, job.size_bytes, video.name)
        key = edits.add_video(connection, edits.free_id(connection, job.content_hash), content)
        edits.write_tags(connection, key, edits.tags_of(connection, video.key))
        tracks.inherit(connection, video, key)
        connection.execute(files.update().where(files.c.video_key == video.key).values(video_key=key))
        own = schema.jobs.c.video_key == video.key
        connection.execute(schema.jobs.update().where(own).values(video_key=key, generation=1))
        jobs.commit(connection, _altered(result, video_key=key))
        _drop(connection, video, key)
    return key


def _altered(result: Job, **fields: object) -> Job:
    altered = Job()
    altered.CopyFrom(result)
    altered.MergeFrom(Job(**fields))  # type: ignore[arg-type]
    return altered


def superseded(connection: Connection) -> Sequence[tuple[AnyRow, AnyRow | None]]:
    """Return each video whose last file now has the content of another video, and that other."""
    rows = connection.execute(select(videos).where(videos.c.superseded_by > 0)).all()
    return [(row, jobs.find_video(connection, row.superseded_by)) for row in rows]


def settle(connection: Connection, key: int, likeness: Likeness) -> int | None:
    """Deal with a superseded video, and return the key of the one that there is news of.

    Call this at the end of a walk, in which its content may turn up under another name.
    """
    video = jobs.find_video(connection, key)
    if video is None or not video.superseded_by:
        return None
    successor = jobs.find_video(connection, video.superseded_by)
    if successor is None:
        edits.delete_video(connection, key)
        return None
    tags = edits.tags_of(connection, key) | edits.tags_of(connection, successor.key)
    may_be_same = not successor.record or likeness >= Likeness.OVERLAPPING
    if video.record and may_be_same and not _work_on(connection, successor, judgments, labels):
        _absorb(connection, video, successor)
        edits.tag_video(connection, key, tags)
        return key
    edits.tag_video(connection, successor.key, tags)
    return successor.key if _drop(connection, video, successor.key) else None


def _absorb(connection: Connection, video: AnyRow, successor: AnyRow) -> None:
    """The new content came into the library under another name first, and is now indexed for this video."""
    job = jobs.job_row(connection, successor.key)
    latest = job or successor
    connection.execute(files.update().where(files.c.video_key == successor.key).values(video_key=video.key))
    connection.execute(videos.update().where(videos.c.key == video.key).values(superseded_by=None))
    edits.delete_video(connection, successor.key)
    content = jobs.Content(video.generation, latest.content_hash, latest.size_bytes, video.name)
    jobs.queue(connection, video.key, content, max(video.quality, latest.quality))


def _drop(connection: Connection, video: AnyRow, successor: int) -> bool:
    """Delete a video. Say whether any work went with it, of which its successor's warning then tells."""
    if work := _work_on(connection, video, judgments, labels, matches):
        note = f"It replaces other footage ({video.video_id}), and what was attached to that is gone: {work}."
        warning = f"{jobs.video_row(connection, successor).warning} {note}".lstrip()
        connection.execute(videos.update().where(videos.c.key == successor).values(warning=warning))
        log_change(connection, CHANGE_KIND_UPDATED, successor)
    edits.delete_video(connection, video.key)
    return bool(work)


def _work_on(connection: Connection, video: AnyRow, *tables: Table) -> str:
    counts = {
        table.name: connection.scalar(select(func.count()).where(table.c.video_key == video.key))
        for table in tables
    }
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items() if count)
