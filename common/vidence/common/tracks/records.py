"""What the stages hand each other, and the layers of a video's record.

In the shapes, N counts a video's microshots, R its runs, D the model's dimensions and C the concepts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from vidence.common.storage.arrays import Array, ArraySet

# 41 frames at 30 a second: Bhattacharya, Yu and Chang (2014), section 5.2.
MICROSHOT_SECONDS = 41 / 30
# The whole frame, 2×2 and 4×4: Can (2015), section 3.2.
REGIONS = 21
TOP_K = 10


@dataclass(frozen=True)
class KeyFrames(ArraySet):
    pixels: Array  # (frames, size, size, 3) uint8, RGB, upright


@dataclass(frozen=True)
class Detections(ArraySet):
    embeddings: Array  # (frames, D) float16, unit length
    concept_scores: Array  # (frames, C) float32, each row sums to 1
    # (frames, 21, k) int32, each region's best concepts. Empty unless regions are being indexed.
    region_concepts: Array = field(default_factory=lambda: np.zeros(0, np.int32))


@dataclass(frozen=True)
class TextEmbedding(ArraySet):
    vector: Array  # (D,) float32, unit length


@dataclass(frozen=True)
class Timeline(ArraySet):
    """A video cut into runs, each of which looks like one of its microshots.

    A scene that returns is a second run of the same microshot.
    """

    key_seconds: Array  # (N,) float32, ascending
    interestingness: Array  # (N,) float32
    run_bounds_seconds: Array  # (R + 1,) float32, from zero to the duration
    run_microshots: Array  # (R,) int32

    @cached_property
    def weights_seconds(self) -> Array:
        """(N,) the time that each microshot stands for."""
        return np.bincount(self.run_microshots, np.diff(self.run_bounds_seconds), len(self.key_seconds))

    @cached_property
    def spans_seconds(self) -> Array:
        """(N, 2) the start and end of each microshot: around its key frame, and inside its run."""
        runs = np.searchsorted(self.run_bounds_seconds[1:-1], self.key_seconds, side="right")
        first, last = self.run_bounds_seconds[runs], self.run_bounds_seconds[runs + 1]
        starts = np.maximum(
            first, np.minimum(self.key_seconds - MICROSHOT_SECONDS / 2, last - MICROSHOT_SECONDS)
        )
        return np.stack([starts, np.minimum(last, starts + MICROSHOT_SECONDS)], axis=1)


@dataclass(frozen=True)
class Microshots(Timeline):
    """The first layer of a record. It depends on the content, the model and the quality."""

    embeddings: Array  # (N, D) float16, unit length


@dataclass(frozen=True)
class Concepts(ArraySet):
    """The layer that also depends on the vocabulary."""

    frame_concepts: Array  # (N, k) int32, the best first
    frame_scores: Array  # (N, k) float32
    # The sparse representation of the whole video: Can (2015), Eq. 3.3.
    video_concepts: Array  # (non-zeros,) int32, ascending
    video_weights: Array  # (non-zeros,) float32


@dataclass(frozen=True)
class Pyramid(ArraySet):
    """An optional layer: the sparse representation of each region."""

    bins: Array  # (non-zeros,) int32, ascending: 21 × the concept + the region
    weights: Array  # (non-zeros,) float16


DESCRIPTOR_WIDTHS = {"sift": 2_000, "hog": 5_000, "mbh": 5_000, "flow": 216}


@dataclass(frozen=True)
class Descriptors(ArraySet):
    """The optional layer of hand-made descriptors, which also depends on the library's codebooks.

    Each is (N, width) float16: the square roots of a histogram, so of unit length, or zero if it is empty.
    """

    sift: Array
    hog: Array
    mbh: Array
    flow: Array


@dataclass(frozen=True)
class Record:
    microshots: Microshots
    concepts: Concepts
    pyramid: Pyramid | None = None
    descriptors: Descriptors | None = None

    def descriptor_rows(self) -> dict[str, Array]:
        """By name. They have no rows if the layer is absent."""
        if self.descriptors:
            return vars(self.descriptors)
        return {name: np.zeros((0, width), np.float16) for name, width in DESCRIPTOR_WIDTHS.items()}

    def to_layers(self) -> dict[str, bytes]:
        return {name: layer.to_bytes() for name, layer in vars(self).items() if layer is not None}

    @classmethod
    def from_layers(cls, layers: Mapping[str, bytes]) -> Self:
        return cls(
            Microshots.from_bytes(layers["microshots"]),
            Concepts.from_bytes(layers["concepts"]),
            pyramid=Pyramid.from_bytes(layers["pyramid"]) if "pyramid" in layers else None,
            descriptors=Descriptors.from_bytes(layers["descriptors"]) if "descriptors" in layers else None,
        )


def top_concepts(scores: Array, k: int = TOP_K) -> Array:
    """Can (2015), Eq. 3.2. (frames, C) to each frame's k best, with a tie going to the lower index."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :k].astype(np.int32)


def clear_concepts(concepts: Array, scores: Array) -> list[int]:
    """Those of one frame's (k,) concepts that are worth showing to a person."""
    return [int(concept) for concept in concepts[:5][scores[:5] >= scores[0] / 20]]
