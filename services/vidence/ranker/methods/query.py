"""A query, as a method sees it while it prepares."""

from dataclasses import dataclass, field

import numpy as np

from vidence.common.errors import NotReady
from vidence.common.index.segment import Segment
from vidence.common.storage.arrays import Array
from vidence.ranker.methods.snapshot import Sample, Snapshot


@dataclass
class PreparingQuery:
    text: str
    # The (parts, D) embeddings of the text's visual parts, and their (parts,) weights.
    words: tuple[Array, Array]
    # One video for each example, the positive ones first. An outside file has the key 0.
    examples: Segment | None
    positive: Array  # (examples,) bool
    library: Snapshot
    # For the user. A method adds to them.
    notes: list[str] = field(default_factory=list)

    def training_rows(self, sample: Sample) -> tuple[Array, Array]:
        """The rows to train on, counting the examples' and then the sample's, and which are positive."""
        assert self.examples
        background = sample.order[~np.isin(sample.keys, self.examples["keys"])]
        if not len(background) and self.positive.all():
            raise NotReady(
                "The library has no video besides the examples to train against: "
                "add videos or a negative example, or use the method 'auto'."
            )
        rows = np.concatenate([np.arange(len(self.examples)), len(self.examples) + background])
        return rows, rows < self.positive.sum()
