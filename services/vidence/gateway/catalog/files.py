"""Files that are indexed in place. Their content, not their path, says which video they are."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, case, exists, func, or_, select, true

from vidence.common.sources import verdicts
from vidence.common.sources.walk import Stamp, is_gone, printable
from vidence.gateway.catalog import customers, dates, edits, jobs, schema, tracks
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition, path_under, tagged
from vidence.gateway.catalog.schema import files, track_jobs, videos
from vidence.internal.v1.media_pb2 import File
from vidence.v1.library_pb2 import CHANGE_KIND_UPDATED
from vidence.v1.video_pb2 import STATE_FAILED, STATE_MISSING, STATE_PENDING, STATE_SEARCHABLE, RecordingDate

_AS_SEEN = ("path", "size_bytes", "modified_ns")
_PATHS_PER_QUERY = 200
# When a video turns up at a new path. The rest are checked at the end of the scan, outside any write.
_COPIES_CHECKED = 8
# What a video's files hold. It differs from the video's own while a file that has changed is indexed.
_LATEST_HASH = func.coalesce(schema.jobs.c.content_hash, videos.c.content_hash).label("content_hash")
_WITH_JOBS = files.join(videos).outerjoin(schema.jobs, schema.jobs.c.video_key == videos.c.key)


@dataclass(frozen=True)
class SeenFile:
    path: bytes
    size_bytes: int
    modified_ns: int
    content_hash: str
    error: str = ""  # why it could not be read
    sidecar_date: RecordingDate | None = None


def known_files(connection: Connection, paths: Collection[bytes]) -> dict[bytes, AnyRow]:
    columns = (_LATEST_HASH, videos.c.error, videos.c.record.is_not(None).label("has_record"))
    rows = connection.execute(select(files, *columns).select_from(_WITH_JOBS).where(files.c.path.in_(paths)))
    return {row.path: row for row in rows}


def namesakes(connection: Connection, found: Mapping[bytes, Stamp]) -> Sequence[AnyRow]:
    """Includes every file that has the name and the time of one of these."""
    rows = (
        select(files, _LATEST_HASH)
        .select_from(_WITH_JOBS)
        .where(
            files.c.name.in_({name_of(path) for path in found}),
            files.c.modified_ns.in_({modified_ns for _, modified_ns in found.values()}),
        )
    )
    return connection.execute(rows).all()


def unfinished(connection: Connection, keys: Collection[int]) -> set[int]:
    pictures = select(schema.jobs.c.video_key).where(schema.jobs.c.video_key.in_(keys))
    others = select(track_jobs.c.video_key).where(track_jobs.c.video_key.in_(keys), ~track_jobs.c.failed)
    return set(connection.scalars(pictures.union(others)))


def subtitles_under(connection: Connection, paths: Sequence[bytes]) -> dict[bytes, str]:
    rows = select(files.c.path, files.c.subtitles).where(files.c.subtitles.is_not(None))
    return {
        row.path: row.subtitles for part in _in_parts(paths) for row in connection.execute(rows.where(part))
    }


def note_subtitles(connection: Connection, path: bytes, stamp: str | None) -> None:
    connection.execute(files.update().where(files.c.path == path).values(subtitles=stamp))


def any_under(connection: Connection, path: bytes) -> bool:
    return connection.execute(select(exists().where(_at_or_under(path)))).scalar_one()


def finished_under(
    connection: Connection,
    paths: Sequence[bytes],
    tags: Mapping[str, str],
    quality: int,
    track_names: Collection[str],
    *,
    any_failure: bool,
) -> dict[bytes, tuple[int | None, int, int | None]]:
    """Each file that was last seen in or under these paths: its size, its time, and its key if it failed.

    The size is None unless the file needs no more work for as long as it stays as it is.
    """
    failed = (videos.c.state == STATE_FAILED) | (jobs.IS_REPLACEMENT & schema.jobs.c.failed)
    given_up = (
        failed & (files.c.size_bytes > 0) & (true() if any_failure else videos.c.error.in_(verdicts.FINAL))
    )
    searchable = (videos.c.state == STATE_SEARCHABLE) & (videos.c.quality >= quality)
    searchable &= videos.c.content_hash == _LATEST_HASH
    searchable &= tracks.settled(track_names, failure_counts=any_failure)
    size = case(((searchable | given_up) & tagged(tags), files.c.size_bytes))
    rows = select(files.c.path, size, files.c.modified_ns, case((failed, videos.c.key))).select_from(
        _WITH_JOBS
    )
    return {
        path: (size_bytes, modified_ns, failed_key)
        for part in _in_parts(paths)
        for path, size_bytes, modified_ns, failed_key in connection.execute(
            rows.where(
                videos.c.state != STATE_MISSING,
                part,
            )
        )
    }


def _in_parts(paths: Sequence[bytes]) -> Iterator[Condition]:
    for start in range(0, len(paths), _PATHS_PER_QUERY):
        yield or_(*map(_at_or_under, paths[start : start + _PATHS_PER_QUERY]))


def _at_or_under(path: bytes) -> Condition:
    return (files.c.path == path) | path_under(path)


def holders(connection: Connection, hashes: Collection[str]) -> list[tuple[str, int]]:
    """Return each of these contents with the key of each video in place that has it, or is to have it."""
    own = select(videos.c.content_hash, videos.c.key).where(videos.c.content_hash.in_(hashes))
    coming = select(schema.jobs.c.content_hash, videos.c.key).join_from(schema.jobs, videos)
    queries = own, coming.where(schema.jobs.c.content_hash.in_(hashes), jobs.IS_REPLACEMENT)
    return [
        (it[0], it[1])
        for query in queries
        for it in connection.execute(query.where(videos.c.upload.is_(None)))
    ]


def paths_of(connection: Connection, keys: Collection[int]) -> list[bytes]:
    return list(connection.scalars(select(files.c.path).where(files.c.video_key.in_(keys))))


def by_video(
    connection: Connection, group: Sequence[SeenFile], tags: Mapping[str, str]
) -> list[tuple[int | None, list[SeenFile], dict[str, str]]]:
    """Each video's key if it has one, its files, and the tags to give it. Two customers never share one."""
    known, given = known_files(connection, [seen.path for seen in group]), customers.among(connection, tags)
    same_content: dict[str, list[int]] = {}
    for content_hash, holder in holders(connection, {seen.content_hash for seen in group}):
        same_content.setdefault(content_hash, []).append(holder)
    found: dict[object, tuple[int | None, list[SeenFile], dict[str, str]]] = {}
    for seen in group:
        before, customer = known.get(seen.path), given
        if before is not None and before.content_hash == seen.content_hash:
            key = before.video_key
        else:
            if before is not None:  # a file that has changed is still its customer's
                customer = edits.customer_of(connection, before.video_key) | given
            candidates = same_content.get(seen.content_hash, ())
            key = next((it for it in candidates if _may_join(connection, it, customer)), None)
        identity = key or (seen.content_hash, *sorted(customer.items()))
        found.setdefault(identity, (key, [], {**customer, **tags}))[1].append(seen)
    return list(found.values())


