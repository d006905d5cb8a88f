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

    def cut(self, videos: Array, seconds: Array) -> "Runs":
        """The same, with a run also beginning at each of these times in these videos."""
        places = np.unique(np.concatenate([self._places, videos + 1j * seconds]))
        whole, starts = np.searchsorted(self._places, places, side="right") - 1, places.imag
        ends = self.ends_seconds[whole]
        ends[:-1] = np.where(whole[:-1] == whole[1:], starts[1:], ends[:-1])
        firsts = np.searchsorted(places.real, np.arange(len(self.firsts)))
        return Runs(firsts, self.videos[whole], self.frames[whole], starts, ends, self.key_seconds[whole])

    def first_from(self, videos: Array, seconds: Array) -> Array:
        """The first run that begins at or after each time, which past a video's end is the next video's."""
        return np.searchsorted(self._places, videos + 1j * seconds)

    def best_near(self, values: Array, seconds: float) -> Array:
        """For each run, the highest of (R,) values in those that come this near to it."""
        first = np.searchsorted(self.videos + 1j * self.ends_seconds, self._places - 1j * seconds)
        bounds = np.stack([first, self.first_from(self.videos, self.ends_seconds + seconds)], axis=1)
        return np.maximum.reduceat(np.append(values, 0), bounds.ravel())[::2]

    @lazy
    def _places(self) -> Array:
        """Complex numbers sort by their real part first, so these ascend by video and then by time."""
        places: Array = self.videos + 1j * self.starts_seconds
        return places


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
