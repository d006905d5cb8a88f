"""Reads the change log, and scores each video that has become searchable against all standing events.

The matches and the reader's new place commit together, so no crash loses a match or logs one twice. It runs
behind ingest, which never waits for it.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from vidence.common.query.likely import POSSIBLE
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import changes, edits, lookup, matches
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.events.standing import StandingEvents
from vidence.gateway.log_consumer import Subscriber
from vidence.gateway.search import ranker_route
from vidence.internal.v1.ranker_pb2 import Plan
from vidence.v1.library_pb2 import CHANGE_KIND_SEARCHABLE


class Matcher:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._standing = StandingEvents(library)
        self.subscriber = Subscriber(library, matches.SCORED, matches.unscored, self._handle)

    def _handle(self, rows: Sequence[AnyRow]) -> Callable[[Connection], None]:
        found = list(self._score([row for row in rows if row.kind == CHANGE_KIND_SEARCHABLE]))
        return lambda connection: matches.append(connection, found)

    def _score(self, rows: Sequence[AnyRow]) -> Iterator[dict[str, Any]]:
        if not rows:
            return
        head, latest = self._library.head(), {row.video_key: row for row in rows}
        edits.check_model(head.model, self._library.model().model)
        standing, names = self._standing.current(), self._library.model().concepts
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
