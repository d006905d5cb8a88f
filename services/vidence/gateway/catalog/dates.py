"""A video's recording date, which is the best of those that its sources give."""

import math
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, or_, select, true

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.sources.name_dates import date_in_name
from vidence.common.timestamps import from_unix_seconds, recording_date, unix_seconds
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import files, videos
from vidence.internal.v1.media_pb2 import FileDates
from vidence.internal.v1.ranker_pb2 import Window
from vidence.v1.library_pb2 import CHANGE_KIND_UPDATED
from vidence.v1.video_pb2 import (
    DATE_SOURCE_CAMERA,
    DATE_SOURCE_CONTAINER,
    DATE_SOURCE_NAME,
    DATE_SOURCE_SIDECAR,
    DATE_SOURCE_USER,
    STATE_MISSING,
    Filter,
    RecordingDate,
)

# The years 1800 and 9000, so that every moment's clock time is a date too.
_EARLIEST_SECONDS, _LATEST_SECONDS = -5_364_662_400, 221_845_392_000

# By DateSource. None withdraws what a source gave before.
Found = Mapping[int, RecordingDate | None]


def in_file(dates: FileDates) -> Found:
    return {
        DATE_SOURCE_CAMERA: dates.camera if dates.HasField("camera") else None,
        DATE_SOURCE_CONTAINER: dates.container if dates.HasField("container") else None,
    }


def in_sidecar(date: RecordingDate | None) -> Found:
    """A sidecar that has gone takes nothing away."""
    return {DATE_SOURCE_SIDECAR: date} if date and date.HasField("time") else {}


def note(connection: Connection, key: int, found: Found) -> bool:
    """Take these dates in, with that in the video's name, and say whether its date differs now."""
    video = connection.execute(select(videos).where(videos.c.key == key)).first()
    if video is None:
        return False
    known = {int(source): tuple(it) for source, it in video.dates.items()}
    if video.date_source and not known:  # an earlier release kept only the date itself
        known[video.date_source] = video.recorded_at, False
    if named := recording_date(date_in_name(video.name)):
        found = {DATE_SOURCE_NAME: named, **found}
    for source, date in found.items():
        known.pop(source, None)
        if date is not None:
            known[source] = _checked(unix_seconds(date.time)), date.day_only
    source = _best(known)
    recorded_at, day_only = known.get(source, (None, False))
    values = {
        "recorded_at": recorded_at,
        "day_only": day_only,
        "date_source": source,
        "dates": {str(source): list(it) for source, it in known.items()},
        "dates_unread": video.dates_unread and DATE_SOURCE_CAMERA not in found,
    }
    if any(getattr(video, name) != value for name, value in values.items()):
        connection.execute(videos.update().where(videos.c.key == key).values(values))
    return (recorded_at, day_only) != (video.recorded_at, video.day_only)


def _checked(seconds: float) -> float:
    if not _EARLIEST_SECONDS <= seconds <= _LATEST_SECONDS:
        raise InvalidInput("A recording date must lie between the years 1800 and 9000.")
    return seconds


def _best(known: Mapping[int, tuple[float, bool]]) -> int:
    """A day that was found gives way to a time within it."""
    best = max(known, default=0)
    if best and best != DATE_SOURCE_USER and known[best][1]:
        start = known[best][0]
        within = (
            it
            for it, (at, day_only) in known.items()
            if not day_only and 0 <= at - start < lookup.DAY_SECONDS
        )
        return max(within, default=best)
    return best


def revise(connection: Connection, key: int, found: Found) -> bool:
    """Do what `note` does, and log the change."""
    if changed := note(connection, key, found):
        log_change(connection, CHANGE_KIND_UPDATED, key)
    return changed


def correct(connection: Connection, among: lookup.Condition, date: RecordingDate | None) -> int:
    for key in (keys := lookup.keys_where(connection, among)):
        revise(connection, key, {DATE_SOURCE_USER: date})
    return len(keys)


def shift(connection: Connection, among: lookup.Condition, seconds: float) -> int:
    dated = connection.execute(select(videos).where(among, videos.c.recorded_at.is_not(None))).all()
    for video in dated:
        time = from_unix_seconds(_checked(video.recorded_at + seconds))
        revise(connection, video.key, {DATE_SOURCE_USER: RecordingDate(time=time, day_only=video.day_only)})
    return len(dated)


def unread(connection: Connection, paths: Sequence[bytes]) -> Sequence[AnyRow]:
    """Return the uploads, and the videos in or under these paths, whose files' dates are yet to be read."""
    waiting = (
        (videos.c.dates_unread == true()) & (videos.c.state != STATE_MISSING) & (videos.c.microshots > 0)
    )
    rows = select(videos.c.key, videos.c.upload, files.c.path).outerjoin(files)
    named, folders = set(paths), tuple(path.rstrip(b"/") + b"/" for path in paths)
    every = connection.execute(rows.where(waiting))
    return list(
        {
            it.key: it for it in every if not it.path or it.path in named or it.path.startswith(folders)
        }.values()
    )


def open_to_sidecars(connection: Connection, paths: Collection[bytes], *, again: bool) -> dict[bytes, int]:
    """Return the key for each of these files whose date a sidecar could set. `again` is for one that has."""
    weakest = videos.c.date_source < DATE_SOURCE_SIDECAR + again
    rows = select(files.c.path, videos.c.key).join(videos).where(files.c.path.in_(paths), weakest)
    return {row.path: row.key for row in connection.execute(rows)}


def windows(connection: Connection, wanted: Filter) -> list[Window]:
    """Return the part within the filter's dates of each video that has a part outside them."""
    after, before = lookup.date_bounds(wanted)
    edges = [
        videos.c.recorded_at.between(edge - limits.VIDEO_SECONDS, edge)
        & (videos.c.recorded_at + videos.c.duration_seconds > edge)
        for edge in (after, before)
        if math.isfinite(edge)
    ]
    if not edges:
        return []
    cut = or_(*edges) & ~videos.c.day_only & lookup.visible(of_few=True)
    rows = connection.execute(select(videos.c.key, videos.c.recorded_at).where(cut).order_by(videos.c.key))
    return [Window(video_key=key, start_seconds=after - at, end_seconds=before - at) for key, at in rows]
