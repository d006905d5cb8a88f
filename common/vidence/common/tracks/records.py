"""What the stages hand each other, and the layers of a video's record.

In the shapes, N counts a video's microshots, R its runs, D the model's dimensions and C the concepts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from vidence.common.storage.arrays import Array, ArraySet, dump_arrays, view_arrays

# 41 frames at 30 a second: Bhattacharya, Yu and Chang (2014), section 5.2.
MICROSHOT_SECONDS = 41 / 30
TOP_K = 10
PICTURE, PICTURE_LAYERS = "picture", ("microshots", "concepts")

# The stored arrays of one track, by name.
Layer = Mapping[str, Array]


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
        """Return the (N,) time that each microshot stands for."""
        return np.bincount(self.run_microshots, np.diff(self.run_bounds_seconds), len(self.key_seconds))

    @cached_property
    def spans_seconds(self) -> Array:
        """Return the (N, 2) start and end of each microshot: around its key frame, and inside its run."""
        runs = np.searchsorted(self.run_bounds_seconds[1:-1], self.key_seconds, side="right")
        first, last = self.run_bounds_seconds[runs], self.run_bounds_seconds[runs + 1]
        starts = np.maximum(
            first, np.minimum(self.key_seconds - MICROSHOT_SECONDS / 2, last - MICROSHOT_SECONDS)
        )
        return np.stack([starts, np.minimum(last, starts + MICROSHOT_SECONDS)], axis=1)


@dataclass(frozen=True)
class Microshots(Timeline):
    """The first layer of the picture. It depends on the content, the model and the quality."""

    embeddings: Array  # (N, D) float16, unit length


@dataclass(frozen=True)
class Concepts(ArraySet):
    """The second layer of the picture, which also depends on the vocabulary."""

    frame_concepts: Array  # (N, k) int32, the best first
    frame_scores: Array  # (N, k) float32
    # The sparse representation of the whole video: Can (2015), Eq. 3.3.
    video_concepts: Array  # (non-zeros,) int32, ascending
    video_weights: Array  # (non-zeros,) float32


@dataclass(frozen=True)
class Record:
    """A video's tracks: the two layers of its picture, and one for each other track that it has."""

    microshots: Microshots
    concepts: Concepts
    tracks: Mapping[str, Layer] = field(default_factory=dict)
    # Why each track that was stored, but could not be read, is left out.
    damage: Mapping[str, str] = field(default_factory=dict)

    def layers(self) -> dict[str, Layer]:
        picture = {"microshots": self.microshots.arrays(), "concepts": self.concepts.arrays()}
        return {**picture, **self.tracks}

    def to_layers(self) -> dict[str, bytes]:
        return {name: dump_arrays(layer) for name, layer in self.layers().items()}

    @classmethod
    def from_layers(cls, layers: Mapping[str, bytes]) -> Self:
        tracks = {name: view_arrays(data) for name, data in layers.items() if name not in PICTURE_LAYERS}
        return cls(
            Microshots.from_bytes(layers["microshots"]), Concepts.from_bytes(layers["concepts"]), tracks
        )


def top_concepts(scores: Array, k: int = TOP_K) -> Array:
    """Can (2015), Eq. 3.2. (frames, C) to each frame's k best, with a tie going to the lower index."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :k].astype(np.int32)
