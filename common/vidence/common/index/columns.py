"""What the index holds for each video. The ranker and the microshot service both read it."""

import numpy as np

from vidence.common.index.scenes import scenes
from vidence.common.index.segment import Segment
from vidence.common.similarity import quantised, unit
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Record
from vidence.common.tracks.registry import track_rows

VERSION = 6
# Goes before the name of a track's column that has a row for each microshot, and is searched by voting.
FOR_VOTING = "voting."


def columns(record: Record) -> dict[str, Array]:
    microshots, concepts = record.microshots, record.concepts
    scene_members, scene_weights = scenes(microshots)
    seconds = microshots.weights_seconds + 1e-6
    return {
        # One row a microshot.
        "embeddings": quantised(microshots.embeddings),
        "scene_members": scene_members,
        "scene_weights": scene_weights,
        "seconds": seconds.astype(np.float32),
        "key_seconds": microshots.key_seconds.astype(np.float32),
        "frame_concepts": concepts.frame_concepts,
        "frame_scores": concepts.frame_scores,
        # One row a run.
        "run_starts_seconds": microshots.run_bounds_seconds[:-1].astype(np.float32),
        "run_ends_seconds": microshots.run_bounds_seconds[1:].astype(np.float32),
        "run_microshots": microshots.run_microshots,
        # One row for each concept that is present.
        "video_concepts": concepts.video_concepts,
        "video_weights": concepts.video_weights,
        # One row.
        "mean": quantised(unit(np.sqrt(seconds) @ microshots.embeddings.astype(np.float64))[None]),
        **track_rows("ranker", record),
        **{FOR_VOTING + name: rows for name, rows in track_rows("microshot", record).items()},
    }


def rows_of(segment: Segment, column: str, videos: Array) -> tuple[Array, Array]:
    """The numbers of some videos' rows, and the (videos + 1,) places among them where each video's begin."""
    offsets = segment.offsets(column)
    starts = np.concatenate([[0], np.cumsum(offsets[videos + 1] - offsets[videos])])
    return segment.row_numbers(column, videos), starts
