import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.tracks.records import Detections, Timeline
from vidence.encoder.encode import encode
from vidence.gateway.search.tiles import DETAIL, SURVEY, Tile, Tiling
from vidence.v1.video_pb2 import QUALITY_FAST


def record_of(embeddings, bounds):
    """One run for each frame."""
    count, bounds = len(embeddings), np.array(bounds, np.float32)
    timeline = Timeline((bounds[:-1] + bounds[1:]) / 2, np.ones(count), bounds, np.arange(count))
    return encode(timeline, [Detections(embeddings.astype(np.float16), embeddings.astype(np.float32))])


@given(st.permutations(range(3)))
def test_tiles_give_the_same_record_in_whatever_order_they_arrive(order):
    axes = np.eye(6)
    parts = [
        (Tile(SURVEY, 0, 20), record_of(axes[1:3], [0, 9, 20])),
        (Tile(DETAIL, 6, 12), record_of(axes[3:5], [6, 8, 12])),
        (Tile(DETAIL, 12, 20), record_of(axes[5:], [12, 20])),
    ]
    tiling = Tiling(record_of(axes[:1], [0, 20]), QUALITY_FAST, 20)
    for number in order:
        tiling.add(*parts[number])
    microshots = tiling.record.microshots
    assert microshots.run_bounds_seconds.tolist() == [0, 6, 8, 12, 20]
    assert microshots.run_microshots.tolist() == [0, 1, 2, 3]
    assert microshots.embeddings.argmax(axis=1).tolist() == [1, 3, 4, 5]
    assert tiling.record.concepts.frame_concepts[:, 0].tolist() == [1, 3, 4, 5]
    assert tiling.looked_at_seconds() == 20
