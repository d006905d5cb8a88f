"""Cuts videos down to the part that lies within a filter's dates."""

from collections.abc import Sequence

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.internal.v1.ranker_pb2 import Window
from vidence.ranker.scoring.frames import Runs


class Windows:
    def __init__(self, windows: Sequence[Window] = ()) -> None:
        """The windows ascend by their videos' keys."""
        self._keys = np.array([it.video_key for it in windows], np.int64)
        self._bounds = np.array([(it.start_seconds, it.end_seconds) for it in windows]).reshape(-1, 2)

    def cut(self, runs: Runs, keys: Array) -> tuple[Array | slice, Runs]:
        """Return which runs are left of the videos with these keys, and those runs. Each video keeps one."""
        if not (is_cut := np.isin(keys, self._keys)).any():
            return slice(None), runs
        bounds = np.full((len(keys), 2), [-np.inf, np.inf])
        bounds[is_cut] = self._bounds[np.searchsorted(self._keys, keys[is_cut])]
        starts = np.maximum(runs.starts_seconds, bounds[runs.videos, 0])
        ends = np.minimum(runs.ends_seconds, bounds[runs.videos, 1])
        # A stated duration is rounded, so a window may just miss the last run.
        longest = np.maximum.reduceat(ends - starts, runs.firsts)[runs.videos]
        kept = (ends > starts) | (ends - starts == longest) | ~is_cut[runs.videos]
        videos = runs.videos[kept]
        firsts = np.searchsorted(videos, np.arange(len(keys)))
        times = np.minimum(starts, ends)[kept], ends[kept], runs.key_seconds[kept]
        return kept, Runs(firsts, videos, runs.frames[kept], *times)
