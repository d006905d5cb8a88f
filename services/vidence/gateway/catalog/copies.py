"""Copies a whole catalog into another, of either database."""

import uuid

from sqlalchemy import Connection, func, select, text

from vidence.common.storage import blob_keys
from vidence.gateway.catalog import claims, customers, garbage, schema
from vidence.gateway.catalog.changes import start_reader
from vidence.gateway.catalog.schema import changes, events, leases, library, metadata, reindexes, videos

_ROWS_PER_INSERT = 2_000


def copy(source: Connection, target: Connection) -> None:
    """The copy gets an id of its own, so that no index of either library is taken for its index."""
    # Writers wait on the library's row, so it must stay. Leases are on the blobs of their own library, and a
    # restore must not let in a browser that has signed out.
    tables = [table for table in metadata.sorted_tables if table not in (library, leases, schema.sign_outs)]
    for table in reversed(tables):
        target.execute(table.delete())
    for table in tables:
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_PER_INSERT))
        for batch in rows.mappings().partitions():
            target.execute(table.insert(), list(map(dict, batch)))
    target.execute(library.update().values(source.execute(select(library)).one()._asdict()))
    renew_id(target)
    # The change log names deleted videos too, and their keys must not be used again.
    for name, keys in [("videos", changes.c.video_key), ("events", events.c.key)]:
        _count_on_from(target, name, target.scalar(select(func.max(keys))) or 1)


def renew_id(connection: Connection) -> None:
    """Give the library a new id, which makes every shard on any host build its index afresh."""
    for table in (library, reindexes):
        connection.execute(table.update().values(library_id=uuid.uuid4().hex))


def is_empty(connection: Connection) -> bool:
    return not any(connection.scalar(select(table.select().exists())) for table in (videos, events))


def restore(source: Connection, target: Connection) -> int:
    """Make a library's catalog what a backup's is, and return its number of videos."""
    claims.recall(target)  # which releases the work of the jobs that are running
    released = target.scalars(select(schema.garbage.c.folder))  # some are single layers
    before = set(map(blob_keys.folder_of, released)) | garbage.needed_folders(target)
    readers, customer_tags = target.scalars(select(schema.readers.c.name)).all(), customers.tag_names(target)
    copy(source, target)
    customers.remember(target, customer_tags)
    for reader in readers:  # a running gateway may have one that the backup's library had not
        start_reader(target, reader)
    for left_behind in before - garbage.needed_folders(target):
        content_hash = left_behind.split("/")[1] if left_behind.startswith("records/") else None
        garbage.release(target, left_behind, content_hash=content_hash)
    claims.recall(target)
    return target.execute(select(func.count()).select_from(videos)).scalar_one()


def _count_on_from(connection: Connection, table: str, key: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:table, 'key'), :key)"]
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :key)",
        ]
    for statement in statements:
        connection.execute(text(statement), {"table": table, "key": key})
