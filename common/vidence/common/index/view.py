"""An index as it stood at one change."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.storage.arrays import Array

# Bounds the work that one change can cause. Larger merges are left to compaction.
MAX_MERGED_BYTES = 16 * 2**20


@dataclass(frozen=True)
class View:
    library_id: str = ""
    cursor: int = 0
    segments: tuple[Segment, ...] = ()
    compactions: int = 0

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
        return View(self.library_id, cursor, tuple(segments), self.compactions)

    def absorbing(self, compacted: Segment, compactions: int) -> "View":
        """Return a view in which `compacted` serves the videos that have not changed since it was made."""
        if not self.segments:
            return self
        current = np.concatenate([segment["stamps"][segment.live] for segment in self.segments])
        compacted = dataclasses.replace(compacted, live=np.isin(compacted["stamps"], current))
        segments = [compacted, *(it.without(compacted["stamps"], "stamps") for it in self.segments)]
        return View(self.library_id, self.cursor, tuple(it for it in segments if it.live.any()), compactions)


def _worth_merging(older: Segment, newer: Segment) -> bool:
    small = not older.compacted_at and older.nbytes + newer.nbytes <= MAX_MERGED_BYTES
    return small and older.nbytes < 2 * newer.nbytes
