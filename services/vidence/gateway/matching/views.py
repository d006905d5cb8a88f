"""All that is known of one video: its key frames, and the runs of time that they stand for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import paired_dot
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Record, Timeline

# Two decodings of a video put the same bound this far apart at most.
_SLACK_SECONDS = 0.05
_BY_FRAME = ("key_seconds", "interestingness", "embeddings", "hubness", "frame_concepts", "frame_scores")


@dataclass(frozen=True)
class View(Timeline):
    embeddings: Array  # (N, D) float16
    # (N,) a frame's cosine to its own top concepts. Where that is high, any words come easily near.
    hubness: Array
    frame_concepts: Array  # (N, k)
    frame_scores: Array  # (N, k)

    @classmethod
    def of(cls, record: Record, vocabulary: Vocabulary) -> Self:
        microshots, concepts = record.microshots, record.concepts
        # A record that awaits re-indexing may name concepts that are gone.
        numbers = np.minimum(concepts.frame_concepts, len(vocabulary) - 1)
        repeated = np.repeat(microshots.embeddings, numbers.shape[1], axis=0)
        cosines = paired_dot(repeated, vocabulary.embeddings[numbers.ravel()]).reshape(numbers.shape)
        # The median, which `np.median` is slow to find in so few.
        middle = np.sort(cosines)[:, [(numbers.shape[1] - 1) // 2, numbers.shape[1] // 2]]
        return cls(
            microshots.key_seconds,
            microshots.interestingness,
            microshots.run_bounds_seconds,
            microshots.run_microshots,
            microshots.embeddings,
            middle.sum(axis=1) / 2,
            numbers,
            concepts.frame_scores,
        )

    @property
    def runs_seen(self) -> Array:
        """(R,) whether a run holds its own key frame. The others only look like it."""
        keys, bounds = self.key_seconds[self.run_microshots], self.run_bounds_seconds
        seen: Array = (bounds[:-1] - _SLACK_SECONDS <= keys) & (keys <= bounds[1:] + _SLACK_SECONDS)
        return seen

    def spliced(self, part: "View") -> "View":
        """With a closer view of some span in the place of its own runs. Key frames lose their order."""
        bounds, runs = self.run_bounds_seconds, self.run_microshots
        before = bounds[bounds < part.run_bounds_seconds[0] - _SLACK_SECONDS]
        after = bounds[bounds > part.run_bounds_seconds[-1] + _SLACK_SECONDS]
        own = part.run_microshots + len(self.key_seconds)
        return View(
            run_bounds_seconds=np.concatenate([before, part.run_bounds_seconds, after]),
            run_microshots=np.concatenate([runs[: len(before)], own, runs[len(runs) - len(after) :]]),
            **{name: np.concatenate([getattr(self, name), getattr(part, name)]) for name in _BY_FRAME},
        )
