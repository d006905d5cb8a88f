"""What the ranker's index holds for each video."""

from vidence.common.arrays import Array
from vidence.common.records import Record
from vidence.ranker.dense import scene_embeddings

VERSION = 1


def columns(record: Record) -> dict[str, Array]:
    return {
        "scenes": scene_embeddings(record.microshots),
        "spans_seconds": record.microshots.spans_seconds,
        "frame_concepts": record.concepts.frame_concepts,
        "frame_scores": record.concepts.frame_scores,
    }
