"""Spends a time budget on more frames of a search's best videos, the most useful first."""

import contextvars
import dataclasses
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

import numpy as np
from sqlalchemy import select

from vidence.common.errors import InvalidInput, Unavailable
from vidence.common.query.likely import LIKELY
from vidence.common.storage import blob_keys
from vidence.gateway.catalog import jobs
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import videos
from vidence.gateway.matching import pages, reading
from vidence.gateway.matching.steps import Finding, Steps
from vidence.gateway.matching.tiles import DETAIL, SURVEY, Tile, Tiling
from vidence.gateway.matching.views import View
from vidence.gateway.search import footage
from vidence.gateway.search.query import Page
from vidence.internal.v1.media_pb2 import Source
from vidence.internal.v1.ranker_pb2 import Candidate

_CANDIDATES = 30
_REPORT_SECONDS = 0.5
# A moment's true start and end may lie this far outside those that coarser runs gave it.
_MARGIN_SECONDS = 0.5


@dataclasses.dataclass(eq=False)
class _Subject:
    candidate: Candidate
    video: AnyRow
    source: Source
    tiling: Tiling
    at_first: Finding
    finding: Finding
    readable: bool = True


class SecondLook:
    def __init__(self, steps: Steps, size: int) -> None:
        self._steps, self._size, self._library = steps, size, steps.first.library
        # A video that is improbable so far may be the very one that a closer look redeems.
        self._page = pages.page(dataclasses.replace(steps, min_probability=0), None, max(size, _CANDIDATES))
        self._notes: list[str] = []
        self._vocabulary = self._library.model().vocabulary
        self.exhausted = False
        by_key = {it.video_key: it for it in self._page.candidates}
        views = reading.views_of(self._library, by_key, steps.first.pool)
        with self._library.catalog.reading() as connection:
            self._subjects = [
                _Subject(
                    by_key[video.key],
                    video,
                    jobs.source_of(connection, video.key, video.upload),
                    Tiling(views[video.key], video.quality, video.duration_seconds),
                    finding,
                    finding,
                )
                for video in connection.execute(select(videos).where(videos.c.key.in_(views))).all()
                if (finding := steps.finding(video.key, views[video.key]))
            ]
        self._slope = _slope(self._subjects)
        for subject in self._subjects:
            self._recall(subject)

    def _recall(self, subject: _Subject) -> None:
        """What earlier looks kept must not wait in line behind tiles that have yet to be decoded."""
        folder = blob_keys.records_of(subject.video.content_hash)
        while tile := self._at_moments(subject, SURVEY) or self._at_moments(subject, DETAIL):
            record = footage.kept(self._library, folder, *dataclasses.astuple(tile))
            if record is None:
                return
            subject.tiling.taken.add(tile)
            self._add(subject, tile, View.of(record, reading.vocabulary_of(self._library)))

    def run(
        self, pool: Executor, at_once: int, deadline: float, is_active: Callable[[], bool]
    ) -> Iterator[None]:
        """Yields when there are results to send: at once, as they improve, and at the end."""
        yield
        running: dict[Future[View], tuple[_Subject, Tile]] = {}
        next_report, has_news = 0.0, False
        try:
            while is_active() and (seconds_left := deadline - time.monotonic()) > 0:
                while len(running) < at_once and (task := self._next_task()):
                    subject, tile = task
                    subject.tiling.taken.add(tile)
                    running[pool.submit(contextvars.copy_context().run, self._decode, subject, tile)] = task
                if not running:
                    self.exhausted = True
                    break
                if has_news and time.monotonic() > next_report:
                    yield
                    next_report, has_news = time.monotonic() + _REPORT_SECONDS, False
                for future in wait(running, min(seconds_left, _REPORT_SECONDS), FIRST_COMPLETED).done:
                    self._take_in(*running.pop(future), future)
                    has_news = True
        finally:
            # A tile that has begun is finished, and kept for the next look.
            for future in running:
                future.cancel()
        yield

    def page(self) -> Page:
        found = []
        for subject in self._ranked():
            candidate = Candidate()
            candidate.CopyFrom(subject.candidate)
            candidate.rank.score, candidate.probability = self._score(subject), subject.finding.probability
            del candidate.evidence[:]
            candidate.evidence.extend(subject.finding.moments)
            found.append(candidate)
        wanted = [it for it in found if it.probability >= self._steps.min_probability][: self._size]
        # What the first look said of steps without a match may no longer hold.
        stale = self._steps.in_order and any(it.probability >= LIKELY for it in found)
        notes = [*(() if stale else self._page.notes), *self._notes]
        return dataclasses.replace(self._page, candidates=wanted, has_more=False, notes=notes)

    def looked_at_seconds(self) -> float:
        return sum(it.tiling.looked_at_seconds() for it in self._subjects)

    def _score(self, subject: _Subject) -> float:
        """The method's own score, moved by what the new frames have added to the evidence."""
        gain = subject.finding.strength - subject.at_first.strength
        return subject.candidate.rank.score + self._slope * gain

    def _ranked(self) -> list[_Subject]:
        return sorted(self._subjects, key=lambda it: (-self._score(it), it.candidate.rank.tie_break))

    def _next_task(self) -> tuple[_Subject, Tile] | None:
        ranked = [it for it in self._ranked() if it.readable]
        least_seen = sorted(ranked, key=lambda it: len(it.tiling.taken))
        turns = [
            (ranked[:1], SURVEY, self._at_moments),
            (ranked[:1], DETAIL, self._at_moments),
            (ranked, SURVEY, self._at_moments),
            (ranked[: self._size], DETAIL, self._at_moments),
            (least_seen, SURVEY, self._anywhere),
            (least_seen, DETAIL, self._anywhere),
        ]
        tasks = ((it, choose(it, quality)) for subjects, quality, choose in turns for it in subjects)
        return next(((subject, tile) for subject, tile in tasks if tile), None)

    def _at_moments(self, subject: _Subject, quality: int) -> Tile | None:
        """Where the best moment, or each step's, starts and ends."""
        moments = subject.finding.moments[: len(self._steps.queries)]
        edges = (at for it in moments for at in (it.start_seconds, it.end_seconds))
        near = (subject.tiling.untaken(quality, at - _MARGIN_SECONDS, at + _MARGIN_SECONDS) for at in edges)
        return next((tile for tiles in near for tile in tiles), None)

    def _anywhere(self, subject: _Subject, quality: int) -> Tile | None:
        tiling = subject.tiling
        return tiling.most_promising(quality, self._steps.probes.of_runs(tiling.view).max(axis=1))

    def _decode(self, subject: _Subject, tile: Tile) -> View:
        library, content_hash = self._library, subject.video.content_hash
        folder = blob_keys.records_of(content_hash)
        record = footage.decoded(library, folder, subject.source, *dataclasses.astuple(tile))
        library.erase_if_deleted(content_hash)
        if library.model().vocabulary != self._vocabulary:
            raise Unavailable("The library has just been reindexed: look again.")
        return View.of(record, reading.vocabulary_of(library))

    def _take_in(self, subject: _Subject, tile: Tile, decoded: Future[View]) -> None:
        try:
            self._add(subject, tile, decoded.result())
        except InvalidInput as error:
            if subject.readable:
                self._notes.append(f"{subject.video.name} cannot be looked at again. {error}")
            subject.readable = False

    def _add(self, subject: _Subject, tile: Tile, part: View) -> None:
        subject.tiling.add(tile, part)
        subject.finding = self._steps.finding(subject.video.key, subject.tiling.view) or subject.finding


def _slope(subjects: list[_Subject]) -> float:
    """How many units of the method's score one unit of evidence is worth, going by the spread of each."""
    pairs = [(it.candidate.rank.score, it.at_first.strength) for it in subjects] or [(0, 0)]
    scores, strengths = np.ptp(np.percentile(pairs, [10, 90], axis=0), axis=0)
    return float(scores / strengths) if scores and strengths else 1.0
