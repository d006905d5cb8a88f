"""The library's codebooks. Every descriptors layer in the catalog was made with the current ones.

Nothing here may change during a reindex, whose switch would put back the records as it found them.
"""

from sqlalchemy import Connection, func, select

from vidence.common.storage import blob_keys
from vidence.gateway.catalog import garbage, reindexing
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import library, videos
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED

_LAYER = "descriptors"
_DESCRIBED = videos.c.record[_LAYER].as_string().is_not(None)


def current(connection: Connection) -> str:
    version: str = connection.execute(select(library.c.codebooks)).scalar_one()
    return version


def replace(connection: Connection, version: str) -> None:
    reindexing.check_none(connection)
    if version != (former := current(connection)):
        connection.execute(library.update().values(codebooks=version))
        described = select(videos.c.key, videos.c.content_hash, videos.c.record).where(_DESCRIBED)
        for key, content_hash, record in connection.execute(described).all():
            garbage.release_layers(connection, content_hash, [record[_LAYER]])
            _set_record(connection, key, {name: it for name, it in record.items() if name != _LAYER})
        garbage.hasten_layers(connection)
        if former:
            garbage.release(connection, blob_keys.codebooks_of(former))


def coverage(connection: Connection, among: Condition) -> tuple[int, int]:
    """How many of these videos are searchable with descriptors, and how many without."""
    counts = select(func.count().filter(_DESCRIBED), func.count().filter(~_DESCRIBED))
    described, lacking = connection.execute(counts.where(videos.c.record.is_not(None), among)).one()
    return described, lacking


def undescribed(connection: Connection) -> list[int]:
    return list(connection.scalars(select(videos.c.key).where(videos.c.record.is_not(None), ~_DESCRIBED)))


def attach(connection: Connection, video: AnyRow, layer_key: str) -> None:
    """Unless the video has been deleted, replaced or indexed again since `video` was read."""
    reindexing.check_none(connection)
    record = connection.scalar(select(videos.c.record).where(videos.c.key == video.key))
    if record and record["microshots"] == video.record["microshots"]:
        _set_record(connection, video.key, record | {_LAYER: layer_key})
    else:
        garbage.release_records(connection, video.content_hash, [layer_key])


def _set_record(connection: Connection, key: int, record: dict[str, str]) -> None:
    connection.execute(videos.update().where(videos.c.key == key).values(record=record))
    log_change(connection, CHANGE_KIND_REINDEXED, key)
