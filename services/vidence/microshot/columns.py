"""What the microshot index holds for each video: one row a microshot, in the columns of each track it has."""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Record, clear_concepts
from vidence.common.tracks.registry import track_rows

VERSION = 2
EMBEDDING = "embedding"
_CONCEPTS = 5


def columns(record: Record) -> dict[str, Array]:
    concepts = np.full((len(record.concepts.frame_concepts), _CONCEPTS), -1, np.int32)
    for row, frame in zip(
        concepts,
        map(clear_concepts, record.concepts.frame_concepts, record.concepts.frame_scores),
        strict=True,
    ):
        row[: len(frame)] = frame[:_CONCEPTS]
    return {
        EMBEDDING: record.microshots.embeddings,
        "spans_seconds": record.microshots.spans_seconds.astype(np.float32),
        "concepts": concepts,
        **track_rows("microshot", record),
    }
