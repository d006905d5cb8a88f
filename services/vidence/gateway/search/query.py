"""What the gateway hands the route of a method, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import grpc

from vidence.common.runtime.fan_out import FanOut
from vidence.common.tracks.records import Record
from vidence.common.tracks.registry import searched_tracks
from vidence.gateway.context import Library
from vidence.gateway.search.copies.alignment import Overlap
from vidence.internal.v1.feed_pb2 import Scope
from vidence.internal.v1.ranker_pb2 import (
    Candidate,
    EventDescription,
    ExampleRecord,
    PrepareResponse,
    Rank,
    Window,
)

Stub = TypeVar("Stub")


@dataclass(frozen=True)
class Footage:
    """An example that has been read."""

    label: str  # as a person would write it: "dog.mp4@12.5"
    source: str  # the same for all marks in one video or file
    video_key: int  # zero for an outside file
    start_seconds: float | None
    end_seconds: float | None
    record: Record  # of only the marked part

    def to_message(self) -> ExampleRecord:
        # An example stands for what is seen in it, so what is said, written and heard need not travel.
        searched_by_words = searched_tracks()
        tracks = {name: it for name, it in self.record.tracks.items() if name not in searched_by_words}
        return ExampleRecord(
            layers=replace(self.record, tracks=tracks).to_layers(),
            video_key=self.video_key,
            start_seconds=self.start_seconds,
            end_seconds=self.end_seconds,
        )


@dataclass(frozen=True)
class Step:
    """What one step of a search, or one saved event, looks for."""

    asked: str  # as it was typed
    text: str  # for the picture: without its conditions, and with what it negates moved to `without`
    without: Sequence[str]
    like: Sequence[Footage]
    unlike: Sequence[Footage]

    def to_message(self) -> EventDescription:
        like, unlike = (map(Footage.to_message, side) for side in (self.like, self.unlike))
        return EventDescription(
            asked=self.asked, text=self.text, without=self.without, like=like, unlike=unlike
        )


@dataclass(frozen=True)
class SearchQuery(Step):
    """The first step of a search, with all else that the search needs."""

    then: Sequence[Step]
    within_seconds: float | None
    library: Library
    pool: Executor
    method: str
    settings: Mapping[str, str]
    scope: Scope  # the videos that may be hits
    visible: Scope  # all that the caller may see, whatever the filter
    allow_partial: bool
    scores_only: bool
    min_probability: float
    notes: Sequence[str]  # on how the request was read
    # The same on every page of one search, and on no other. A route may cache its work under it.
    cache_key: str
    every_moment: bool = False
    windows: Sequence[Window] = ()  # of the videos that the filter's dates cut
    undated: int = 0  # videos that those dates leave out because they have none

    @property
    def steps(self) -> list[Step]:
        return [self, *self.then]

    def shards(self, service: str, stub: Callable[[grpc.Channel], Stub]) -> FanOut[Stub]:
        replicas = self.library.runtime.peers.shards(service, stub)
        return FanOut(replicas, self.scope, self.allow_partial, self.pool)


@dataclass(frozen=True)
class Page:
    candidates: Sequence[Candidate]  # the best first
    has_more: bool
    prepared: PrepareResponse
    missing_shards: set[int] = field(default_factory=set)
    notes: Sequence[str] = ()
    # By a candidate's key and then by each copy's, if copies are grouped.
    copies: Mapping[int, Mapping[int, Overlap]] = field(default_factory=dict)


# Gives at most so many videos that rank below a rank, or from the top.
Route = Callable[[SearchQuery, Rank | None, int], Page]
