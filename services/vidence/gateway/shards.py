"""What shards are told of the videos that they may answer with."""

import numpy as np
from sqlalchemy import Connection

from vidence.common.access import caller
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.internal.v1.feed_pb2 import Scope
from vidence.v1.video_pb2 import Filter


def scope_of(connection: Connection, head: AnyRow, wanted: Filter) -> Scope:
    """Filters become a bitmap here, so that shards apply them before their top k and need hold no tags."""
    scope, confined_to = Scope(cursor=head.cursor, library_id=head.library_id), caller.get().confined_to
    if wanted.ByteSize() or confined_to:
        keys = lookup.keys_where(connection, lookup.passing(wanted) & lookup.tagged(confined_to))
        allowed = np.zeros(max(keys, default=0) + 1, bool)
        allowed[keys] = True
        scope.allowed_keys = np.packbits(allowed, bitorder="little").tobytes()
    return scope
