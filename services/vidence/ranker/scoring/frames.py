"""The picture track of some videos: their key frames, and the runs of time that those stand for."""

from dataclasses import dataclass

import numpy as np

from vidence.common.index.columns import rows_of
from vidence.common.index.neighbours import take
from vidence.common.index.scenes import scene_scores
from vidence.common.index.segment import Segment
from vidence.common.lazy import lazy
from vidence.common.similarity import dot
from vidence.common.storage.arrays import Array

# Past this length a video's mean hides a brief event, and soon counts for little.
_CLIP_SECONDS = 30
# A frame's log-odds move this part of the way to those of its clip's mean, but fall by no more than this:
# the rest of a clip may speak for a doubtful frame, and cannot undo a clear one.
CLIP_SHARE, MAX_CLIP_DROP = 0.3, 1.5
# So many embeddings stay in the CPU's cache once they have been copied out.
_BLOCK_ROWS = 1_024
# Two decodings of a video put the same bound this far apart at most.
SLACK_SECONDS = 0.05


@dataclass(frozen=True)
class Runs:
    """All but `firsts` are (R,), in order of video and then of time."""

    firsts: Array  # (videos,) each one's first run
    videos: Array
    frames: Array  # the key frame that each looks like
    starts_seconds: Array
    ends_seconds: Array
    key_seconds: Array

    @lazy
    def seen(self) -> Array:
        """Whether each holds its own key frame. The others only look like it."""
        early, late = self.starts_seconds - SLACK_SECONDS, self.ends_seconds + SLACK_SECONDS
        seen: Array = (early <= self.key_seconds) & (self.key_seconds <= late)
        return seen

    def of_video(self, video: int) -> tuple[slice, "Runs"]:
        """Where one video's runs lie, and those runs alone."""
        own = slice(*np.searchsorted(self.videos, [video, video + 1]).tolist())
        times = (it[own] for it in (self.starts_seconds, self.ends_seconds, self.key_seconds))
        return own, Runs(np.zeros(1, int), 0 * self.videos[own], self.frames[own], *times)


class Frames:
    """The videos ascend, and there is at least one. N counts their key frames."""

    def __init__(self, segment: Segment, videos: Array) -> None:
        self.segment, self.videos = segment, videos
        self.rows, self._starts = rows_of(segment, "embeddings", videos)
        self.owners = np.repeat(np.arange(len(videos)), np.diff(self._starts))

    def __getitem__(self, column: str) -> Array:
        return take(self.segment[column], self.rows)

    def log_odds(self, probes: Array) -> Array:
        """(N, P) for (P, D + 1) probes."""
        scenes, towards_mean = self.products(probes[:, :-1])
        log_odds: Array = scenes + np.maximum(CLIP_SHARE * towards_mean, -MAX_CLIP_DROP) + probes[:, -1]
        return log_odds

    def products(self, directions: Array) -> tuple[Array, Array]:
        """(N, P) for (P, D) directions: with each scene, and how much more with its clip's mean."""
        blocks = np.split(self.rows, range(_BLOCK_ROWS, len(self.rows), _BLOCK_ROWS))
        frames = np.concatenate([dot(take(self.segment["embeddings"], it), directions) for it in blocks])
        scenes = scene_scores(self["scene_members"], self["scene_weights"], frames)
        seconds = np.add.reduceat(self["seconds"], self._starts[:-1], dtype=np.float64)
        shortness = (_CLIP_SECONDS / np.maximum(seconds, _CLIP_SECONDS)) ** 3
        means = dot(take(self.segment["mean"], self.videos), directions)
        return scenes, shortness[self.owners, None] * (means[self.owners] - scenes)

    def best(self, by_frame: Array) -> Array:
        """(videos, P) the highest of (N, P) in each video."""
        return np.maximum.reduceat(by_frame, self._starts[:-1])

    @lazy
    def runs(self) -> Runs:
        rows, starts = rows_of(self.segment, "run_microshots", self.videos)
        videos = np.repeat(np.arange(len(self.videos)), np.diff(starts))
        frames = take(self.segment["run_microshots"], rows) + self._starts[videos]
        begin, end = (
            take(self.segment[f"run_{it}_seconds"], rows).astype(float) for it in ("starts", "ends")
        )
        return Runs(starts[:-1], videos, frames, begin, end, self["key_seconds"][frames])
