"""Finds videos by filter or by name, and reads them out."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, Table, and_, case, false, func, or_, select, true

from vidence.common import limits
from vidence.common.errors import Conflict, InvalidInput, NotFound
from vidence.common.runtime.access import caller
from vidence.common.sources.typed_files import spellings
from vidence.common.sources.walk import from_printable, printable
from vidence.common.timestamps import from_unix_seconds, unix_seconds
from vidence.common.tracks.records import PICTURE, PICTURE_LAYERS
from vidence.gateway.catalog import customers
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import files, jobs, tags, track_jobs, videos
from vidence.v1.library_pb2 import GetStatusResponse, ListVideosRequest, Selection
from vidence.v1.video_pb2 import (
    STATE_FAILED,
    STATE_MISSING,
    STATE_PENDING,
    STATE_SEARCHABLE,
    Filter,
    TrackState,
    Video,
)

DAY_SECONDS = 24 * 3600
_KEYS_PER_QUERY = 1_000
_CANDIDATES_SHOWN = 5
_AS_STORED = [
    "name",
    "state",
    "error",
    "duration_seconds",
    "width",
    "height",
    "quality",
    "microshots",
    "generation",
    "content_hash",
    "size_bytes",
    "date_source",
    "day_only",
]

Condition = ColumnElement[bool]


def _has_row(table: Table, condition: Condition, of_few: bool) -> Condition:
    """SQLite plans as it is told: it starts from the rows of an IN, and looks an EXISTS up for each video."""
    rows = select(table.c.video_key).where(condition)
    return (
        rows.where(table.c.video_key == videos.c.key).correlate(videos).exists()
        if of_few
        else videos.c.key.in_(rows)
    )


def tagged(wanted: Mapping[str, str], *, of_few: bool = False) -> Condition:
    """`of_few` says that another condition has narrowed the videos down already."""
    each = ((tags.c.name == name) & (tags.c.value == value) for name, value in wanted.items())
    return and_(true(), *(_has_row(tags, condition, of_few) for condition in each))


def visible(*, of_few: bool = False) -> Condition:
    """Choose the videos that the caller may see."""
    return tagged(caller.get().confined_to, of_few=of_few)


def path_under(folder: bytes) -> Condition:
    # A range, unlike LIKE, uses the index and gives no byte a special meaning. "0" follows "/".
    folder = folder.rstrip(b"/")
    return and_(files.c.path > folder + b"/", files.c.path < folder + b"0")


def passing(wanted: Filter, *, of_few: bool = False) -> Condition:
    conditions = [tagged(wanted.tags, of_few=of_few)]
    if wanted.under:
        conditions.append(_has_row(files, path_under(wanted.under), of_few))
    if wanted.state == STATE_FAILED:
        # Includes a searchable video whose replacement failed, which a user must be able to find too.
        conditions.append(_has_row(jobs, jobs.c.failed == true(), of_few))
    elif wanted.state:
        conditions.append(videos.c.state == wanted.state)
    if wanted.HasField("min_duration_seconds"):
        conditions.append(videos.c.duration_seconds >= wanted.min_duration_seconds)
    if wanted.HasField("max_duration_seconds"):
        # The duration of a video that is not indexed is unknown, not short.
        conditions += [videos.c.duration_seconds <= wanted.max_duration_seconds, videos.c.microshots > 0]
    if wanted.undated:
        conditions.append(videos.c.recorded_at.is_(None))
    return and_(*conditions, _within_dates(wanted))


def _within_dates(wanted: Filter) -> Condition:
    (after, before), conditions = date_bounds(wanted), []
    if after > -math.inf:
        # A day on which the clocks go forward is an hour short, and must not reach into the next.
        length = case((videos.c.day_only, DAY_SECONDS - 3600), else_=videos.c.duration_seconds)
        reaches = (videos.c.recorded_at >= after) | (videos.c.recorded_at + length > after)
        conditions += [videos.c.recorded_at >= after - limits.VIDEO_SECONDS, reaches]
    if before < math.inf:
        conditions.append(videos.c.recorded_at < before if after < before else false())
    return and_(true(), *conditions)


def is_within_dates(connection: Connection, key: int, wanted: Filter) -> bool:
    return bool(keys_where(connection, (videos.c.key == key) & _within_dates(wanted)))


def date_bounds(wanted: Filter) -> tuple[float, float]:
    """Return the filter's dates in Unix seconds, which are infinite where it has none."""
    return (
        unix_seconds(wanted.recorded_after) if wanted.HasField("recorded_after") else -math.inf,
        unix_seconds(wanted.recorded_before) if wanted.HasField("recorded_before") else math.inf,
    )


