"""Blobs that nothing refers to any more."""

import time
from collections.abc import Iterable

from sqlalchemy import Connection, exists, or_, select

from vidence.common import blob_keys
from vidence.common.blobs import Blobs
from vidence.common.cache import Cache
from vidence.gateway.catalog.database import Catalog
from vidence.gateway.catalog.schema import garbage, jobs, judgments, videos

_BATCH = 200


def release(
    connection: Connection,
    folder: str,
    *,
    after_seconds: float = 0,
    content_hash: str | None = None,
    cache_keys: Iterable[str] = (),
) -> None:
    keep(connection, folder)
    values = {
        "not_before": time.time() + after_seconds,
        "content_hash": content_hash,
        "cache_keys": list(cache_keys),
    }
    connection.execute(garbage.insert(), {"folder": folder, **values})


def release_records(connection: Connection, content_hash: str, layer_keys: Iterable[str]) -> None:
    release(connection, blob_keys.records_of(content_hash), content_hash=content_hash, cache_keys=layer_keys)


def hasten(connection: Connection, folder: str) -> None:
    """If the folder is on the list, make it due now."""
    connection.execute(garbage.update().where(garbage.c.folder == folder).values(not_before=0))


def keep(connection: Connection, folder: str) -> bool:
    """Take a folder off the list, and say whether it was on it."""
    return connection.execute(garbage.delete().where(garbage.c.folder == folder)).rowcount > 0


def collect(catalog: Catalog, blobs: Blobs, cache: Cache) -> None:
    """Erase all that is due."""
    in_use = or_(
        *(exists().where(table.c.content_hash == garbage.c.content_hash) for table in (videos, jobs)),
        exists().where(judgments.c.folder == garbage.c.folder),
    )
    while True:
        due = garbage.c.not_before <= time.time()
        with catalog.reading() as connection:
            rows = connection.execute(select(garbage, in_use.label("in_use")).where(due).limit(_BATCH)).all()
        if not rows:
            return
        for row in rows:
            if not row.in_use:
                blobs.erase(row.folder)
                cache.forget(row.cache_keys)
        with catalog.writing() as connection:
            connection.execute(
                garbage.delete().where(due, garbage.c.folder.in_([row.folder for row in rows]))
            )
