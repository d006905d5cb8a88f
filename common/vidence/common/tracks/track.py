"""A track is one kind of evidence along a video's time, which is added to its picture."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from vidence.common.errors import NotReady
from vidence.common.runtime.context import Runtime
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Layer, Record
from vidence.internal.v1.bus_pb2 import Job


@dataclass(frozen=True)
class Question:
    """What a query asks of a track."""

    words: str  # as they might be said or written, or empty
    sound: str  # a description of what is heard, or empty
    # The user has asked this track outright. Otherwise it only speaks up where it is fairly sure.
    outright: bool
    # The words name something that can be seen, so a mention of it is not what is wanted.
    names_a_sight: bool
    embed_sound: Callable[[str], Array]

    def sound_embedding(self) -> Array | None:
        """A plain query goes on without the sound if that model cannot be had."""
        try:
            return self.embed_sound(self.sound) if self.sound else None
        except NotReady:
            if self.outright:
                raise
            return None


class Columns(Protocol):
    """A segment of the ranker's index."""

    def __getitem__(self, column: str) -> Array: ...
    def offsets(self, column: str) -> Array: ...
    def rows(self, column: str, video: int) -> Array: ...
    def row_numbers(self, column: str, videos: Array) -> Array: ...
    def videos_of(self, column: str, rows: Array) -> Array: ...


class Span(NamedTuple):
    """What a retriever finds."""

    video: int  # a position in the segment
    start_seconds: float
    end_seconds: float
    log_odds: float  # that the span shows the event
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class Track:
    name: str
    # Raising the version rebuilds the indexes that hold the track, which a change to `rows` needs.
    version: int
    # The extractor runs in the encoder, and may call the decoder and the detector. It fails the track by
    # raising InvalidInput, and may leave a warning in the job's facts. A track with none is made by the
    # picture's job, in the same pass of the model.
    extract: Callable[[Runtime, Job, Record], Layer] | None
    # The track's index columns, each with no rows, as a video that lacks the track has them.
    columns: Mapping[str, Array]
    # For each index that holds the track, "ranker" or "microshot", what gives a video's rows in them.
    rows: Mapping[str, Callable[[Layer, Record], Mapping[str, Array]]]
    # The spans in some ascending videos that speak for a question, which the scorer fuses with the picture.
    # A track with no retriever serves only the methods that name it.
    retriever: Callable[[Question, Columns, Array], Iterable[Span]] | None = None
    # In a large library the retriever is shown only the videos that an index of one of these columns names.
    letters_column: str = ""
    sound_column: str = ""
    # Whether videos gain the track unless the user chooses others.
    automatic: bool = False
    # Whether the track describes the picture's microshots, and so is extracted again when they change.
    follows_microshots: bool = False