def keys_where(connection: Connection, condition: Condition, limit: int | None = None) -> list[int]:
    return list(connection.scalars(select(videos.c.key).where(condition).order_by(videos.c.key).limit(limit)))


def any_searchable(connection: Connection) -> bool:
    return bool(keys_where(connection, (videos.c.microshots > 0) & visible(), limit=1))


def read_visible(connection: Connection, keys: Iterable[int]) -> dict[int, Video]:
    return read_videos(connection, keys_where(connection, videos.c.key.in_(keys) & visible(of_few=True)))


def has_content(connection: Connection, content_hash: str) -> bool:
    return bool(keys_where(connection, videos.c.content_hash == content_hash, limit=1))


def resolve(connection: Connection, reference: str, passing_too: Condition | None = None) -> int:
    """Return the key of the one visible video with this id or, failing that, this file name or path."""
    among = visible() if passing_too is None else visible() & passing_too
    paths = [path for it in spellings(reference) for path in (it.encode(), from_printable(it))]
    by_file = select(files.c.video_key).where(
        or_(files.c.name.in_(spellings(reference)), files.c.path.in_(paths))
    )
    by_id = videos.c.video_id.in_(customers.stored_ids(reference))
    keys = keys_where(connection, and_(among, by_id)) or keys_where(
        connection, and_(among, or_(videos.c.name.in_(spellings(reference)), videos.c.key.in_(by_file)))
    )
    if not keys:
        raise NotFound(f"The library has no video with the id, name or path '{reference}'.")
    if len(keys) > 1:
        shown = read_videos(connection, keys[:_CANDIDATES_SHOWN]).values()
        listed = ", ".join(
            f"{video.video_id} ({video.paths[0] if video.paths else 'uploaded'})" for video in shown
        )
        more = ", …" if len(keys) > _CANDIDATES_SHOWN else ""
        raise InvalidInput(
            f"{len(keys)} videos are named '{reference}', so give an id or a path: {listed}{more}."
        )
    return keys[0]


def check_ids_differ(connection: Connection, given_tags: Mapping[str, str]) -> None:
    """Check videos that were given these tags: a customer could name neither of two with the same id."""
    for name, value in customers.among(connection, given_tags).items():
        own = select(videos.c.video_id).where(tagged({name: value}))
        marked = videos.c.video_id + customers.mark({name: value})
        if shared := connection.scalar(own.where(marked.in_(own.correlate(None))).limit(1)):
            raise Conflict(f"{name}={value} has a video with the id '{shared}' already.")


def selected(connection: Connection, selection: Selection, *, for_removal: bool = False) -> Condition:
    condition = passing(selection.filter)
    if for_removal and selection.filter.HasField("recorded_after"):  # not one that only runs on past it
        condition &= videos.c.recorded_at >= date_bounds(selection.filter)[0]
    if selection.videos:
        return videos.c.key.in_([resolve(connection, reference, condition) for reference in selection.videos])
    if for_removal and selection.filter.state == STATE_FAILED:
        condition &= videos.c.state == STATE_FAILED  # not a good video whose replacement failed
    return visible() & condition


