"""Scores videos against events: each track gives log-odds over time, and judgments have the last word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.common.tracks.registry import TRACKS
from vidence.internal.v1.ranker_pb2 import Window
from vidence.ranker.blocks import map_blocks
from vidence.ranker.scoring import judgments
from vidence.ranker.scoring.calibration import CERTAIN
from vidence.ranker.scoring.chains import chain_log_odds
from vidence.ranker.scoring.event_model import EventModel
from vidence.ranker.scoring.frames import Frames, Runs
from vidence.ranker.scoring.windows import Windows

_MICROSHOTS_AT_ONCE = 8_192
# What a user rules out is often there where the rest of the query is, so it needs less evidence than usual.
_RULED_OUT_BIAS = 1.5


@dataclass(frozen=True)
class Verdicts:
    """For videos scored against the events as steps in order."""

    log_odds: Array  # (videos,), and minus infinity where the steps cannot fit
    rejected: Array  # (videos,) whether rejections have left it nothing likely
    by_step: Array  # (videos, steps) each step's log-odds, in whatever order


@dataclass(frozen=True)
class Curves:
    """One video's evidence over time."""

    segment: Segment
    video: int
    rows: Array  # (R,) each run's key frame in the segment
    runs: Runs
    log_odds: Array  # (R, events)
    rejected: Array  # (R, events) bool


class Scorer:
    def __init__(
        self,
        events: Sequence[bytes],
        vocabulary: Vocabulary,
        within_seconds: float,
        windows: Sequence[Window] = (),
    ) -> None:
        self._windows = Windows(windows)
        self.events = list(map(EventModel.from_bytes, events))
        self.vocabulary, self.within_seconds = vocabulary, within_seconds
        self._probes = np.concatenate([event.probes for event in self.events])
        self._firsts = np.cumsum([0, *(len(event.probes) for event in self.events)])
        first = self.events[0]
        # The videos that the user has given as examples of a lone event.
        self.accepted_keys = first.judged_keys[first.judged_relevant & (len(self.events) == 1)]

    def retrieval_directions(self) -> Array:
        """(events, D) float16. The microshots that lie furthest along one are in its best videos."""
        wanted = self._probes[self._firsts[:-1], :-1]
        ruled_out = np.add.reduceat(self._probes[:, :-1], self._firsts[:-1]) - wanted
        return np.where(wanted.any(axis=1, keepdims=True), wanted, -ruled_out).astype(np.float16)

    def found_by_other_tracks(self, segment: Segment) -> Array:
        """The videos in which a track other than the picture has anything to show."""
        return np.array([video for _, video, *_ in self._other_evidence(segment)], np.int64)

    def score(self, segment: Segment, videos: Array) -> Verdicts:
        def of_block(block: Array) -> tuple[Array, Array, Array]:
            runs, by_run, rejected = self._within_dates(Frames(segment, block))
            firsts = runs.firsts
            log_odds = np.maximum.reduceat(chain_log_odds(by_run, runs, self.within_seconds)[-1], firsts)
            log_odds[np.isin(segment["keys"][block], self.accepted_keys)] = CERTAIN
            has_rejected = np.logical_or.reduceat(rejected.any(axis=1), firsts)
            return log_odds, has_rejected & (log_odds < 0), np.maximum.reduceat(by_run, firsts)

        nothing = np.zeros(0), np.zeros(0, bool), np.zeros((0, len(self.events)))
        blocks = map_blocks(of_block, segment, "embeddings", videos, _MICROSHOTS_AT_ONCE)
        return Verdicts(*map(np.concatenate, zip(nothing, *blocks, strict=True)))

    def curves(self, segment: Segment, videos: Array) -> Iterator[Curves]:
        if len(videos):
            frames = Frames(segment, videos)
            all_runs, log_odds, rejected = self._within_dates(frames)
            for number, video in enumerate(videos.tolist()):
                own, runs = all_runs.of_video(number)
                yield Curves(segment, video, frames.rows[runs.frames], runs, log_odds[own], rejected[own])

    def _within_dates(self, frames: Frames) -> tuple[Runs, Array, Array]:
        """The runs that lie within the filter's dates, with their curves."""
        log_odds, rejected = self._curves(frames)
        kept, runs = self._windows.cut(frames.runs, frames.segment["keys"][frames.videos])
        return runs, log_odds[kept], rejected[kept]

    def _curves(self, frames: Frames) -> tuple[Array, Array]:
        """The runs' (R, events) log-odds, and where the user has rejected them."""
        runs, of_probes = frames.runs, frames.log_odds(self._probes)
        by_frame = of_probes[:, self._firsts[:-1]]
        log_odds = by_frame[runs.frames]
        for number, video, start, end, evidence in self._other_evidence(frames.segment):
            during = (
                (frames.videos[runs.videos] == video)
                & (runs.starts_seconds < end)
                & (start < runs.ends_seconds)
            )
            # Either track alone may show the event, so their odds add.
            log_odds[during, number] = np.logaddexp(log_odds[during, number], evidence)
        rejected = np.zeros(log_odds.shape, bool)
        for number, event in enumerate(self.events):
            if len(event.probes) > 1:
                ruled_out = of_probes[:, self._firsts[number] + 1 : self._firsts[number + 1]]
                log_odds[:, number] = _without(log_odds[:, number], ruled_out[runs.frames])
            if len(event.judged_keys):
                judged = judgments.apply(event, frames, by_frame[:, number], log_odds[:, number])
                log_odds[:, number], rejected[:, number] = judged
        return np.where(rejected, -CERTAIN, log_odds), rejected

    def _other_evidence(self, segment: Segment) -> Iterator[tuple[int, int, float, float, float]]:
        """The event, video, start, end and log-odds of each span that another track's retriever finds."""
        for track in TRACKS.values():
            for number, event in enumerate(self.events if track.retriever else ()):
                if track.retriever and event.text.size:
                    spans = track.retriever(
                        event.text.tobytes().decode(), {it: segment[it] for it in track.columns}
                    )
                    videos = segment.videos_of(next(iter(track.columns)), spans.rows).tolist()
                    for span in zip(
                        videos, spans.starts_seconds, spans.ends_seconds, spans.log_odds, strict=True
                    ):
                        yield number, *span


def _without(wanted: Array, ruled_out: Array) -> Array:
    """The (R,) log-odds that the wanted thing is there, and none of the (R, things) others."""
    logs = -np.logaddexp(0, -wanted) - np.logaddexp(0, ruled_out + _RULED_OUT_BIAS).sum(axis=1)
    log_odds: Array = logs - np.log(-np.expm1(logs) + 1e-15)
    return log_odds
