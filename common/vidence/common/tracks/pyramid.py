"""The spatial pyramid: the sparse representation of each region of the picture. Can (2015), section 3.2."""

from dataclasses import dataclass

import numpy as np

from vidence.common.storage.arrays import Array, ArraySet
from vidence.common.tracks.track import Track

REGIONS = 21  # the whole frame, 2×2 and 4×4


@dataclass(frozen=True)
class Pyramid(ArraySet):
    bins: Array  # (non-zeros,) int32, ascending: 21 × the concept + the region
    weights: Array  # (non-zeros,) float16


TRACK = Track(
    name="pyramid",
    version=1,
    extract=None,  # a job of its own would decode and embed every key frame a second time
    columns={"pyramid_bins": np.zeros(0, np.int32), "pyramid_weights": np.zeros(0, np.float16)},
    rows={"ranker": lambda layer, _: {f"pyramid_{name}": array for name, array in layer.items()}},
)
