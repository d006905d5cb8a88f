"""The values that the client takes and returns, and their forms on the wire."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal, Self, TypeVar

from google.protobuf.message import Message

from vidence.common.errors import InvalidInput
from vidence.common.query.likely import LIKELY
from vidence.common.sources.walk import canonical
from vidence.common.timestamps import parse_date, timestamp
from vidence.v1 import library_pb2, search_pb2, video_pb2

Quality = Literal["fast", "default", "thorough"]
State = Literal["pending", "searchable", "failed", "missing"]
DateSource = Literal["name", "sidecar", "container", "camera", "user"]
AnyDate = datetime | date | str
AnyPath = str | os.PathLike[str]

Value = TypeVar("Value")


def enum_words(enum: Any) -> dict[str, Any]:
    """An enum's numbers by their short names: "fast" for QUALITY_FAST."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return {name.removeprefix(prefix).lower(): number for name, number in enum.items() if number}


def enum_word(enum: Any, number: int) -> Any:
    return next((word for word, known in enum_words(enum).items() if known == number), None)


def enum_number(enum: Any, word: str) -> Any:
    if word not in (words := enum_words(enum)):
        raise InvalidInput(f"'{word}' is no {enum.DESCRIPTOR.name.lower()}: choose from {', '.join(words)}.")
    return words[word]


def from_message(kind: type[Value], message: Message, /, **converted: object) -> Value:
    """Fill a dataclass from the message's fields of the same names, but for those given."""
    names = (field.name for field in dataclasses.fields(kind))  # type: ignore[arg-type]
    return kind(**{name: converted[name] if name in converted else getattr(message, name) for name in names})


