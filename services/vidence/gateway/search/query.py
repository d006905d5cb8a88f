"""What the gateway hands the route of a method, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TypeVar

import grpc

from vidence.common.runtime.fan_out import FanOut
from vidence.common.tracks.records import Record
from vidence.gateway.context import Library
from vidence.internal.v1.feed_pb2 import Scope
from vidence.internal.v1.ranker_pb2 import Candidate, ExampleRecord, Rank

Stub = TypeVar("Stub")


@dataclass(frozen=True)
class Footage:
    """An example that has been read."""

    label: str  # as a person would write it: "dog.mp4@12.5"
    source: str  # the same for all marks in one video or file
    video_key: int  # zero for an outside file
    marked: bool  # a moment or a span, as against a whole video
    record: Record  # of only the marked part

    def to_message(self) -> ExampleRecord:
        return ExampleRecord(layers=self.record.to_layers(), video_key=self.video_key, marked=self.marked)


@dataclass(frozen=True)
class Query:
    library: Library
    pool: Executor
    method: str
    settings: Mapping[str, str]
    text: str
    like: Sequence[Footage]
    unlike: Sequence[Footage]
    scope: Scope  # the videos that may be hits
    visible: Scope  # all that the caller may see, whatever the filter
    allow_partial: bool
    scores_only: bool
    # The same on every page of one search, and on no other. A route may cache its work under it.
    cache_key: str
    # One long first page is all that is wanted, and speed matters more than that it is whole.
    may_miss: bool = False

    def shards(self, service: str, stub: Callable[[grpc.Channel], Stub]) -> FanOut[Stub]:
        replicas = self.library.runtime.peers.shards(service, stub)
        return FanOut(replicas, self.scope, self.allow_partial, self.pool)


@dataclass(frozen=True)
class Page:
    candidates: Sequence[Candidate]  # the best first
    has_more: bool
    missing_shards: set[int] = field(default_factory=set)
    notes: Sequence[str] = ()
    concepts: Sequence[int] = ()


# Gives at most so many videos that rank below a rank, or from the top.
Route = Callable[[Query, Rank | None, int], Page]
