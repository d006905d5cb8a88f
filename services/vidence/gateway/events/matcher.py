"""Reads the change log, and scores each video that has become searchable against all standing events.

The matches and the reader's new place commit together, so no crash loses a match or logs one twice. It runs
behind ingest, which never waits for it.
"""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from vidence.common.query.likely import POSSIBLE
from vidence.common.runtime.bus import Topic
from vidence.gateway.catalog import changes, edits, lookup, matches, schema
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.gateway.events.standing import Standing, StandingEvents
from vidence.gateway.matching import reading, spans
from vidence.gateway.matching.probes import Probes, probability
from vidence.v1.library_pb2 import CHANGE_KIND_SEARCHABLE

# Under a stream of changes, this gathers several videos into each transaction.
_REST_SECONDS = 0.5
_POLL_SECONDS = 0.5


class Matcher:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._standing = StandingEvents(library)
        self._starting, self._scoring = threading.Lock(), threading.Lock()

    def start(self) -> None:
        """Keep up with the change log from now on, if that has not begun."""
        runtime = self._library.runtime

        def step() -> None:
            self.catch_up()
            runtime.stopping.wait(_REST_SECONDS)

        if self._starting.acquire(blocking=False):
            woken = runtime.repeat_when_woken("match", step, _POLL_SECONDS)
            runtime.bus.listen(Topic.CHANGED, lambda _: woken.set())

    def catch_up(self) -> None:
        end = self._library.catalog.head().cursor
        with self._scoring:
            while not self._library.runtime.stopping.is_set():
                with self._library.pinned():
                    if not self._score_page(end):
                        return

    def _score_page(self, end: int) -> bool:
        """False if there was nothing to read before `end`."""
        catalog = self._library.catalog
        with catalog.reading() as connection:
            oldest = connection.scalar(select(func.min(schema.events.c.since_cursor)))
            cursor = max(changes.reader_cursor(connection, matches.SCORED), oldest or 0)
            if oldest is None or cursor >= end:
                return False
            rows = changes.changes_after(connection, cursor)
        found = list(self._score([row for row in rows if row.kind == CHANGE_KIND_SEARCHABLE]))
        with catalog.writing() as connection:
            # After a reindex the page is read again, because its records may be those of the new model.
            if connection.scalar(select(schema.library.c.vocabulary)) == self._library.head().vocabulary:
                matches.append(connection, found)
                changes.advance_reader(connection, matches.SCORED, rows[-1].cursor)
        return True

    def _score(self, rows: Sequence[AnyRow]) -> Iterator[dict[str, Any]]:
        if not rows:
            return
        head, latest = self._library.head(), {row.video_key: row for row in rows}
        edits.check_model(head.model, self._library.model().model)
        standing, probes = self._standing.current()
        with self._library.catalog.reading() as connection:
            videos, arrivals = lookup.read_videos(connection, latest), _arrivals(connection, list(latest))
        for key, video in videos.items():
            # Content that has been replaced since is scored when its own change is read.
            if probes and latest[key].generation == video.generation:
                for event, fields in self._matches(latest[key].record, standing, probes):
                    is_new = arrivals[key, video.generation] > event.since_cursor
                    if is_new and event.confined_to.items() <= dict(video.tags).items():
                        # Nothing in it changes with a reindex, a repair or a restore.
                        identity = f"{event.key} {key} {video.generation} {video.content_hash}"
                        yield fields | {
                            "match_id": hashlib.sha256(identity.encode()).hexdigest()[:32],
                            "event_key": event.key,
                            "video_key": key,
                            "generation": video.generation,
                        }

    def _matches(
        self, record: dict[str, str] | None, standing: Sequence[Standing], probes: Probes
    ) -> Iterator[tuple[Standing, dict[str, Any]]]:
        if view := reading.view_of(self._library, record, reading.vocabulary_of(self._library)):
            log_odds, names = probes.of_runs(view), self._library.model().concepts
            for number in np.flatnonzero(probability(log_odds.max(axis=0)) >= POSSIBLE).tolist():
                best = next(spans.moments(view, log_odds[:, number]))
                moment = {name: getattr(best, name) for name in ("start_seconds", "end_seconds", "score")}
                concepts = [names[concept] for concept in best.concepts]
                yield (
                    standing[number],
                    {"probability": best.probability, "moment": moment | {"concepts": concepts}},
                )


def _arrivals(connection: Connection, keys: Sequence[int]) -> dict[tuple[int, int], int]:
    """When each generation first became searchable. Indexing a video again does not make it new."""
    log = schema.changes.c
    first = select(log.video_key, log.generation, func.min(log.cursor)).group_by(
        log.video_key, log.generation
    )
    rows = connection.execute(first.where(log.video_key.in_(keys), log.kind == CHANGE_KIND_SEARCHABLE))
    return {(key, generation): cursor for key, generation, cursor in rows}
