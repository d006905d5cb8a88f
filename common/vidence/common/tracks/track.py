"""A track is one kind of evidence along a video's time, which is added to its picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from vidence.common.runtime.context import Runtime
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Layer, Record
from vidence.internal.v1.bus_pb2 import Job


@dataclass(frozen=True)
class Spans:
    """What a retriever finds. All are (spans,)."""

    rows: Array  # in the track's first column, which says whose each span is
    starts_seconds: Array
    ends_seconds: Array
    log_odds: Array  # that the span shows the event


@dataclass(frozen=True, kw_only=True)
class Track:
    name: str
    # Raising the version rebuilds the indexes that hold the track, which a change to `rows` needs.
    version: int
    # The extractor runs in the encoder, and may call the decoder and the detector. It fails the track by
    # raising InvalidInput. A track with none is made by the picture's job, in the same pass of the model.
    extract: Callable[[Runtime, Job, Record], Layer] | None
    # The track's index columns, each with no rows, as a video that lacks the track has them.
    columns: Mapping[str, Array]
    # For each index that holds the track, "ranker" or "microshot", what gives a video's rows in them.
    rows: Mapping[str, Callable[[Layer, Record], Mapping[str, Array]]]
    # From a query's words and a segment of the ranker's index, the spans that speak for it, which the
    # scorer fuses with the picture. A track with no retriever serves only the methods that name it.
    retriever: Callable[[str, Mapping[str, Array]], Spans] | None = None
    # Whether every video gains the track unasked.
    automatic: bool = False
    # Whether the track describes the picture's microshots, and so is extracted again when they change.
    follows_microshots: bool = False
