"""Which tracks a video has besides its picture, and the jobs of those that it is to gain."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, Table, and_, exists, false, literal, select, true

from vidence.common.tracks.registry import TRACKS
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition, visible
from vidence.gateway.catalog.schema import staged, track_jobs, videos
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED

Keys = Mapping[str, str]  # the blob keys of a record, by layer

_LOOKED_AT = 200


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


def add(connection: Connection, names: Collection[str], among: Condition) -> None:
    """Queue the tracks for those of these videos that lack them. A job waits for its video's picture."""
    for name in names:
        queue(connection, name, among & ~has(name))


def pursue(connection: Connection, names: Collection[str], keys: Collection[int], *, retrying: bool) -> None:
    add(connection, names, videos.c.key.in_(keys))
    if retrying:
        retry(connection, videos.c.key.in_(keys) & track_jobs.c.track.in_(names))


def inherit(connection: Connection, former: AnyRow, key: int) -> None:
    """Give a video the tracks that the one which it succeeds had, or was to gain."""
    queued = connection.scalars(select(track_jobs.c.track).where(track_jobs.c.video_key == former.key))
    automatic = {name for name, track in TRACKS.items() if track.automatic}
    add(connection, automatic & {*queued, *former.record}, videos.c.key == key)


def redo(connection: Connection, name: str, key: int) -> None:
    """Extract a track afresh, if the video has it or is to gain it."""
    own = (track_jobs.c.video_key == key) & (track_jobs.c.track == name)
    was_queued = connection.execute(track_jobs.delete().where(own)).rowcount
    queue(connection, name, (videos.c.key == key) & (true() if was_queued else has(name)))


def settled(names: Collection[str], *, failure_counts: bool) -> Condition:
    """Choose the videos that need no more work on these tracks."""
    jobs, each = select(track_jobs.c.video_key), []
    for name in names:
        failed = videos.c.key.in_(jobs.where(track_jobs.c.track == name, track_jobs.c.failed))
        each.append(has(name) | failed if failure_counts else has(name))
    unfinished = jobs.where(track_jobs.c.track.in_(names), ~track_jobs.c.failed if failure_counts else true())
    return and_(videos.c.key.not_in(unfinished), *each)


def any_lacks(connection: Connection, name: str) -> bool:
    """To stay quick, this looks only at the oldest and the newest videos, which are likeliest to."""
    indexed = select(has(name)).where(videos.c.record.is_not(None), visible(of_few=True)).limit(_LOOKED_AT)
    ends = (indexed.order_by(order) for order in (videos.c.key, videos.c.key.desc()))
    return not all(present for rows in ends for present in connection.scalars(rows).all())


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


def attach(connection: Connection, key: int, record: Keys, gained: str | None = None) -> None:
    """Give a video other tracks, here and in a reindex. Only one that it has gained can raise an alert."""
    connection.execute(videos.update().where(videos.c.key == key).values(record=record))
    if next_record := connection.scalar(select(staged.c.record).where(staged.c.video_key == key)):
        next_record = carried(record, without(next_record, extracted()))
        connection.execute(staged.update().where(staged.c.video_key == key).values(record=next_record))
    log_change(connection, CHANGE_KIND_REINDEXED, key, track=gained)


def warn(connection: Connection, key: int, name: str, warning: str) -> None:
    """A video's warning has a line for each track that has one, after the picture's own."""
    own = videos.c.key == key
    first, *others = connection.execute(select(videos.c.warning).where(own)).scalar_one().split("\n")
    lines = [it for it in others if not it.startswith(f"{name}: ")]
    lines += [f"{name}: {' '.join(warning.split())}"] if warning else []
    if lines != others:
        connection.execute(videos.update().where(own).values(warning="\n".join([first, *lines])))


def without(record: Keys, names: Collection[str]) -> dict[str, str]:
    return {name: key for name, key in record.items() if name not in names}
