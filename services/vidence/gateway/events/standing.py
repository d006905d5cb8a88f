"""The saved events' probes. The catalog keeps them, because making one runs the model."""

import functools
import hashlib
import json
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from vidence.common.errors import Damaged, InvalidInput, NotFound, NotReady, TimedOut, Unavailable
from vidence.common.runtime import rpc
from vidence.common.runtime.access import Access, Caller, caller
from vidence.gateway.catalog import events, schema
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import judgments, probes, videos
from vidence.gateway.context import Library
from vidence.gateway.matching import reading
from vidence.gateway.matching.probes import Probes
from vidence.gateway.search import footage

_RETRY_SECONDS = 60
# After a reindex an event's outside videos are decoded again, and no video is matched until they are.
_READING_SECONDS = 3600
# They fall when an example's video is deleted or replaced, which does not touch the event's own row.
_CURRENT_JUDGMENTS = (
    select(func.count())
    .select_from(judgments.outerjoin(videos))
    .where(judgments.c.video_key.is_(None) | (judgments.c.generation == videos.c.generation))
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standing:
    key: int
    since_cursor: int
    confined_to: Mapping[str, str]
    probe: Probes


class StandingEvents:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._version: object = None
        self._retry_at = float("inf")
        self._loaded: tuple[Sequence[Standing], Probes | None] = [], None

    def current(self) -> tuple[Sequence[Standing], Probes | None]:
        """The events that can be scored, and their probes in the same order."""
        makers, changed = _makers(self._library), schema.events.c.updated_at
        summary = select(
            func.count(), func.max(changed), func.sum(changed), _CURRENT_JUDGMENTS.scalar_subquery()
        )
        with self._library.catalog.reading() as connection:
            saved = tuple(connection.execute(summary.select_from(schema.events)).one())
            owners = connection.scalars(select(schema.events.c.owner).distinct()).all()
        lift_of = functools.cache(lambda owner: reading.lift_of(self._library, json.loads(owner)))
        version = saved, makers, {owner: lift_of(owner) for owner in owners}
        if version == self._version and time.monotonic() < self._retry_at:
            return self._loaded
        with self._library.catalog.reading() as connection:
            rows = _rows(connection)
        found = [
            Standing(row.key, row.since_cursor, json.loads(row.owner), probe)
            for row in rows
            if (probe := _probe(self._library, row, makers, lift_of(row.owner)))
        ]
        self._retry_at = time.monotonic() + _RETRY_SECONDS if len(found) < len(rows) else float("inf")
        self._version = version
        self._loaded = found, Probes.joined([it.probe for it in found]) if found else None
        return self._loaded


def prepare(library: Library, name: str) -> None:
    """Make the caller's event's probe now, so that ingest need not."""
    with library.catalog.reading() as connection:
        rows = _rows(connection, (schema.events.c.owner == events.owner()) & (schema.events.c.name == name))
    # The event is saved either way, and the matcher makes any probe that is missing.
    with suppress(Unavailable, TimedOut, NotReady), library.pinned():
        for row in rows:
            _probe(library, row, _makers(library), reading.lift_of(library, caller.get().confined_to))


def _rows(connection: Connection, *wanted: Condition) -> Sequence[AnyRow]:
    own = _CURRENT_JUDGMENTS.where(judgments.c.event_key == schema.events.c.key).scalar_subquery()
    columns = select(schema.events, own.label("judgments"), probes.c.stamp, probes.c.arrays)
    return connection.execute(columns.outerjoin_from(schema.events, probes).where(*wanted)).all()


def _makers(library: Library) -> str:
    makers = library.model().model, library.model().vocabulary, reading.calibration_of(library)
    return hashlib.sha256(repr(makers).encode()).hexdigest()[:16]


def _probe(library: Library, event: AnyRow, makers: str, lift: float) -> Probes | None:
    """Judgments are weighed against the lift. Words alone take it afterwards, so they are embedded once."""
    built_in = lift if event.judgments and event.text else 0.0
    probe = _kept(library, event, makers, built_in)
    return probe.lifted(lift) if probe and not event.judgments else probe


def _kept(library: Library, event: AnyRow, makers: str, lift: float) -> Probes | None:
    """One event that cannot be read must not hold up the others. It keeps its last probe, if it has one."""
    stamp = f"{makers} {event.updated_at!r} {event.judgments} {lift}"
    if event.stamp == stamp:
        return Probes.from_bytes(event.arrays)
    try:
        probe = _made(library, event, lift)
    except (InvalidInput, NotFound, NotReady, Damaged) as error:
        log.warning("The event '%s' cannot be matched as it now stands. %s", event.name, error)
        usable = event.stamp and event.stamp.startswith(makers) and (event.text or event.judgments)
        return Probes.from_bytes(event.arrays) if usable else None
    with library.catalog.writing() as connection:
        changed = select(schema.events.c.updated_at).where(schema.events.c.key == event.key)
        if connection.scalar(changed) == event.updated_at:  # otherwise it may hold a video that has just gone
            connection.execute(probes.delete().where(probes.c.event_key == event.key))
            connection.execute(
                probes.insert(), {"event_key": event.key, "stamp": stamp, "arrays": probe.to_bytes()}
            )
    return probe


def _made(library: Library, event: AnyRow, lift: float) -> Probes:
    earlier = caller.set(Caller(Access.READ, json.loads(event.owner)))
    try:
        with library.catalog.reading() as connection:
            judged = events.read_judgments(connection, event.key)
    finally:
        caller.reset(earlier)
    with rpc.allowing(_READING_SECONDS):
        read = list(zip(judged, footage.read_all(library, judged), strict=True))
    like, unlike = (
        [it.record for judgment, it in read if judgment.relevant is side] for side in (True, False)
    )
    return reading.probe_of(library, event.text, like, unlike, lift)