def as_date(given: AnyDate | None) -> date | None:
    return parse_date(given) if isinstance(given, str) else given


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Selects the videos that meet every condition given. A date with no time zone is local.

    A date may also be text, such as "2024-12-31T18:30", "yesterday" or "7d". A video passes if any part of it
    lies within the dates, and a search looks only at that part.
    """

    tags: Mapping[str, str] = field(default_factory=dict)
    under: AnyPath | None = None
    state: State | None = None
    min_duration_seconds: float | None = None
    max_duration_seconds: float | None = None
    recorded_after: AnyDate | None = None  # inclusive
    recorded_before: AnyDate | None = None  # exclusive
    undated: bool = False

    def to_message(self) -> video_pb2.Filter:
        return video_pb2.Filter(
            tags=self.tags,
            under=canonical(self.under) if self.under is not None else b"",
            state=enum_number(video_pb2.State, self.state) if self.state else video_pb2.STATE_UNSPECIFIED,
            min_duration_seconds=self.min_duration_seconds,
            max_duration_seconds=self.max_duration_seconds,
            recorded_after=timestamp(as_date(self.recorded_after)),
            recorded_before=timestamp(as_date(self.recorded_before)),
            undated=self.undated,
        )


@dataclass(frozen=True)
class TrackState:
    state: State
    error: str | None


@dataclass(frozen=True)
class Video:
    """protos/vidence/v1/video.proto describes each field. What is not known yet is None."""

    video_id: str
    name: str
    path: str | None
    paths: tuple[str, ...]
    tags: dict[str, str]
    recorded_at: datetime | None
    state: State
    error: str | None
    warning: str | None
    indexing: bool
    duration_seconds: float | None
    width: int | None
    height: int | None
    quality: Quality | None
    microshots: int
    size_bytes: int
    content_hash: str
    generation: int
    tracks: dict[str, TrackState]
    date_source: DateSource | None
    day_only: bool

    @classmethod
    def of(cls, video: video_pb2.Video) -> Self:
        return from_message(
            cls,
            video,
            path=next(iter(video.paths), None),
            paths=tuple(video.paths),
            tags=dict(sorted(video.tags.items())),
            recorded_at=video.recorded_at.ToDatetime(UTC) if video.HasField("recorded_at") else None,
            date_source=enum_word(video_pb2.DateSource, video.date_source),
            state=enum_word(video_pb2.State, video.state),
            quality=enum_word(video_pb2.Quality, video.quality),
            tracks={
                name: TrackState(enum_word(video_pb2.State, track.state), track.error or None)
                for name, track in sorted(video.tracks.items())
            },
            **{
                name: getattr(video, name) or None
                for name in ("error", "warning", "duration_seconds", "width", "height")
            },
        )

    @property
    def track_errors(self) -> list[str]:
        """Say why each track other than the picture failed."""
        others = ((name, track.error) for name, track in self.tracks.items() if name != "picture")
        return [f"{name}: {error}" for name, error in others if error]


@dataclass(frozen=True)
class Moment:
    start_seconds: float
    end_seconds: float
    concepts: tuple[str, ...]
    score: float
    example: str | None  # the positive example that it is most like
    probability: float | None
    peak_seconds: float | None = None  # in a hit, where the event is seen best
    clock_time: datetime | None = None  # when it starts, if the video has a date
    track: str = "picture"  # or "speech", "text" or "sound", whichever shows it best
    text: str | None = None  # what is said or written there, if that is the evidence

    @classmethod
    def of(cls, moment: video_pb2.Moment) -> Self:
        return cls(
            round(moment.start_seconds, 3),
            round(moment.end_seconds, 3),
            tuple(moment.concepts),
            moment.score,
            moment.example or None,
            moment.probability if moment.HasField("probability") else None,
            round(moment.peak_seconds, 3) if moment.HasField("probability") else None,
            moment.clock_time.ToDatetime(UTC) if moment.HasField("clock_time") else None,
            moment.track or "picture",
            moment.text or None,
        )


@dataclass(frozen=True)
class Line:
    """A line of a transcript."""

    start_seconds: float
    end_seconds: float
    text: str


@dataclass(frozen=True)
class ConceptPair:
    first: str
    second: str
    in_sequence: bool  # one after the other, as against in one frame


@dataclass(frozen=True)
class Copy(Video):
    """A video, with the span in it that is the same footage as a span of the reference, or of the hit."""

    start_seconds: float
    end_seconds: float
    reference_start_seconds: float
    reference_end_seconds: float

    @classmethod
    def of_copy(cls, copy: search_pb2.Copy) -> Self:
        return from_message(cls, copy, **vars(Video.of(copy.video)))


@dataclass(frozen=True)
class CopyGroup:
    videos: tuple[Copy, ...]  # the first is the reference, unless that is an outside file


@dataclass(frozen=True)
class Hit(Video):
    """A video, with how well it matches and the moments that show it, the best first."""

    score: float
    probability: float | None  # None with `scores_only`
    likely: bool  # if not, it is only a guess
    moments: tuple[Moment, ...]
    concepts: tuple[str, ...]  # those that speak for the match
    pairs: tuple[ConceptPair, ...]
    example: str | None  # the positive example that it most resembles
    copies: tuple[Copy, ...] = ()  # with `group_copies`

    @classmethod
    def of_hit(cls, hit: search_pb2.Hit) -> Self:
        return cls(
            **vars(Video.of(hit.video)),
            score=hit.score,
            probability=hit.probability if hit.HasField("probability") else None,
            likely=hit.probability >= LIKELY,
            moments=tuple(map(Moment.of, hit.moments)),
            concepts=tuple(hit.concepts),
            pairs=tuple(ConceptPair(it.first, it.second, it.in_sequence) for it in hit.pairs),
            example=hit.example or None,
            copies=tuple(map(Copy.of_copy, hit.copies)),
        )


class Hits(list[Hit]):
    """A list, the best first. `missing_shards` is empty unless partial results were allowed."""

    def __init__(self, hits: Iterable[Hit] = ()) -> None:
        super().__init__(hits)
        self.missing_shards: set[int] = set()
        self.notes: tuple[str, ...] = ()  # what a person should know about these results
        self.concepts: tuple[str, ...] = ()  # what the query was mapped to
        self.no_likely_match = True  # the hits, if any, are only the nearest guesses
        self.undated = 0  # videos that the filter's dates left out because they have none

    def add_page(self, page: search_pb2.SearchResponse) -> None:
        self.extend(map(Hit.of_hit, page.hits))
        self.missing_shards.update(page.missing_shards)
        self.notes, self.concepts = tuple(page.notes), tuple(page.concepts)
        self.undated = page.undated
        self.no_likely_match &= page.no_likely_match


@dataclass(frozen=True)
class Status:
    pending: int
    searchable: int
    failed: int
    missing: int
    duration_seconds: float
    microshots: int
    model: str
    cursor: int
    undated: int = 0  # videos that the filter's dates left out because they have none


@dataclass(frozen=True)
class WeakenedEvent:
    """A saved event that had removed videos as examples."""

    name: str
    confined_to: dict[str, str]  # whose it is
    lost_examples: int
    is_empty: bool  # it matches nothing until it gets words or a positive example

    @classmethod
    def of_each(cls, events: Iterable[library_pb2.WeakenedEvent]) -> tuple[Self, ...]:
        return tuple(from_message(cls, it, confined_to=dict(it.confined_to)) for it in events)


class Removed(int):
    """The number of videos that were removed."""

    weakened_events: tuple[WeakenedEvent, ...] = ()


@dataclass(frozen=True)
class Erased:
    """How many of each a customer had."""

    videos: int
    events: int
    example_files: int
    weakened_events: tuple[WeakenedEvent, ...] = ()  # those of others


@dataclass(frozen=True)
class Change:
    cursor: int
    kind: Literal["queued", "searchable", "failed", "updated", "deleted", "reindexed"]
    video_id: str
    generation: int
    video: Video | None  # as it is now, and None once it is deleted

    @classmethod
    def of(cls, change: library_pb2.Change) -> Self:
        video = Video.of(change.video) if change.HasField("video") else None
        return from_message(cls, change, kind=enum_word(library_pb2.ChangeKind, change.kind), video=video)
