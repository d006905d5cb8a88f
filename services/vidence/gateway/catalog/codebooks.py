"""The library's codebooks. Every video's descriptors were made with the current ones."""

from sqlalchemy import Connection, func, select

from vidence.common.storage import blob_keys
from vidence.common.tracks.descriptors import TRACK
from vidence.gateway.catalog import changes, claims, garbage, reindexing, tracks
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import library, track_jobs, videos

_DESCRIBED = tracks.has(TRACK.name)


def replace(connection: Connection, version: str) -> None:
    """Name other codebooks, and drop all descriptors that were or are being made with the former ones."""
    reindexing.check_none(connection)
    if version != (former := changes.library_row(connection).codebooks):
        connection.execute(library.update().values(codebooks=version))
        claims.recall(connection, track_jobs, among=lambda table: table.c.track == TRACK.name)
        for video in connection.execute(select(videos).where(_DESCRIBED)).all():
            garbage.release_layers(connection, video.content_hash, [video.record[TRACK.name]])
            tracks.attach(connection, video.key, tracks.without(video.record, [TRACK.name]))
        garbage.hasten_layers(connection)
        if former:
            garbage.release(connection, blob_keys.codebooks_of(former))


def coverage(connection: Connection, among: Condition) -> tuple[int, int]:
    """Count how many of these videos are searchable with descriptors, and how many without."""
    counts = select(func.count().filter(_DESCRIBED), func.count().filter(~_DESCRIBED))
    described, lacking = connection.execute(counts.where(videos.c.record.is_not(None), among)).one()
    return described, lacking


def queue_undescribed(connection: Connection) -> set[str]:
    """Queue the descriptors of every searchable video that lacks them, and return those videos' ids."""
    tracks.queue(connection, TRACK.name, videos.c.record.is_not(None) & ~_DESCRIBED)
    return set(tracks.retry(connection, track_jobs.c.track == TRACK.name).values())
