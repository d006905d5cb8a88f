"""Blobs that nothing refers to any more."""

import math
import time
from collections.abc import Iterable

from sqlalchemy import Connection, exists, func, or_, select

from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import Blobs
from vidence.common.storage.cache import Cache
from vidence.gateway.catalog.database import AnyRow, Catalog
from vidence.gateway.catalog.schema import (
    cached,
    garbage,
    jobs,
    judgments,
    leases,
    library,
    reindexes,
    staged,
    videos,
)

_BATCH = 200


def release(
    connection: Connection,
    folder: str,
    *,
    after_seconds: float = 0,
    content_hash: str | None = None,
    cache_keys: Iterable[str] = (),
    holder: str | None = None,
) -> None:
    keep(connection, folder)
    values = {
        "not_before": time.time() + after_seconds,
        "content_hash": content_hash,
        "cache_keys": list(cache_keys),
        "holder": holder,
    }
    connection.execute(garbage.insert(), {"folder": folder, **values})


def release_records(connection: Connection, content_hash: str, layer_keys: Iterable[str]) -> None:
    release(connection, blob_keys.records_of(content_hash), content_hash=content_hash, cache_keys=layer_keys)


def release_layers(connection: Connection, content_hash: str, keys: Iterable[str]) -> None:
    """Released layers wait for `hasten_layers`, and are then erased unless a video's record has them."""
    for key in keys:
        release(connection, key, after_seconds=math.inf, content_hash=content_hash, cache_keys=[key])


def hasten_layers(connection: Connection) -> None:
    connection.execute(garbage.update().where(garbage.c.not_before == math.inf).values(not_before=0))


def _configuration_folders(connection: Connection) -> set[str]:
    """Return the folders of the library's own model, concepts and codebooks, now or after its reindex."""
    head = connection.execute(select(library)).one()
    codebooks = [blob_keys.codebooks_of(head.codebooks)] if head.codebooks else []
    lists = [codebooks, head.folders, *connection.scalars(select(reindexes.c.folders))]
    return {folder for folders in lists for folder in folders or ()}


def needed_folders(connection: Connection) -> set[str]:
    """Return all folders of the blob store that the catalog refers to."""
    contents = select(videos.c.content_hash).union(select(jobs.c.content_hash))
    folders = set(map(blob_keys.records_of, connection.scalars(contents)))
    for column in (videos.c.upload, jobs.c.upload, judgments.c.folder):
        folders.update(filter(None, connection.scalars(select(column))))
    return folders | _configuration_folders(connection)


def hasten(connection: Connection, folder: str) -> None:
    """If the folder is on the list, make it due now."""
    connection.execute(garbage.update().where(garbage.c.folder == folder).values(not_before=0))


def charge(connection: Connection, folder: str, holder: str, size_bytes: int, quota_bytes: int) -> None:
    """Count a folder that is on the list against a quota, and make the oldest that no longer fit due."""
    own = (garbage.c.holder == holder) & garbage.c.size_bytes.is_not(None)
    connection.execute(garbage.update().where(garbage.c.folder == folder).values(size_bytes=size_bytes))
    with_newer = func.sum(garbage.c.size_bytes).over(order_by=garbage.c.not_before.desc())
    held = select(garbage.c.folder, with_newer.label("bytes")).where(own).subquery()
    beyond = select(held.c.folder).where(held.c.bytes > quota_bytes)
    connection.execute(garbage.update().where(garbage.c.folder.in_(beyond)).values(not_before=0))


def keep(connection: Connection, folder: str) -> bool:
    """Take a folder off the list, and say whether it was on it."""
    return connection.execute(garbage.delete().where(garbage.c.folder == folder)).rowcount > 0


def lease(connection: Connection, lease_id: str, until: float, *, is_new: bool = False) -> bool:
    """Keep all blobs until then, and say whether the lease was unbroken. A time of zero ends it."""
    unbroken = connection.execute(leases.delete().where(leases.c.hold_id == lease_id)).rowcount > 0 or is_new
    if until and unbroken:
        connection.execute(leases.insert(), {"hold_id": lease_id, "until": until})
    return unbroken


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
            leased_until = connection.scalar(select(func.max(leases.c.until)))
            if not rows or (leased_until or 0) > time.time():
                return
            needed = _configuration_folders(connection)
            layers = [row for row in rows if row.cache_keys == [row.folder]]
            unused_layers = [row.folder for row in layers if not _layer_in_use(connection, row)]
        if leased_until is not None:
            with catalog.writing() as connection:  # so that a holder who is only slow finds out
                connection.execute(leases.delete().where(leases.c.until <= time.time()))
            continue
        for key in unused_layers:
            blobs.delete(key)
        cache.forget(unused_layers)
        unused = [row for row in rows if not (row.in_use or row.folder in needed or row in layers)]
        for row in unused:
            # The cache may also hold the layers of a quality that the video had before.
            cache_keys = [*row.cache_keys, *(blobs.keys(row.folder) if row.content_hash else ())]
            blobs.erase(row.folder)
            cache.forget(cache_keys)
        with catalog.writing() as connection:
            connection.execute(cached.delete().where(cached.c.folder.in_([row.folder for row in unused])))
            connection.execute(
                garbage.delete().where(due, garbage.c.folder.in_([row.folder for row in rows]))
            )


def _layer_in_use(connection: Connection, layer: AnyRow) -> bool:
    """A job for the same content may be writing this very layer."""
    holders = select(videos.c.record, jobs.c.failed, staged.c.done).outerjoin(jobs).outerjoin(staged)
    return any(
        layer.folder in (record or {}).values() or job_failed is False or is_staged is not None
        for record, job_failed, is_staged in connection.execute(
            holders.where(videos.c.content_hash == layer.content_hash)
        )
    )