def read_videos(connection: Connection, keys: Iterable[int]) -> dict[int, Video]:
    """Return videos by ascending key. Those that have been deleted are left out."""
    found: dict[int, Video] = {}
    remaining = iter(sorted(set(keys)))
    while batch := list(itertools.islice(remaining, _KEYS_PER_QUERY)):
        rows = (
            select(videos, jobs.c.failed)
            .outerjoin(jobs)
            .where(videos.c.key.in_(batch))
            .order_by(videos.c.key)
        )
        for row in connection.execute(rows):
            found[row.key] = Video(
                video_id=customers.shown_id(row.video_id),
                **{name: getattr(row, name) for name in _AS_STORED},
                warning=_in_one_line(row.warning),
                indexing=row.failed is False,
                tracks=_finished_tracks(row),
                recorded_at=None if row.recorded_at is None else from_unix_seconds(row.recorded_at),
            )
        present = [key for key in batch if key in found]
        for job in connection.execute(select(track_jobs).where(track_jobs.c.video_key.in_(present))):
            video, state = found[job.video_key], STATE_FAILED if job.failed else STATE_PENDING
            video.tracks[job.track].CopyFrom(TrackState(state=state, error=job.error))
            video.indexing |= not job.failed and video.tracks[PICTURE].state == STATE_SEARCHABLE
        paths = (
            select(files.c.video_key, files.c.path)
            .where(files.c.video_key.in_(present))
            .order_by(files.c.path)
        )
        for key, path in connection.execute(paths):
            if len(found[key].paths) < limits.LISTED_PATHS:
                found[key].paths.append(printable(path))
        for key, name, value in connection.execute(select(tags).where(tags.c.video_key.in_(present))):
            found[key].tags[name] = value
    return found


def _in_one_line(warning: str) -> str:
    """The speech and the sound track may well have the same to say."""
    first, *of_tracks = warning.split("\n")
    return " ".join(dict.fromkeys([first, *(it.partition(": ")[2] for it in of_tracks)])).strip()


def indexed_rows(connection: Connection, keys: Iterable[int]) -> Sequence[AnyRow]:
    """Return those of these videos that have a record, by ascending key."""
    wanted = videos.c.key.in_(keys) & videos.c.record.is_not(None)
    return connection.execute(select(videos).where(wanted).order_by(videos.c.key)).all()


def picture_layers(video: AnyRow) -> dict[str, str]:
    return {name: video.record[name] for name in PICTURE_LAYERS}


def ids_of(connection: Connection, keys: Iterable[int]) -> dict[int, str]:
    remaining = iter(keys)
    found: dict[int, str] = {}
    while batch := list(itertools.islice(remaining, _KEYS_PER_QUERY)):
        rows = connection.execute(select(videos.c.key, videos.c.video_id).where(videos.c.key.in_(batch)))
        found |= {key: customers.shown_id(video_id) for key, video_id in rows}
    return found


def _finished_tracks(video: AnyRow) -> dict[str, TrackState]:
    """Return the state of a video's picture, and of the other tracks that its record has."""
    state = STATE_SEARCHABLE if video.record else STATE_FAILED if video.failed else STATE_PENDING
    others = {name: TrackState(state=state) for name in video.record or () if name not in PICTURE_LAYERS}
    return {PICTURE: TrackState(state=state, error=video.error), **others}


def listing(connection: Connection, request: ListVideosRequest, after_key: int, limit: int) -> list[int]:
    keys = select(videos.c.key).where(visible(), passing(request.filter)).limit(limit)
    if request.name_contains:
        keys = keys.where(videos.c.name.icontains(request.name_contains, autoescape=True))
    if after_key:
        keys = keys.where(videos.c.key < after_key if request.newest_first else videos.c.key > after_key)
    return list(
        connection.scalars(keys.order_by(videos.c.key.desc() if request.newest_first else videos.c.key))
    )


def rows_after(connection: Connection, key: int, limit: int) -> Sequence[AnyRow]:
    return connection.execute(
        select(videos).where(videos.c.key > key).order_by(videos.c.key).limit(limit)
    ).all()


def totals(connection: Connection, condition: Condition) -> GetStatusResponse:
    states = {
        "pending": STATE_PENDING,
        "searchable": STATE_SEARCHABLE,
        "failed": STATE_FAILED,
        "missing": STATE_MISSING,
    }
    columns = [func.count(case((videos.c.state == state, 1))).label(name) for name, state in states.items()]
    sums = [
        func.coalesce(func.sum(videos.c[name]), 0).label(name) for name in ("duration_seconds", "microshots")
    ]
    return GetStatusResponse(**connection.execute(select(*columns, *sums).where(condition)).one()._asdict())
