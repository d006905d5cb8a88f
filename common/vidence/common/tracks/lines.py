"""Timed lines of text, which both the speech track and the text track are made of."""

import bisect
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vidence.common.runtime.context import Runtime
from vidence.common.storage.arrays import Array, ArraySet
from vidence.common.tracks.letters import letters_of, words_of
from vidence.common.tracks.records import Layer, Record
from vidence.common.tracks.track import Columns, Question, Span, Track
from vidence.internal.v1.bus_pb2 import Job

# A phrase goes on in the next line only if that comes this soon.
_PAUSE_SECONDS = 5
# A word's time is only estimated from its place in its line.
_MARGIN_SECONDS = 0.4


class Line(NamedTuple):
    start_seconds: float
    end_seconds: float
    text: str


@dataclass(frozen=True)
class Lines(ArraySet):
    text: Array  # UTF-8, with a line feed after each line
    spans_seconds: Array  # (lines, 2) float32
    set_sizes: Array  # (sets,) int32. Subtitles may come in several languages, each in order of time.

    @classmethod
    def of(cls, sets: Iterable[Iterable[Line]]) -> Self:
        kept = [[line for line in it if letters_of(line.text)] for it in sets]
        lines = [line for it in kept for line in sorted(it, key=lambda line: line.start_seconds)]
        text = "".join(f"{' '.join(line.text.split())}\n" for line in lines)
        return cls(
            np.frombuffer(text.encode(errors="replace"), np.uint8),
            np.array([line[:2] for line in lines], np.float32).reshape(-1, 2),
            np.array([len(it) for it in kept if it], np.int32),
        )

    def first_set(self) -> list[Line]:
        spans = self.spans_seconds[: self.set_sizes[:1].sum()].tolist()
        return [Line(start, end, text) for (start, end), text in zip(spans, _split(self.text), strict=False)]


def _split(text: Array) -> list[str]:
    return text.tobytes().decode(errors="replace").split("\n")[:-1]


def track_of_lines(name: str, lines: Callable[[Runtime, Job], Lines], *, spoken: bool) -> Track:
    """A spoken line's words follow each other through its time. A written one's last for all of it."""

    def rows(layer: Layer, record: Record) -> Layer:
        letters = list(map(letters_of, _split(layer["text"])))
        return {
            f"{name}_letters": np.frombuffer("".join(letters).encode(), np.uint8),
            f"{name}_text": layer["text"],
            f"{name}_spans_seconds": layer["spans_seconds"],
            f"{name}_line_ends": np.cumsum(list(map(len, letters))),
        }

    return Track(
        name=name,
        version=1,
        extract=lambda runtime, job, _: lines(runtime, job).arrays(),
        columns={
            f"{name}_letters": np.zeros(0, np.uint8),
            f"{name}_text": np.zeros(0, np.uint8),
            f"{name}_spans_seconds": np.zeros((0, 2), np.float32),
            f"{name}_line_ends": np.zeros(0, np.int32),
        },
        rows={"ranker": rows},
        retriever=functools.partial(_retrieve, name, spoken),
        letters_column=f"{name}_letters",
        automatic=True,
    )


def _retrieve(
    track: str, spoken: bool, question: Question, columns: Columns, videos: Array
) -> Iterator[Span]:
    offsets = columns.offsets(f"{track}_letters")
    if not len(videos := videos[offsets[videos] < offsets[videos + 1]]):
        return
    from vidence.common.tracks.phrases import Phrase  # slow to import

    if not (phrase := Phrase(question)).can_match:
        return
    everything = memoryview(columns[f"{track}_letters"].data)
    for video, first, end in zip(videos.tolist(), offsets[videos], offsets[videos + 1], strict=True):
        page = _Page(columns, track, video)
        for match in phrase.matches(str(everything[first:end], errors="replace"), page.is_boundary):
            if place := page.place(match.first, match.end, spoken):
                yield Span(video, place.start_seconds, place.end_seconds, match.log_odds, place.text)


class _Page:
    """One video's lines. They are read only if its letters hold something like the phrase."""

    def __init__(self, columns: Columns, track: str, video: int) -> None:
        self._columns, self._track, self._video = columns, track, video
        self._starts: Sequence[int] = ()
        self._texts: Sequence[str] = ()
        self._boundaries: dict[int, set[int]] = {}

    def _rows(self, column: str) -> Array:
        return self._columns.rows(f"{self._track}_{column}", self._video)

    def _line_at(self, letter: int) -> int:
        if not self._starts:
            self._starts, self._texts = [0, *self._rows("line_ends").tolist()], _split(self._rows("text"))
        return min(bisect.bisect(self._starts, letter), len(self._texts)) - 1

    def is_boundary(self, letter: int) -> bool:
        if (line := self._line_at(letter)) not in self._boundaries:
            lengths = map(len, words_of(self._texts[line]))
            self._boundaries[line] = set(itertools.accumulate(lengths, initial=self._starts[line]))
        return letter in self._boundaries[line]

    def place(self, first: int, end: int, spoken: bool) -> Line | None:
        """When some letters are said or seen, with their whole lines."""
        lines = slice(self._line_at(first), self._line_at(end - 1) + 1)
        spans, text = self._rows("spans_seconds")[lines].astype(float), " ".join(self._texts[lines])
        if (np.maximum(spans[1:, 0] - spans[:-1, 1], spans[:-1, 0] - spans[1:, 1]) > _PAUSE_SECONDS).any():
            return None
        if not spoken:
            start, finish = sorted((spans[:, 0].max(), spans[:, 1].min()))
            return Line(start, finish, text)
        start = np.interp(first, self._starts[lines.start : lines.start + 2], spans[0])
        finish = np.interp(end, self._starts[lines.stop - 1 : lines.stop + 1], spans[-1])
        return Line(start - _MARGIN_SECONDS, max(start, finish) + _MARGIN_SECONDS, text)
