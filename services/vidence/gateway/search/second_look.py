"""Spends a time budget on more frames of a search's best videos, the most useful first."""

import contextvars
import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from vidence.common.errors import InvalidInput, Unavailable
from vidence.common.query.likely import LIKELY
from vidence.common.storage import blob_keys
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import jobs
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.search import footage, pages, ranker_route
from vidence.gateway.search.query import Page, SearchQuery
from vidence.gateway.search.tiles import DETAIL, SURVEY, Tile, Tiling
from vidence.internal.v1.media_pb2 import Source
from vidence.internal.v1.ranker_pb2 import Assessment, Candidate, Rank

_CANDIDATES = 30
_REPORT_SECONDS = 0.5
# A moment's true start and end may lie this far outside those that coarser runs gave it.
_MARGIN_SECONDS = 0.5


@dataclasses.dataclass(eq=False)
class _Subject:
    video: AnyRow
    source: Source
    tiling: Tiling
    assessment: Assessment = dataclasses.field(default_factory=Assessment)
    readable: bool = True


class SecondLook:
    def __init__(self, search: SearchQuery, size: int) -> None:
        self._search, self._size, self._library = search, size, search.library
        # A video that is improbable so far may be the very one that a closer look redeems.
        ranks_only = dataclasses.replace(search, min_probability=0, scores_only=True)
        self._page = pages.page(ranks_only, None, max(size, _CANDIDATES))
        self._notes: list[str] = []
        self.exhausted = False
        with self._library.catalog.reading() as connection:
            rows = (jobs.find_video(connection, it.video_key) for it in self._page.candidates)
            videos = [(it, jobs.source_of(connection, it.key, it.upload)) for it in rows if it and it.record]
        records = self._library.runtime.records.load_all([it.record for it, _ in videos], search.pool)
        self._subjects = [
            _Subject(video, source, Tiling(record, video.quality, video.duration_seconds))
            for (video, source), record in zip(videos, records, strict=True)
            if isinstance(record, Record)
        ]
        for subject in self._subjects:
            self._recall(subject)
        self._assess(self._subjects)

    def _assess(self, subjects: Sequence[_Subject]) -> None:
        by_key = {it.video.key: it for it in subjects}
        records = ((key, it.tiling.record) for key, it in by_key.items())
        for found in ranker_route.assess(self._library, self._page.prepared.plan, records):
            by_key[found.candidate.video_key].assessment = found

    def _recall(self, subject: _Subject) -> None:
        """What earlier looks kept must not wait in line behind tiles that have yet to be decoded."""
        folder = blob_keys.records_of(subject.video.content_hash)
        tiling, stored = subject.tiling, set(self._library.runtime.blobs.keys(folder))
        for quality in (SURVEY, DETAIL):
            for tile in tiling.untaken(quality, 0, tiling.duration_seconds):
                part = self._library, folder, tile.quality, tile.start_seconds, tile.end_seconds
                if footage.key_of(*part) in stored and (record := footage.kept(*part)):
                    tiling.taken.add(tile)
                    tiling.add(tile, record)

    def run(
        self, pool: Executor, at_once: int, deadline: float, is_active: Callable[[], bool]
    ) -> Iterator[None]:
        """Yields when there are results to send: at once, as they improve, and at the end."""
        yield
        running: dict[Future[Record], tuple[_Subject, Tile]] = {}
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
        """The first look's scores stay with their places, so that they still fall down the list."""
        found = []
        for subject, place in zip(self._ranked(), self._page.candidates, strict=False):
            found.append(Candidate(rank=Rank(score=place.rank.score)))
            found[-1].MergeFrom(subject.assessment.candidate)
        wanted = [it for it in found if it.probability >= self._search.min_probability][: self._size]
        # What the first look said of steps without a match may no longer hold.
        stale = self._search.then and any(it.probability >= LIKELY for it in found)
        notes = [*(() if stale else self._page.notes), *self._notes]
        return dataclasses.replace(self._page, candidates=wanted, has_more=False, notes=notes)

    def looked_at_seconds(self) -> float:
        return sum(it.tiling.looked_at_seconds() for it in self._subjects)

    def _ranked(self) -> list[_Subject]:
        """A method with an order of its own keeps it, among the likely videos and among the others."""

        def standing(subject: _Subject) -> float:
            probability = subject.assessment.candidate.probability
            return probability if self._page.prepared.by_probability else probability >= LIKELY

        return sorted((it for it in self._subjects if it.assessment.best_runs), key=standing, reverse=True)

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
        moments = subject.assessment.candidate.evidence[: len(self._search.steps)]
        edges = (at for it in moments for at in (it.start_seconds, it.end_seconds))
        near = (subject.tiling.untaken(quality, at - _MARGIN_SECONDS, at + _MARGIN_SECONDS) for at in edges)
        return next((tile for tiles in near for tile in tiles), None)

    def _anywhere(self, subject: _Subject, quality: int) -> Tile | None:
        return subject.tiling.first_untaken(quality, subject.assessment.best_runs)

    def _decode(self, subject: _Subject, tile: Tile) -> Record:
        library, content_hash = self._library, subject.video.content_hash
        folder = blob_keys.records_of(content_hash)
        record = footage.decoded(library, folder, subject.source, *dataclasses.astuple(tile))
        library.erase_if_deleted(content_hash)
        if library.model().vocabulary != self._page.prepared.plan.vocabulary:
            raise Unavailable("The library has just been reindexed: look again.")
        return record

    def _take_in(self, subject: _Subject, tile: Tile, decoded: Future[Record]) -> None:
        try:
            subject.tiling.add(tile, decoded.result())
            self._assess([subject])
        except InvalidInput as error:
            if subject.readable:
                self._notes.append(f"{subject.video.name} cannot be looked at again. {error}")
            subject.readable = False
