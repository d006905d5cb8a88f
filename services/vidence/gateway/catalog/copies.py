"""Copies a whole catalog into another, of either database."""

import uuid

from sqlalchemy import Connection, func, select, text

from vidence.gateway.catalog.schema import changes, events, holds, library, metadata, moves

_ROWS_PER_INSERT = 2_000


def copy(source: Connection, target: Connection) -> None:
    """The copy gets an id of its own, so that no index of either library is taken for its index."""
    # Writers wait on the library's row, so it must stay. Holds are on the blobs of their own library.
    tables = [table for table in metadata.sorted_tables if table not in (library, holds)]
    for table in reversed(tables):
        target.execute(table.delete())
    for table in tables:
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_PER_INSERT))
        for batch in rows.mappings().partitions():
            target.execute(table.insert(), list(map(dict, batch)))
    head = source.execute(select(library)).one()._asdict()
    target.execute(library.update().values(head | {"library_id": uuid.uuid4().hex}))
    target.execute(moves.update().values(library_id=uuid.uuid4().hex))
    # The change log names deleted videos too, and their keys must not be used again.
    for name, keys in [("videos", changes.c.video_key), ("events", events.c.key)]:
        _count_on_from(target, name, target.scalar(select(func.max(keys))) or 1)


def _count_on_from(connection: Connection, table: str, key: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:table, 'key'), :key)"]
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :key)",
        ]
    for statement in statements:
        connection.execute(text(statement), {"table": table, "key": key})
