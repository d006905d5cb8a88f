"""What the microshot index holds for each video: one row a microshot, in the columns of each track it has."""

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Record
from vidence.common.tracks.registry import track_rows

VERSION = 3
EMBEDDING = "embedding"


def columns(record: Record) -> dict[str, Array]:
    return {EMBEDDING: record.microshots.embeddings, **track_rows("microshot", record)}
