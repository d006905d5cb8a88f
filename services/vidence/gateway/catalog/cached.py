"""Caps the blobs that are made on demand. The oldest go first, so reading one costs no write."""

import math
from dataclasses import dataclass

from sqlalchemy import Connection, select

from vidence.common.storage import blob_keys
from vidence.gateway.catalog import garbage
from vidence.gateway.catalog.schema import cached

_BLOCK_BYTES = 4096


@dataclass(frozen=True)
class Allowance:
    kind: str
    max_bytes: int

    def admits(self, size_bytes: int) -> bool:
        return _on_disk(size_bytes) <= self.max_bytes

    def enter(self, connection: Connection, key: str, size_bytes: int) -> bool:
        """Release the blobs that this one pushes out, and say whether there are any."""
        own, size_bytes = cached.c.kind == self.kind, _on_disk(size_bytes)
        connection.execute(cached.delete().where(cached.c.key == key))
        garbage.keep(connection, key)
        ends = select(cached.c.start_bytes + cached.c.size_bytes).where(own)
        start = connection.scalar(ends.order_by(cached.c.start_bytes.desc()).limit(1)) or 0
        place = {"kind": self.kind, "start_bytes": start, "size_bytes": size_bytes}
        connection.execute(cached.insert(), {"key": key, "folder": blob_keys.folder_of(key), **place})
        too_old = cached.delete().where(own, cached.c.start_bytes < start + size_bytes - self.max_bytes)
        pushed_out = connection.scalars(too_old.returning(cached.c.key)).all()
        for old in pushed_out:
            garbage.release(connection, old, cache_keys=[old])
        return bool(pushed_out)


def _on_disk(size_bytes: int) -> int:
    return _BLOCK_BYTES * max(1, math.ceil(size_bytes / _BLOCK_BYTES))
