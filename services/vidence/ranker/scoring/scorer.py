"""Scores videos against events: each track gives log-odds over time, and judgments have the last word."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.internal.v1.ranker_pb2 import Window
from vidence.ranker.blocks import map_blocks
from vidence.ranker.scoring import judgments
from vidence.ranker.scoring.calibration import CERTAIN
from vidence.ranker.scoring.chains import chain_log_odds
from vidence.ranker.scoring.event_model import EventModel
from vidence.ranker.scoring.frames import Frames, Runs
from vidence.ranker.scoring.moments import Localiser
from vidence.ranker.scoring.other_tracks import ABSENT, Clauses, Found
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
    found: Found
    leaders: Array  # (R, events) which of the spans that were found gives the evidence, or -1 for the picture

    def localiser(self, event: int) -> Localiser:
        passages = self.found.passages(self.leaders[:, event])
        return Localiser(self.runs, self.log_odds[:, event], self.rejected[:, event], passages)


class Scorer:
    def __init__(
        self,
        events: Sequence[bytes],
        vocabulary: Vocabulary,
        within_seconds: float,
        embed_sound: Callable[[str], Array],
        windows: Sequence[Window] = (),
    ) -> None:
        self._windows = Windows(windows)
        self.events = list(map(EventModel.from_bytes, events))
        self.clauses = [
            Clauses.of(it.text.tobytes().decode(), bool(len(it.named)), embed_sound) for it in self.events
        ]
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

    def score(self, segment: Segment, videos: Array) -> Verdicts:
        def of_block(block: Array) -> tuple[Array, Array, Array]:
            runs, by_run, rejected, _ = self._curves(
                Frames(segment, block), Found(self.clauses, segment, block)
            )
            log_odds = np.maximum.reduceat(chain_log_odds(by_run, runs, self.within_seconds)[-1], runs.firsts)
            log_odds[log_odds <= ABSENT] = -np.inf
            log_odds[np.isin(segment["keys"][block], self.accepted_keys) & (log_odds > -np.inf)] = CERTAIN
            has_rejected = np.logical_or.reduceat(rejected.any(axis=1), runs.firsts)
            return log_odds, has_rejected & (log_odds < 0), np.maximum.reduceat(by_run, runs.firsts)

        nothing = np.zeros(0), np.zeros(0, bool), np.zeros((0, len(self.events)))
        blocks = map_blocks(of_block, segment, "embeddings", videos, _MICROSHOTS_AT_ONCE)
        return Verdicts(*map(np.concatenate, zip(nothing, *blocks, strict=True)))

    def curves(self, segment: Segment, videos: Array) -> Iterator[Curves]:
        if len(videos):
            frames, found = Frames(segment, videos), Found(self.clauses, segment, videos)
            all_runs, log_odds, rejected, leaders = self._curves(frames, found)
            for number, video in enumerate(videos.tolist()):
                own, runs = all_runs.of_video(number)
                rows = frames.rows[runs.frames]
                yield Curves(segment, video, rows, runs, log_odds[own], rejected[own], found, leaders[own])

    def _curves(self, frames: Frames, found: Found) -> tuple[Runs, Array, Array, Array]:
        """The runs that lie within the filter's dates, and the fields of `Curves` that are (R, events)."""
        runs, of_probes = found.cut(frames.runs), frames.log_odds(self._probes)
        by_frame = of_probes[:, self._firsts[:-1]]
        log_odds = by_frame[runs.frames]
        rejected, leaders = np.zeros(log_odds.shape, bool), np.full(log_odds.shape, -1)
        for number, (event, clauses) in enumerate(zip(self.events, self.clauses, strict=True)):
            own, own_leaders = log_odds[:, number], leaders[:, number]
            if not clauses.literal:
                own = found.added(clauses.plain, own, own_leaders)
            if len(event.probes) > 1:
                own = _without(
                    own, of_probes[runs.frames, self._firsts[number] + 1 : self._firsts[number + 1]]
                )
            if clauses.literal:
                own = found.added(clauses.plain, own, own_leaders)
            if clauses.required:
                shows = event.probes[:, :-1].any()
                own = found.required(clauses.required, runs, own if shows else None, own_leaders)
            asked = own
            if len(event.judged_keys):
                own, rejected[:, number] = judgments.apply(event, frames, runs, by_frame[:, number], own)
            log_odds[:, number] = np.where(
                asked <= ABSENT, ABSENT, np.where(rejected[:, number], -CERTAIN, own)
            )
        kept, runs = self._windows.cut(runs, frames.segment["keys"][frames.videos])
        return runs, log_odds[kept], rejected[kept], leaders[kept]


def _without(wanted: Array, ruled_out: Array) -> Array:
    """The (R,) log-odds that the wanted thing is there, and none of the (R, things) others."""
    logs = -np.logaddexp(0, -wanted) - np.logaddexp(0, ruled_out + _RULED_OUT_BIAS).sum(axis=1)
    log_odds: Array = logs - np.log(-np.expm1(logs) + 1e-15)
    return log_odds
