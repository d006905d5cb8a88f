"""An index as it stood at one change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment

# Bounds the work and memory of one merge, and of rewriting a segment to erase a video.
MAX_MERGED_BYTES = 128 * 2**20


@dataclass(frozen=True)
class View:
    library_id: str = ""
    cursor: int = 0
    segments: tuple[Segment, ...] = ()

    def updated(
        self, cursor: int, changed_keys: Sequence[int], videos: Sequence[Mapping[str, Array]]
    ) -> "View":
        """Drop the changed videos, and add the new rows of those that are still searchable."""
        keys = np.array(changed_keys, np.int64)
        segments = [kept for segment in self.segments if (kept := segment.without(keys)).live.any()]
        if videos:
            segments.append(Segment.of_videos(videos))
        # Merging like a binary counter copies each video a logarithmic number of times.
        while len(segments) > 1 and _worth_merging(*segments[-2:]):
            segments[-2:] = [Segment.merged(segments[-2:])]
        return View(self.library_id, cursor, tuple(segments))


def _worth_merging(older: Segment, newer: Segment) -> bool:
    return older.nbytes < 2 * newer.nbytes and older.nbytes + newer.nbytes <= MAX_MERGED_BYTES
