"""Files that are indexed in place. Their content, not their path, says which video they are."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select

from vidence.common.walk import printable
from vidence.gateway.catalog import edits, jobs
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import files, videos
from vidence.v1.library_pb2 import CHANGE_KIND_UPDATED
from vidence.v1.video_pb2 import STATE_SEARCHABLE


@dataclass(frozen=True)
class SeenFile:
    path: bytes
    size_bytes: int
    modified_ns: int
    content_hash: str
    error: str = ""  # why it could not be read


def known_files(connection: Connection, paths: Collection[bytes]) -> dict[bytes, AnyRow]:
    columns = (
        videos.c.content_hash,
        videos.c.quality,
        (videos.c.state == STATE_SEARCHABLE).label("searchable"),
    )
    rows = connection.execute(select(files, *columns).join(videos).where(files.c.path.in_(paths)))
    return {row.path: row for row in rows}


def register(connection: Connection, seen: SeenFile, tags: Mapping[str, str], quality: int) -> int:
    """Return the key of the file's video, which is queued if it needs indexing."""
    same_content = (videos.c.content_hash == seen.content_hash) & videos.c.upload.is_(None)
    key: int | None = connection.scalar(select(videos.c.key).where(same_content))
    is_new = key is None
    if key is None:
        content = jobs.Content(1, seen.content_hash, seen.size_bytes, _name(seen.path))
        key = edits.add_video(connection, edits.free_id(connection, seen.content_hash), content)
    moved = _attach(connection, seen, key)
    if (edits.write_tags(connection, key, tags) or moved) and not is_new:
        log_change(connection, CHANGE_KIND_UPDATED, key)
    job = jobs.job_row(connection, key)
    if moved and job is not None and job.job_id:
        # The job on the bus names the file as it was.
        jobs.queue(connection, key, jobs.Content.of(job), job.quality)
    jobs.ensure_indexed(connection, key, quality)
    if seen.error:
        jobs.fail(connection, key, seen.error)
    return key


def _attach(connection: Connection, seen: SeenFile, key: int) -> bool:
    """Point the path at the video, and say whether that changed its files."""
    row = {"video_key": key, "size_bytes": seen.size_bytes, "modified_ns": seen.modified_ns}
    before = connection.execute(select(*files.c[tuple(row)]).where(files.c.path == seen.path)).first()
    if before is not None and before._asdict() == row:
        return False
    others = connection.scalars(select(files.c.path).where(files.c.video_key == key)).all()
    gone = [path for path in others if not os.path.exists(path)]
    connection.execute(files.delete().where(files.c.path.in_([seen.path, *gone])))
    connection.execute(files.insert(), {"path": seen.path, "name": _name(seen.path), **row})
    _follow_files(connection, key, successor=None)
    if before is not None and before.video_key != key:
        _follow_files(connection, before.video_key, successor=key)
        log_change(connection, CHANGE_KIND_UPDATED, before.video_key)
    return True


def _follow_files(connection: Connection, key: int, successor: int | None) -> None:
    """Name a video after its first file. If it has none left, note what took its place."""
    name = connection.scalar(select(files.c.name).where(files.c.video_key == key).order_by(files.c.path))
    values = {"superseded_by": successor} if name is None else {"superseded_by": None, "name": name}
    connection.execute(videos.update().where(videos.c.key == key).values(values))


def drop_superseded(connection: Connection) -> None:
    """Delete videos whose last file was overwritten, and hand their tags on.

    This waits for the end of a walk, in which their content may turn up under another name.
    """
    superseded = select(videos.c.key, videos.c.superseded_by).where(videos.c.superseded_by.is_not(None))
    for key, successor in connection.execute(superseded.order_by(videos.c.key)).all():
        if connection.scalar(select(videos.c.key).where(videos.c.key == successor)):
            edits.tag_video(
                connection, successor, edits.tags_of(connection, key) | edits.tags_of(connection, successor)
            )
        edits.delete_video(connection, key)


def _name(path: bytes) -> str:
    return printable(os.path.basename(path))