def _may_join(connection: Connection, key: int, customer: Mapping[str, str]) -> bool:
    """A file that is nobody's joins a customer's video only in the place of one that has gone."""
    owner = edits.customer_of(connection, key)
    return customer.items() <= owner.items() if customer or not owner else _has_lost_a_file(connection, key)


def _has_lost_a_file(connection: Connection, key: int) -> bool:
    """Whether or not a scan has noticed."""
    paths = paths_of(connection, [key])
    return not paths or any(map(is_gone, paths)) or jobs.video_row(connection, key).state == STATE_MISSING


def register(
    connection: Connection, key: int | None, copies: Sequence[SeenFile], tags: Mapping[str, str], quality: int
) -> int:
    """Return the key of the video that these files of one content are. It is queued if it needs indexing."""
    seen = copies[0]
    if key is not None:
        _take_back(connection, key, copies)
    elif overwritten := _overwritten(connection, copies):
        key = overwritten.key
        content = jobs.Content(overwritten.generation, seen.content_hash, seen.size_bytes, overwritten.name)
        jobs.queue(connection, key, content, max(quality, overwritten.quality))
    is_new, sources = key is None, []
    if key is None:
        content = jobs.Content(1, seen.content_hash, seen.size_bytes, name_of(seen.path))
        key = edits.add_video(connection, edits.free_id(connection, seen.content_hash), content)
    if (job := jobs.job_row(connection, key)) is not None and job.job_id:
        sources = jobs.files_of(connection, key)
    moved = _found_again(connection, seen, key) | _attach(connection, copies, key)
    beside = dates.in_sidecar(next((it.sidecar_date for it in copies if it.sidecar_date), None))
    if (edits.write_tags(connection, key, tags) | dates.note(connection, key, beside) | moved) and not is_new:
        log_change(connection, CHANGE_KIND_UPDATED, key)
    if moved and job is not None and not all(_has_file(connection, key, it) for it in sources):
        # The job on the bus names one of the files as it was.
        jobs.queue(connection, key, jobs.Content.of(job), job.quality)
    jobs.ensure_indexed(connection, key, quality)
    if seen.error:
        jobs.fail(connection, key, seen.error)
    return key


