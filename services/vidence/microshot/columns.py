"""What voting reads of each video: one row a microshot, in a column for each descriptor."""

import dataclasses

from vidence.common.index.columns import FOR_VOTING
from vidence.common.index.segment import Segment
from vidence.common.similarity import dequantised, quantised
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Record
from vidence.common.tracks.registry import track_rows

EMBEDDING = "embedding"


def columns(record: Record) -> dict[str, Array]:
    """Of an example. It is rounded as the index is, so that it lies at no distance from itself."""
    return {
        EMBEDDING: dequantised(quantised(record.microshots.embeddings)),
        **track_rows("microshot", record),
    }


def by_descriptor(segment: Segment) -> Segment:
    """The same segment, in which each descriptor's column goes by the descriptor's name."""
    renamed = {
        name.removeprefix(FOR_VOTING).replace("embeddings", EMBEDDING): values
        for name, values in segment.arrays.items()
        if name.startswith((FOR_VOTING, "embeddings"))
    }
    indexes = {EMBEDDING: segment.ivf_indexes["embeddings"]} if segment.ivf_indexes else {}
    return dataclasses.replace(segment, arrays={**segment.arrays, **renamed}, ivf_indexes=indexes)
