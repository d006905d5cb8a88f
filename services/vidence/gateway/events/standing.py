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
_CHECKING_SECONDS = 10
# After a reindex an event's outside videos are decoded again, and no video is matched until they are.
_READING_SECONDS = 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standing:
    key: int
    since_cursor: int
    confined_to: Mapping[str, str]
    model: bytes  # empty if it has none that can be used
    problem: str  # why the model is not that of the event as it now stands


class StandingEvents:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._version: object = None
        self._retry_at = math.inf
        self._loaded: Sequence[Standing] = []

    def current(self) -> Sequence[Standing]:
        with self._library.catalog.reading() as connection:
            version = event_models.version(connection), self._library.head().vocabulary
            if version == self._version and time.monotonic() < self._retry_at:
                return self._loaded
            rows = event_models.with_events(connection)
        self._loaded = [standing_of(self._library, row) for row in rows]
        self._retry_at = (
            time.monotonic() + _RETRY_SECONDS if any(it.problem for it in self._loaded) else math.inf
        )
        self._version = version
        return self._loaded


def prepare(library: Library, name: str) -> None:
    """Make the model of the caller's event now, so that ingest need not."""
    # The event is saved either way, and the matcher makes any model that is missing.
    with suppress(Unavailable, TimedOut, NotReady, NotFound), library.pinned():
        with library.catalog.reading() as connection:
            rows = event_models.with_events(connection, events.key_of(connection, name))
        for row in rows:
            standing_of(library, row)


def check(library: Library, only_name: str | None = None) -> None:
    """Bring the problems of the caller's events up to date, since nothing may have tried them lately."""
    deadline = time.monotonic() + _CHECKING_SECONDS
    with suppress(Unavailable, TimedOut), library.pinned():
        with library.catalog.reading() as connection:
            only_key = None if only_name is None else events.key_of(connection, only_name)
            rows = event_models.with_events(connection, only_key) if library.head().model else ()
        for row in rows:
            is_stale = row.stamp != _stamp(library.head().vocabulary, row)
            is_in_doubt = row.problem or (is_stale and (row.judgments or not row.text))
            if is_in_doubt and row.owner == events.owner() and time.monotonic() < deadline:
                standing_of(library, row, deadline - time.monotonic())


def standing_of(library: Library, event: AnyRow, seconds: float = _READING_SECONDS) -> Standing:
    """One event that cannot be read must not hold up the others. It keeps its last model, if it has one."""
    vocabulary, problem, model = library.model().vocabulary, "", bytes(event.arrays or b"")
    if event.stamp != (stamp := _stamp(vocabulary, event)):
        try:
            model = _made(library, event, seconds)
        except (InvalidInput, NotFound, NotReady, Damaged) as error:
            problem = str(error)
            if not ((event.stamp or "").startswith(_makers(vocabulary)) and (event.text or event.judgments)):
                model = b""
        else:
            with library.catalog.writing() as connection:
                event_models.keep(connection, event, stamp, model)
    if problem != event.problem:
        if problem:
            log.warning("The event '%s' cannot run. %s", event.name, problem)
        with library.catalog.writing() as connection:
            event_models.note_problem(connection, event, problem)
    return Standing(event.key, event.since_cursor, json.loads(event.owner), model, problem)


def _makers(vocabulary: str) -> str:
    return f"{_MODEL_VERSION} {vocabulary} "


def _stamp(vocabulary: str, event: AnyRow) -> str:
    return f"{_makers(vocabulary)}{event.updated_at!r} {event.judgments}"


def _made(library: Library, event: AnyRow, seconds: float) -> bytes:
    earlier = caller.set(Caller(Access.READ, json.loads(event.owner)))
    try:
        with library.catalog.reading() as connection:
            wish = Wish(event.text, event.without, events.read_judgments(connection, event.key))
        if not (wish.text or wish.without or any(it.relevant for it in wish.judgments)):
            raise InvalidInput("It has no words, and its positive examples have been removed or replaced.")
        wish.check_fit()
    finally:
        caller.reset(earlier)
    with rpc.allowing(seconds):
        return ranker_route.for_scorer(library, [wish.read(library, keep=True)]).plan.events[0]
