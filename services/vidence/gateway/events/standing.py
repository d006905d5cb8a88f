"""The saved events, as the ranker takes them to score new videos."""

import json
import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from vidence.common.errors import Damaged, InvalidInput, NotFound, NotReady, TimedOut, Unavailable
from vidence.common.runtime import rpc
from vidence.common.runtime.access import Access, Caller, caller
from vidence.gateway.catalog import event_models, events
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.gateway.search import ranker_route
from vidence.gateway.search.steps import Wish

# Raise this when the ranker's `EventModel` or its calibration changes, so that kept models are made again.
_MODEL_VERSION = 1
_RETRY_SECONDS = 60
# After a reindex an event's outside videos are decoded again, and no video is matched until they are.
_READING_SECONDS = 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standing:
    key: int
    since_cursor: int
    confined_to: Mapping[str, str]
    model: bytes


class StandingEvents:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._version: object = None
        self._retry_at = math.inf
        self._loaded: Sequence[Standing] = []

    def current(self) -> Sequence[Standing]:
        """The events that can be scored."""
        with self._library.catalog.reading() as connection:
            version = event_models.version(connection), self._library.head().vocabulary
            if version == self._version and time.monotonic() < self._retry_at:
                return self._loaded
            rows = event_models.with_events(connection)
        self._loaded = [
            Standing(row.key, row.since_cursor, json.loads(row.owner), model)
            for row in rows
            if (model := _model_of(self._library, row))
        ]
        self._retry_at = time.monotonic() + _RETRY_SECONDS if len(self._loaded) < len(rows) else math.inf
        self._version = version
        return self._loaded


def prepare(library: Library, name: str) -> None:
    """Make the model of the caller's event now, so that ingest need not."""
    # The event is saved either way, and the matcher makes any model that is missing.
    with suppress(Unavailable, TimedOut, NotReady, NotFound), library.pinned():
        with library.catalog.reading() as connection:
            rows = event_models.with_events(connection, events.key_of(connection, name))
        for row in rows:
            _model_of(library, row)


def _model_of(library: Library, event: AnyRow) -> bytes | None:
    """One event that cannot be read must not hold up the others. It keeps its last model, if it has one."""
    makers = f"{_MODEL_VERSION} {library.model().vocabulary} "
    stamp = f"{makers}{event.updated_at!r} {event.judgments}"
    if event.stamp == stamp:
        return bytes(event.arrays)
    try:
        model = _made(library, event)
    except (InvalidInput, NotFound, NotReady, Damaged) as error:
        log.warning("The event '%s' cannot be matched as it now stands. %s", event.name, error)
        usable = event.stamp and event.stamp.startswith(makers) and (event.text or event.judgments)
        return bytes(event.arrays) if usable else None
    with library.catalog.writing() as connection:
        event_models.keep(connection, event, stamp, model)
    return model


def _made(library: Library, event: AnyRow) -> bytes:
    earlier = caller.set(Caller(Access.READ, json.loads(event.owner)))
    try:
        with library.catalog.reading() as connection:
            wish = Wish(event.text, event.without, events.read_judgments(connection, event.key))
        wish.check_fit()
    finally:
        caller.reset(earlier)
    with rpc.allowing(_READING_SECONDS):
        return ranker_route.for_scorer(library, [wish.read(library)]).plan.events[0]