def _overwritten(connection: Connection, copies: Sequence[SeenFile]) -> AnyRow | None:
    """Return the indexed video that these files were the last of. `successors` tells what becomes of it."""
    paths = {seen.path for seen in copies}
    for before in known_files(connection, paths).values():
        others = set(paths_of(connection, [before.video_key])) - paths
        if before.has_record and all(map(is_gone, others)):
            connection.execute(files.delete().where(files.c.path.in_(others)))
            return jobs.video_row(connection, before.video_key)
    return None


def _take_back(connection: Connection, key: int, copies: Sequence[SeenFile]) -> None:
    """If the video's own content has turned up again, give up what was to replace it."""
    job, video = jobs.job_row(connection, key), jobs.video_row(connection, key)
    if job is not None and job.content_hash != video.content_hash == copies[0].content_hash:
        jobs.cancel(connection, key)
        connection.execute(videos.update().where(videos.c.key == key).values(error=""))
        connection.execute(files.delete().where(files.c.video_key == key))


def _has_file(connection: Connection, key: int, file: File) -> bool:
    same = (
        (files.c.video_key == key) & (files.c.path == file.path) & (files.c.modified_ns == file.modified_ns)
    )
    return connection.execute(select(exists().where(same))).scalar_one()


def _found_again(connection: Connection, seen: SeenFile, key: int) -> bool:
    """If the video was missing, it now has this path and no other."""
    state = case((videos.c.record.is_(None), STATE_PENDING), else_=STATE_SEARCHABLE)
    was_missing = videos.update().where(videos.c.key == key, videos.c.state == STATE_MISSING)
    if not connection.execute(was_missing.values(state=state)).rowcount:
        return False
    connection.execute(files.delete().where(files.c.video_key == key, files.c.path != seen.path))
    _follow_files(connection, key, successor=None)
    return True


def lose(connection: Connection, gone: Collection[bytes]) -> int:
    """Forget these paths, but mark a video that has no other as missing. Return how many were marked."""
    keys = select(files.c.video_key).where(files.c.path.in_(gone))
    paths: dict[int, list[bytes]] = {}
    for key, path in connection.execute(
        select(files.c.video_key, files.c.path).where(files.c.video_key.in_(keys))
    ):
        paths.setdefault(key, []).append(path)
    missing, gone = 0, set(gone)
    for key, own in paths.items():
        lost = [path for path in own if path in gone or is_gone(path)]
        if lost == own:
            marking = videos.update().where(videos.c.key == key, videos.c.state != STATE_MISSING)
            missing += connection.execute(marking.values(state=STATE_MISSING)).rowcount
        else:
            connection.execute(files.delete().where(files.c.path.in_(lost)))
            _follow_files(connection, key, successor=None)
        log_change(connection, CHANGE_KIND_UPDATED, key)
    return missing


def holding_only(connection: Connection, paths: Collection[bytes]) -> list[int]:
    """Forget these paths where a video has another, and return the keys of the videos that have none."""
    keys, unwanted, left = select(files.c.video_key).where(files.c.path.in_(paths)), set(paths), []
    for key in sorted(set(connection.scalars(keys))):
        if unwanted.issuperset(own := paths_of(connection, [key])):
            left.append(key)
        else:
            connection.execute(files.delete().where(files.c.path.in_(unwanted.intersection(own))))
            _follow_files(connection, key, successor=None)
            log_change(connection, CHANGE_KIND_UPDATED, key)
    return left


def _attach(connection: Connection, copies: Sequence[SeenFile], key: int) -> bool:
    """Point the paths at the video, and say whether that changed its files."""
    rows = [
        {"video_key": key, "name": name_of(it.path), **{name: getattr(it, name) for name in _AS_SEEN}}
        for it in copies
    ]
    paths = [seen.path for seen in copies]
    before = connection.execute(select(files).where(files.c.path.in_(paths))).mappings().all()
    if len(before) == len(rows) and all({name: row[name] for name in rows[0]} in rows for row in before):
        return False
    others = select(files.c.path).where(files.c.video_key == key).order_by(files.c.path)
    gone = list(filter(is_gone, connection.scalars(others.limit(_COPIES_CHECKED))))
    connection.execute(files.delete().where(files.c.path.in_([*paths, *gone])))
    connection.execute(files.insert(), rows)
    _follow_files(connection, key, successor=None)
    for former in {row["video_key"] for row in before} - {key}:
        _follow_files(connection, former, successor=key)
        log_change(connection, CHANGE_KIND_UPDATED, former)
    return True


def _follow_files(connection: Connection, key: int, successor: int | None) -> None:
    """Name a video after its first file. If it has none left, note what took its place."""
    name = connection.scalar(
        select(files.c.name).where(files.c.video_key == key).order_by(files.c.path).limit(1)
    )
    values = {"superseded_by": successor} if name is None else {"superseded_by": None, "name": name}
    connection.execute(videos.update().where(videos.c.key == key).values(values))


def name_of(path: bytes) -> str:
    return printable(os.path.basename(path))
