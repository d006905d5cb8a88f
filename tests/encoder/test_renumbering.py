import numpy as np

from vidence.common.tracks.pyramid import REGIONS, Pyramid
from vidence.encoder.renumbering import new_numbers, renumbered
from vidence.internal.v1.detector_pb2 import DescribeResponse


def test_a_pyramid_whose_vocabulary_is_lost_keeps_only_the_models_own_concepts():
    now = DescribeResponse(concepts=["cat", "bat", "dog", "Rex"], own=[{"name": "bat"}, {"name": "Rex"}])
    stored = Pyramid(REGIONS * np.arange(6) + 5, np.arange(6, dtype=np.float16))
    carried = renumbered(stored, new_numbers(None, now))
    assert (carried.bins.tolist(), carried.weights.tolist()) == ([5, 2 * REGIONS + 5], [0, 2])
