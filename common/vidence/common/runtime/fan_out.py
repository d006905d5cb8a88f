"""Asks every shard of a service at once."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import grpc

from vidence.common.errors import Unavailable
from vidence.common.runtime.peers import Replicas
from vidence.internal.v1.feed_pb2 import Scope

Stub = TypeVar("Stub")
Answer = TypeVar("Answer")


@dataclass
class FanOut(Generic[Stub]):
    """The shards of one service, for the length of one query."""

    shards: Sequence[Replicas[Stub]]
    scope: Scope
    allow_partial: bool
    pool: Executor
    missing: set[int] = field(default_factory=set)

    def send(
        self, method: "Callable[[Stub], grpc.UnaryUnaryMultiCallable[Any, Answer]]", request: Any
    ) -> list[Answer]:
        """Give each shard a copy of a request, with its own `scope` filled in.

        Returns the answers of the shards that are up. One that has failed is not asked again.
        """

        def call(number: int) -> Answer:
            own = type(request)(scope=self._scope(number))
            own.MergeFrom(request)
            return self.shards[number].call(method, own)

        up = [number for number in range(len(self.shards)) if number not in self.missing]
        # This thread would only wait, so it asks the first shard itself.
        futures = {
            number: self.pool.submit(contextvars.copy_context().run, call, number) for number in up[1:]
        }
        answers = []
        for number in up:
            try:
                answers.append(futures[number].result() if number in futures else call(number))
            except Unavailable as error:
                self.missing.add(number)
                if len(self.missing) == len(self.shards):
                    raise
                if not self.allow_partial:
                    raise Unavailable(f"{error} Allow partial results to search the other shards.") from error
        return answers

    def ask_any(self, call: Callable[[Replicas[Stub]], Answer]) -> Answer:
        """For work that needs no index, and so any shard that is up."""
        up = [shard for number, shard in enumerate(self.shards) if number not in self.missing]
        # Queries go to one shard between changes, where their snapshot is already at hand.
        first = self.scope.cursor % len(up)
        *others, last = up[first:] + up[:first]
        for shard in others:
            with suppress(Unavailable):
                return call(shard)
        return call(last)

    def _scope(self, number: int) -> Scope:
        scope = Scope(shard=number, shards=len(self.shards))
        scope.MergeFrom(self.scope)
        return scope
