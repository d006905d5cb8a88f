"""What the tracks other than the picture say about an event, and how that joins the picture's log-odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.query import conditions, kits, negation
from vidence.common.storage.arrays import Array
from vidence.common.tracks.registry import TRACKS
from vidence.common.tracks.track import Question, Span, Track
from vidence.ranker.scoring.calibration import CERTAIN
from vidence.ranker.scoring.frames import Runs

# The log-odds where a condition does not hold at all. A video with no better is not a hit.
ABSENT = -2 * CERTAIN
# Conditions hold together when they are this near in time. Further apart, they make a video only possible.
_TOGETHER_SECONDS, _APART_LOG_ODDS = 5, -1
# A longer text is a description, which nobody says word for word.
_MAX_PHRASE_CHARACTERS = 200
_SHORTEST_SECONDS = 0.1


@dataclass(frozen=True)
class Clause:
    """A question that any of some tracks may answer."""

    tracks: Sequence[Track]
    question: Question

    def spans(self, segment: Segment, videos: Array) -> list[tuple[str, Span]]:
        return [
            (track.name, span)
            for track in self.tracks
            if track.retriever
            for span in track.retriever(self.question, segment, videos)
        ]


@dataclass(frozen=True)
class Clauses:
    """All that one event asks of the other tracks."""

    plain: Clause
    required: Sequence[Clause]
    # The plain words have a "not" or the like, which rules nothing out where they are said or written.
    literal: bool

    @classmethod
    def of(cls, query: str, names_a_sight: bool, embed_sound: Callable[[str], Array]) -> "Clauses":
        text, asked = conditions.read(query)
        literal, is_kit = bool(negation.read(text).unwanted), kits.is_kit(text)
        words = "" if is_kit or len(text) > _MAX_PHRASE_CHARACTERS else text
        sound = kits.sounds(text) if is_kit else "" if literal else words
        return cls(
            Clause(list(TRACKS.values()), Question(words, sound, False, names_a_sight, embed_sound)),
            [
                Clause(
                    [TRACKS[name] for name in it.tracks],
                    Question(it.words, it.words, True, False, embed_sound),
                )
                for it in asked
            ],
            literal,
        )

    def each(self) -> list[Clause]:
        return [self.plain, *self.required]


class Found:
    """The spans that the events' clauses find in some ascending videos."""

    def __init__(self, events: Sequence[Clauses], segment: Segment, videos: Array) -> None:
        self.tracks: list[str] = []
        self.spans: list[Span] = []
        self._numbers: dict[int, range] = {}
        for clause in (it for event in events for it in event.each()):
            # The best is written last, over any that it overlaps.
            found = sorted(clause.spans(segment, videos), key=lambda it: it[1].log_odds)
            self._numbers[id(clause)] = range(len(self.spans), len(self.spans) + len(found))
            self.tracks += [track for track, _ in found]
            self.spans += [span for _, span in found]
        self._videos = videos
        self._runs: list[slice] = []

    def cut(self, runs: Runs) -> Runs:
        """Return the runs, cut where the spans begin and end. The methods below take those."""
        if not self.spans:
            return runs
        videos, starts, ends = np.array([it[:3] for it in self.spans]).T
        videos = np.asarray(np.searchsorted(self._videos, videos))
        first = runs.starts_seconds[runs.firsts[videos]]
        last = runs.ends_seconds[np.append(runs.firsts[1:], 0)[videos] - 1]
        starts = np.maximum(first, np.minimum(starts, last - _SHORTEST_SECONDS))
        ends = np.clip(ends, starts + _SHORTEST_SECONDS, last)
        runs = runs.cut(
            np.concatenate([videos, videos[ends < last]]), np.concatenate([starts, ends[ends < last]])
        )
        self._runs = list(map(slice, runs.first_from(videos, starts), runs.first_from(videos, ends)))
        return runs

    def added(self, clause: Clause, log_odds: Array, leaders: Array) -> Array:
        """Either track alone may show the event, so their odds add. A span that says more leads its runs."""
        if not self._numbers[id(clause)]:
            return log_odds
        own, numbers = self._curve(clause, len(log_odds))
        np.copyto(leaders, numbers, where=own > log_odds)
        return np.asarray(np.logaddexp(log_odds, own))

    def required(
        self, clauses: Sequence[Clause], runs: Runs, log_odds: Array | None, leaders: Array
    ) -> Array:
        """The first clause gives the time, and counts for no more than the rest and the picture do then."""
        (joint, leaders[:]), *others = (self._curve(it, len(leaders)) for it in clauses)
        for curve in [*(it for it, _ in others), *([] if log_odds is None else [log_odds])]:
            anywhere = np.minimum(np.maximum.reduceat(curve, runs.firsts), _APART_LOG_ODDS)[runs.videos]
            joint = np.minimum(joint, np.maximum(runs.best_near(curve, _TOGETHER_SECONDS), anywhere))
        return joint

    def passages(self, leaders: Array) -> Array:
        """Number the runs that a span leads so that one moment's share a number. The picture's have -1."""
        # Windows of sound follow each other with nothing to tell where one event ends.
        numbers = [number if it.text else len(self.spans) for number, it in enumerate(self.spans)]
        return np.asarray(np.array([*numbers, -1])[leaders])

    def _curve(self, clause: Clause, length: int) -> tuple[Array, Array]:
        log_odds, numbers = np.full(length, ABSENT), np.full(length, -1)
        for number in self._numbers[id(clause)]:
            log_odds[self._runs[number]], numbers[self._runs[number]] = self.spans[number].log_odds, number
        return log_odds, numbers
