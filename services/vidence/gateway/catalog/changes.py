"""The change log, which is the order of truth."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, func, select

from vidence.gateway.catalog import customers, lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import changes, library, readers, staged, videos
from vidence.v1.library_pb2 import CHANGE_KIND_DELETED, CHANGE_KIND_SEARCHABLE, Change, ChangeKind

PAGE_SIZE = 500
# A row of `readers`: the last deletion that retention has dropped from the log.
FORGOTTEN = "changes.forgotten"


def library_row(connection: Connection) -> AnyRow:
    return connection.execute(select(library)).one()


def head(connection: Connection) -> int:
    cursor: int = connection.execute(select(library.c.cursor)).scalar_one()
    return cursor


def log_change(
    connection: Connection,
    kind: ChangeKind.ValueType,
    key: int,
    generation: int | None = None,
    *,
    track: str | None = None,
) -> int:
    """Log a change, and return its cursor. Only a replacement gives a generation other than the video's."""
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
            "track": track,
        },
    )
    return cursor


def changes_after(connection: Connection, cursor: int, *, of_reindex: bool = False) -> Sequence[AnyRow]:
    """Return the next page of changes, each with its video's present record, or its staged one."""
    records = staged if of_reindex else videos
    [key] = records.primary_key
    return connection.execute(
        select(changes, records.c.record)
        .outerjoin(records, key == changes.c.video_key)
        .where(changes.c.cursor > cursor)
        .order_by(changes.c.cursor)
        .limit(PAGE_SIZE)
    ).all()


def read_changes(
    connection: Connection, cursor: int, confined_to: Mapping[str, str]
) -> tuple[list[Change], int]:
    """Return the next page of changes that a caller may see, and the cursor after it."""
    rows = changes_after(connection, cursor)
    found = lookup.read_videos(connection, [row.video_key for row in rows])
    page = []
    for row in rows:
        video, kind = found.get(row.video_key), row.kind
        if confined_to and not (video and confined_to.items() <= dict(video.tags).items()):
            if not confined_to.items() <= (row.last_tags or {}).items():
                continue
            video, kind = None, CHANGE_KIND_DELETED  # to its former customer, a handover is a removal
        own = {"cursor": row.cursor, "kind": kind, "generation": row.generation}
        page.append(Change(video_id=customers.shown_id(row.video_id), video=video, **own))
    return page, rows[-1].cursor if rows else cursor


def arrivals(connection: Connection, keys: Sequence[int]) -> dict[tuple[int, int], int]:
    """Find when each generation first became searchable. Indexing a video again does not make it new."""
    log = changes.c
    first = select(log.video_key, log.generation, func.min(log.cursor)).group_by(
        log.video_key, log.generation
    )
    rows = connection.execute(first.where(log.video_key.in_(keys), log.kind == CHANGE_KIND_SEARCHABLE))
    return {(key, generation): cursor for key, generation, cursor in rows}


def start_reader(connection: Connection, name: str) -> None:
    """Give a subscriber a cursor at the present, unless it has one."""
    if connection.scalar(select(readers.c.name).where(readers.c.name == name)) is None:
        connection.execute(readers.insert(), {"name": name, "cursor": head(connection)})


def reader_cursor(connection: Connection, name: str) -> int:
    cursor: int = connection.execute(select(readers.c.cursor).where(readers.c.name == name)).scalar_one()
    return cursor


def advance_reader(connection: Connection, name: str, cursor: int) -> None:
    connection.execute(
        readers.update().where(readers.c.name == name, readers.c.cursor < cursor).values(cursor=cursor)
    )
