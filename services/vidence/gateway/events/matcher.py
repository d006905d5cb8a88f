"""Reads the change log, and scores each video that has become searchable against all standing events.

A camera's recording is scored again each time its record grows, and any video when it gains a track.

The matches and the reader's new place commit together, so no crash loses a match or logs one twice. It runs
behind ingest, which never waits for it.
"""

import threading
from collections.abc import Callable, Iterator, Sequence

from vidence.common.query.likely import POSSIBLE
from vidence.common.runtime.bus import Topic
from vidence.common.tracks.records import PICTURE, Record
from vidence.common.tracks.registry import searched_tracks
from vidence.gateway.catalog import alerting, changes, edits, event_models, lookup, matches, recordings
from vidence.gateway.catalog.alerting import Finding
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.events.standing import Standing, StandingEvents, standing_of
from vidence.gateway.log_consumer import Subscriber
from vidence.gateway.search import ranker_route
from vidence.internal.v1.ranker_pb2 import Plan
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED, CHANGE_KIND_SEARCHABLE

_MISSED_SECONDS = 10
_MOMENT_FIELDS = ("start_seconds", "end_seconds", "peak_seconds", "score", "track", "text")


class Matcher:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._standing = StandingEvents(library)
        self._subscriber = Subscriber(library, matches.SCORED, matches.unscored, self._handle, self._announce)
        self._has_news = False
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
        if not (arrived := self._to_score(rows)):
            return matches.expire
        edits.check_model(self._library.head().model, self._library.model().model)
        standing = self._standing.current()
        found = list(self._score(arrived, [event for event in standing if event.model]))

        def store(connection: Connection) -> None:
            self._has_news = alerting.log(connection, found)
            event_models.fall_behind(
                connection, [it.key for it in standing if it.problem], rows[0].cursor - 1
            )

        return store

    def _announce(self) -> None:
        if self._has_news:
            self._has_news = False
            self._library.runtime.bus.announce(Topic.CHANGED)  # which wakes followers and webhooks too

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
            found, end = list(self._score(self._to_score(rows), [standing])), rows[-1].cursor
            with self._library.catalog.writing() as connection:
                if changes.library_row(connection).library_id == self._library.head().library_id:
                    alerting.log(connection, found)
                    is_level = end >= changes.reader_cursor(connection, matches.SCORED)
                    event_models.catch_up(connection, event, None if is_level else end)
        return True

    def _to_score(self, rows: Sequence[AnyRow]) -> list[AnyRow]:
        with self._library.catalog.reading() as connection:
            grown = recordings.among(
                connection, {it.video_key for it in rows if it.kind == CHANGE_KIND_REINDEXED}
            )
        searched = searched_tracks()
        return [
            it
            for it in rows
            if it.kind == CHANGE_KIND_SEARCHABLE or it.video_key in grown or it.track in searched
        ]

    def _score(self, rows: Sequence[AnyRow], standing: Sequence[Standing]) -> Iterator[Finding]:
        head, latest = self._library.head(), {row.video_key: row for row in rows}
        first_looks = {row.video_key for row in rows if row.kind == CHANGE_KIND_SEARCHABLE}
        names = self._library.model().concepts
        with self._library.catalog.reading() as connection:
            videos, arrivals = (
                lookup.read_videos(connection, latest),
                changes.arrivals(connection, list(latest)),
            )
            of_cameras = recordings.among(connection, latest)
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
        for found in ranker_route.assess(self._library, plan, records, POSSIBLE, every_moment_of=of_cameras):
            event, key = standing[found.event], found.candidate.video_key
            video = videos[key]
            is_new = key in of_cameras or arrivals[key, video.generation] > event.since_cursor
            if is_new and event.confined_to.items() <= dict(video.tags).items():
                for it in found.candidate.evidence:
                    if it.track == PICTURE and not (key in first_looks or key in of_cameras):
                        continue  # it had its turn when the video arrived
                    moment = {name: getattr(it, name) for name in _MOMENT_FIELDS}
                    moment["concepts"] = [names[number] for number in it.concepts]
                    own = video.generation, video.content_hash, it.probability, moment, key in first_looks
                    yield Finding(event.key, key, *own)
