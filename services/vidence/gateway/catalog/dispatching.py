"""Chooses the jobs that go on the bus, and applies their results. Pictures go before all other tracks."""

import math

from sqlalchemy import Connection, exists, false, select

from vidence.gateway.catalog import changes, claims, garbage, jobs, reindexing, schema, successors, tracks
from vidence.gateway.catalog.schema import track_jobs, videos
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.media_pb2 import RecordKeys
from vidence.v1.library_pb2 import CHANGE_KIND_UPDATED

_NO_PICTURE_PENDING = ~exists().where(schema.jobs.c.failed == false())
_DUE_TRACKS = (
    select(videos, track_jobs.c.video_key, track_jobs.c.track)
    .join(track_jobs)
    .where(_NO_PICTURE_PENDING, claims.waiting(track_jobs), videos.c.record.is_not(None))
)


def _share(max_in_flight: int) -> int:
    """A reindex and the other tracks each get a small share, so that new videos never wait for long."""
    return math.ceil(max_in_flight / 8)


def has_work(connection: Connection, max_in_flight: int) -> bool:
    share = _share(max_in_flight)
    if jobs.can_dispatch(connection, max_in_flight) or reindexing.has_work(connection, share):
        return True
    return bool(connection.scalar(_DUE_TRACKS.limit(1)) and claims.room(connection, track_jobs, share))


def claim(connection: Connection, bus_epoch: str, max_in_flight: int) -> list[Job]:
    """Return as many jobs as there is room for. The caller puts them on the bus."""
    claimed = reindexing.advance(connection, bus_epoch, _share(max_in_flight))
    claimed += jobs.dispatch(connection, bus_epoch, max_in_flight)
    head, room = changes.library_row(connection), claims.room(connection, track_jobs, _share(max_in_flight))
    for row in connection.execute(_DUE_TRACKS.limit(room)).all():
        source = jobs.source_of(connection, row.key, row.upload)
        own = {"track": row.track, "codebooks": head.codebooks, "reuse": RecordKeys(layers=row.record)}
        claimed.append(claims.claim(connection, track_jobs, row, head, bus_epoch, source=source, **own))
    return claimed


def commit(connection: Connection, result: Job, likeness: successors.Likeness | None = None) -> None:
    """`likeness` is for the result of a file that has changed: how it compares with what the file held."""
    if result.track:
        _commit_track(connection, result)
    elif result.staged:
        reindexing.commit(connection, result)
    elif likeness is not None:
        if key := successors.commit(connection, result, likeness):
            reindexing.restage(connection, key)
    elif jobs.commit(connection, result):
        reindexing.restage(connection, result.video_key)


def _commit_track(connection: Connection, result: Job) -> None:
    own = (track_jobs.c.video_key == result.video_key) & (track_jobs.c.job_id == result.job_id)
    record = connection.scalar(select(videos.c.record).join(track_jobs).where(own))
    if not record:
        garbage.release_records(connection, result.content_hash, result.record.layers.values())
    elif result.error:
        failure = {"failed": True, "error": result.error, **claims.UNCLAIMED}
        connection.execute(track_jobs.update().where(own).values(failure))
        changes.log_change(connection, CHANGE_KIND_UPDATED, result.video_key)
    else:
        connection.execute(track_jobs.delete().where(own))
        tracks.warn(connection, result.video_key, result.track, result.facts.warning)
        tracks.attach(connection, result.video_key, {**record, **result.record.layers}, result.track)
