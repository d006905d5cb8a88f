"""Reads the change log, and scores each video that has become searchable against all standing events.

The matches and the reader's new place commit together, so no crash loses a match or logs one twice. It runs
behind ingest, which never waits for it.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from vidence.common.query.likely import POSSIBLE
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import changes, edits, event_models, lookup, matches
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.events.standing import Standing, StandingEvents, standing_of
from vidence.gateway.log_consumer import Subscriber
from vidence.gateway.search import ranker_route
from vidence.internal.v1.ranker_pb2 import Plan
from vidence.v1.library_pb2 import CHANGE_KIND_SEARCHABLE

_MISSED_SECONDS = 10


def _searchable(rows: Sequence[AnyRow]) -> list[AnyRow]:
    return [row for row in rows if row.kind == CHANGE_KIND_SEARCHABLE]


class Matcher:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._standing = StandingEvents(library)
        self._subscriber = Subscriber(library, matches.SCORED, matches.unscored, self._handle)
        self._starting = threading.Lock()

    def start(self) -> None:
        """Keep up with the change log from now on, if that has not begun."""
        if self._starting.acquire(blocking=False):
            self._subscriber.start()
            self._library.runtime.repeat_every("missed matches", self._match_missed, _MISSED_SECONDS)

    def catch_up(self) -> None:
        self._subscriber.catch_up()
        self._match_missed()

    def _handle(self, rows: Sequence[AnyRow]) -> Callable[[Connection], None]:
        if not (arrived := _searchable(rows)):
            return lambda connection: matches.append(connection, [])
        edits.check_model(self._library.head().model, self._library.model().model)
        standing = self._standing.current()
        found = list(self._score(arrived, [event for event in standing if event.model]))

        def store(connection: Connection) -> None:
            matches.append(connection, found)
            event_models.fall_behind(
                connection, [it.key for it in standing if it.problem], rows[0].cursor - 1
            )

        return store

    def _match_missed(self) -> None:
        """Score the videos that arrived while an event could not run, if it now can."""
        with self._library.catalog.reading() as connection:
            keys = event_models.behind(connection)
        for key in keys:
            while not self._library.runtime.stopping.is_set() and self._match_missed_page(key):
                pass

    def _match_missed_page(self, key: int) -> bool:
        """Say whether there may be more to do."""
        with self._library.pinned():
            with self._library.catalog.reading() as connection:
                event = next(iter(event_models.with_events(connection, key)), None)
            if (
                not event
                or event.behind_cursor is None
                or (standing := standing_of(self._library, event)).problem
            ):
                return False
            with self._library.catalog.reading() as connection:
                rows = changes.changes_after(connection, event.behind_cursor)
            found, end = list(self._score(_searchable(rows), [standing])), rows[-1].cursor
            with self._library.catalog.writing() as connection:
                if changes.library_row(connection).library_id == self._library.head().library_id:
                    matches.append(connection, found)
                    is_level = end >= changes.reader_cursor(connection, matches.SCORED)
                    event_models.catch_up(connection, event, None if is_level else end)
        return True

    def _score(self, rows: Sequence[AnyRow], standing: Sequence[Standing]) -> Iterator[dict[str, Any]]:
        head, latest = self._library.head(), {row.video_key: row for row in rows}
        names = self._library.model().concepts
        with self._library.catalog.reading() as connection:
            videos, arrivals = (
                lookup.read_videos(connection, latest),
                changes.arrivals(connection, list(latest)),
            )
        plan = Plan(vocabulary=head.vocabulary, events=[event.model for event in standing])
        # Content that has been replaced since is scored when its own change is read.
        keys = [
            key
            for key, it in videos.items()
            if latest[key].generation == it.generation and latest[key].record
        ]
        loaded = (
            (key, self._library.runtime.records.load_all([latest[key].record])[0]) for key in keys if standing
        )
        records = ((key, record) for key, record in loaded if isinstance(record, Record))
        for found in ranker_route.assess(self._library, plan, records, each_event_from=POSSIBLE):
            event, key, best = standing[found.event], found.candidate.video_key, found.candidate.evidence[0]
            video = videos[key]
            is_new = arrivals[key, video.generation] > event.since_cursor
            if is_new and event.confined_to.items() <= dict(video.tags).items():
                # Nothing in it changes with a reindex, a repair or a restore.
                identity = f"{event.key} {key} {video.generation} {video.content_hash}"
                times = {
                    name: getattr(best, name) for name in ("start_seconds", "end_seconds", "peak_seconds")
                }
                yield {
                    "match_id": hashlib.sha256(identity.encode()).hexdigest()[:32],
                    "event_key": event.key,
                    "video_key": key,
                    "generation": video.generation,
                    "probability": found.candidate.probability,
                    "moment": times | {"score": best.score, "concepts": [names[it] for it in best.concepts]},
                }
