"""The change log, which is the order of truth."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table, select

from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import changes, library, readers, videos
from vidence.v1.library_pb2 import ChangeKind

PAGE_SIZE = 500


def head(connection: Connection) -> int:
    cursor: int = connection.execute(select(library.c.cursor)).scalar_one()
    return cursor


def log_change(
    connection: Connection, kind: ChangeKind.ValueType, key: int, generation: int | None = None
) -> int:
    """Return its cursor. The generation is the video's own, unless the change is about a replacement."""
    cursor: int = connection.execute(
        library.update().values(cursor=library.c.cursor + 1).returning(library.c.cursor)
    ).scalar_one()
    video = connection.execute(
        select(videos.c.video_id, videos.c.generation).where(videos.c.key == key)
    ).one()
    connection.execute(
        changes.insert(),
        {
            "cursor": cursor,
            "kind": kind,
            "video_key": key,
            "video_id": video.video_id,
            "generation": generation or video.generation,
        },
    )
    return cursor


def changes_after(connection: Connection, cursor: int, records: Table = videos) -> Sequence[AnyRow]:
    """The next page of changes, each with its video's present record, or with `staged` its next one."""
    [key] = records.primary_key
    return connection.execute(
        select(changes, records.c.record)
        .outerjoin(records, key == changes.c.video_key)
        .where(changes.c.cursor > cursor)
        .order_by(changes.c.cursor)
        .limit(PAGE_SIZE)
    ).all()


def start_reader(connection: Connection, name: str) -> None:
    """A new reader starts at the present."""
    if connection.scalar(select(readers.c.name).where(readers.c.name == name)) is None:
        connection.execute(readers.insert(), {"name": name, "cursor": head(connection)})


def reader_cursor(connection: Connection, name: str) -> int:
    cursor: int = connection.execute(select(readers.c.cursor).where(readers.c.name == name)).scalar_one()
    return cursor


def advance_reader(connection: Connection, name: str, cursor: int) -> None:
    connection.execute(
        readers.update().where(readers.c.name == name, readers.c.cursor < cursor).values(cursor=cursor)
    )
