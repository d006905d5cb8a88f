"""Reads the change log, and scores each video that has become searchable against all standing events.

The matches and the reader's new place commit together, so no crash loses a match or logs one twice. It runs
behind ingest, which never waits for it.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from vidence.common.query.likely import POSSIBLE
from vidence.gateway.catalog import changes, edits, lookup, matches
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.events.standing import Standing, StandingEvents
from vidence.gateway.log_consumer import Subscriber
from vidence.gateway.matching import reading, spans
from vidence.gateway.matching.probes import Probes, probability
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
        standing, probes = self._standing.current()
        with self._library.catalog.reading() as connection:
            videos, arrivals = (
                lookup.read_videos(connection, latest),
                changes.arrivals(connection, list(latest)),
            )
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
