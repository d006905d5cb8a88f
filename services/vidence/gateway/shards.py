"""Asks every shard of a service at once."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
from sqlalchemy import Connection

from vidence.common.access import caller
from vidence.common.errors import Unavailable
from vidence.common.peers import Replicas
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.internal.v1.feed_pb2 import Scope
from vidence.v1.video_pb2 import Filter

Stub = TypeVar("Stub")
Answer = TypeVar("Answer")


def scope_of(connection: Connection, head: AnyRow, wanted: Filter) -> Scope:
    """Filters become a bitmap here, so that shards apply them before their top k and need hold no tags."""
    scope, confined_to = Scope(cursor=head.cursor, library_id=head.library_id), caller.get().confined_to
    if wanted.ByteSize() or confined_to:
        keys = lookup.keys_where(connection, lookup.passing(wanted) & lookup.tagged(confined_to))
        allowed = np.zeros(max(keys, default=0) + 1, bool)
        allowed[keys] = True
        scope.allowed_keys = np.packbits(allowed, bitorder="little").tobytes()
    return scope


@dataclass
class FanOut(Generic[Stub]):
    """The shards of one service, for the length of one query."""

    shards: Sequence[Replicas[Stub]]
    scope: Scope
    allow_partial: bool
    pool: Executor
    missing: set[int] = field(default_factory=set)

    def ask(self, call: Callable[[Replicas[Stub], Scope], Answer]) -> list[Answer]:
        """The answers of the shards that are up. One that has failed is not asked again."""
        up = [number for number in range(len(self.shards)) if number not in self.missing]
        futures = {
            number: self.pool.submit(
                contextvars.copy_context().run, call, self.shards[number], self._scope(number)
            )
            for number in up
        }
        answers = []
        for number, future in futures.items():
            try:
                answers.append(future.result())
            except Unavailable as error:
                self.missing.add(number)
                if len(self.missing) == len(self.shards):
                    raise
                if not self.allow_partial:
                    raise Unavailable(f"{error} Allow partial results to search the other shards.") from error
        return answers

    def _scope(self, number: int) -> Scope:
        scope = Scope(shard=number, shards=len(self.shards))
        scope.MergeFrom(self.scope)
        return scope
