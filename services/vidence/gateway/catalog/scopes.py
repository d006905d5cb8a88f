"""What shards are told of the videos that they may answer with.

A filter becomes a bitmap here, so that shards apply it before their top k and need hold no tags.
"""

import functools
import threading
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection, Text, cast, exists, func, select

from vidence.common.runtime.access import caller
from vidence.common.storage.arrays import Array
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import changes, recordings, videos
from vidence.internal.v1.feed_pb2 import Scope
from vidence.v1.video_pb2 import Filter

# At a million videos, each takes 125 kB.
_REMEMBERED_FILTERS = 256
_MAX_CHANGES_TO_APPLY = 20_000


@dataclass
class _Bitmap:
    cursor: int = -_MAX_CHANGES_TO_APPLY - 1
    bits: bytes = b""
    lock: threading.Lock = field(default_factory=threading.Lock)


class Scopes:
    """Remembers recent filters, and then asks the catalog only about the videos that have changed."""

    def __init__(self) -> None:
        self._bitmap = functools.lru_cache(_REMEMBERED_FILTERS)(lambda *_: _Bitmap())

    def of(self, connection: Connection, head: AnyRow, wanted: Filter, *, of_hits: bool = False) -> Scope:
        """Hits leave out the recordings that only repeat a scene, or an empty room would fill every page."""
        scope = Scope(cursor=head.cursor, library_id=head.library_id)
        filters = [it for it in (wanted, Filter(tags=caller.get().confined_to)) if it.ByteSize()]
        no_repeats = of_hits and bool(connection.scalar(select(recordings.select().exists())))
        if filters or no_repeats:
            bitmap = self._bitmap(
                head.library_id, no_repeats, *(it.SerializeToString(deterministic=True) for it in filters)
            )
            with bitmap.lock:
                if bitmap.cursor < head.cursor:
                    bitmap.bits, bitmap.cursor = (
                        _updated(connection, bitmap, head.cursor, filters, no_repeats),
                        head.cursor,
                    )
                scope.allowed_keys = bitmap.bits
        return scope

    def count_undated(self, connection: Connection, head: AnyRow, wanted: Filter) -> int:
        """Count the videos that the filter's dates leave out because they have none."""
        if not (wanted.HasField("recorded_after") or wanted.HasField("recorded_before")):
            return 0
        others = Filter(undated=True)
        others.MergeFrom(wanted)
        others.ClearField("recorded_after")
        others.ClearField("recorded_before")
        return int.from_bytes(self.of(connection, head, others).allowed_keys).bit_count()


def _updated(
    connection: Connection, bitmap: _Bitmap, cursor: int, filters: list[Filter], no_repeats: bool
) -> bytes:
    few = cursor - bitmap.cursor <= _MAX_CHANGES_TO_APPLY
    conditions = [lookup.passing(wanted, of_few=few) for wanted in filters]
    if no_repeats:
        # The one in which the filter's dates begin stays, since what it repeats is left out.
        after = max([0, *(lookup.date_bounds(wanted)[0] for wanted in filters)])
        is_repeat = (recordings.c.video_key == videos.c.key) & recordings.c.is_repeat
        conditions.append(~exists().where(is_repeat, videos.c.recorded_at > after))
    before, stale = np.zeros(0, np.uint8), []
    if few:
        changed = select(changes.c.video_key).where(changes.c.cursor.between(bitmap.cursor + 1, cursor))
        conditions.append(videos.c.key.in_(changed))
        before = np.unpackbits(np.frombuffer(bitmap.bits, np.uint8), bitorder="little")
        stale = [key for key in connection.scalars(changed) if key < len(before)]
    keys = _keys(connection, conditions)
    allowed = np.zeros(max(len(before), keys.max(initial=0) + 1), bool)
    allowed[: len(before)] = before
    allowed[stale] = False
    allowed[keys] = True
    return np.packbits(allowed, bitorder="little").tobytes()


def _keys(connection: Connection, conditions: list[lookup.Condition]) -> Array:
    # One text of all the keys comes five times as fast as a row for each.
    listed = connection.scalar(
        select(func.aggregate_strings(cast(videos.c.key, Text), " ")).where(*conditions)
    )
    return np.fromstring(listed or "", np.int64, sep=" ")
