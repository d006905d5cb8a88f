"""Which tracks a video has besides its picture, and the jobs of those that it is to gain."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, Table, exists, false, literal, select

from vidence.common.tracks.registry import TRACKS
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import staged, track_jobs, videos
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED

Keys = Mapping[str, str]  # the blob keys of a record, by layer


def extracted() -> list[str]:
    """Return the names of the tracks that have jobs of their own."""
    return [name for name, track in TRACKS.items() if track.extract]


def has(name: str, table: Table = videos) -> Condition:
    present: Condition = table.c.record[name].as_string().is_not(None)
    return present


def queue(connection: Connection, name: str, among: Condition) -> None:
    """Give each of these videos a job for the track, unless it has one, which may have failed."""
    queued = exists().where(track_jobs.c.video_key == videos.c.key, track_jobs.c.track == name)
    rows = select(videos.c.key, literal(name), false()).where(among, ~queued)
    connection.execute(track_jobs.insert().from_select(["video_key", "track", "failed"], rows))


def queue_automatic(connection: Connection, among: Condition) -> None:
    for name in extracted():
        if TRACKS[name].automatic:
            queue(connection, name, among & ~has(name))


def retry(connection: Connection, among: Condition) -> dict[int, str]:
    """Queue failed jobs again, and return by key the ids of the videos whose chosen jobs are now pending."""
    chosen = among & (track_jobs.c.video_key == videos.c.key) & videos.c.record.is_not(None)
    connection.execute(
        track_jobs.update().where(chosen, track_jobs.c.failed).values(failed=False, error=None)
    )
    rows = connection.execute(select(videos.c.key, videos.c.video_id).where(chosen))
    return {row.key: row.video_id for row in rows}


def carried(present: Keys, new: Keys) -> dict[str, str]:
    """Return a new picture's layers, with the present tracks of the same content that still hold."""
    same_microshots = present.get("microshots") == new["microshots"]
    kept = (name for name in extracted() if same_microshots or not TRACKS[name].follows_microshots)
    return {name: present[name] for name in kept if name in present} | dict(new)


def attach(connection: Connection, key: int, record: Keys) -> None:
    """Give a video other tracks, here and in a reindex. The change is of a kind that raises no alert."""
    connection.execute(videos.update().where(videos.c.key == key).values(record=record))
    if next_record := connection.scalar(select(staged.c.record).where(staged.c.video_key == key)):
        next_record = carried(record, without(next_record, extracted()))
        connection.execute(staged.update().where(staged.c.video_key == key).values(record=next_record))
    log_change(connection, CHANGE_KIND_REINDEXED, key)


def without(record: Keys, names: Collection[str]) -> dict[str, str]:
    return {name: key for name, key in record.items() if name not in names}
