"""Decides which of the scorer's findings are new matches, and which of those are alerts."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, select, true

from vidence.common.query.likely import LIKELY
from vidence.common.tracks.records import PICTURE
from vidence.gateway.catalog import lookup, matches, recordings, schema
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, videos
from vidence.v1.events_pb2 import Alerting

# A moment goes on from one recording to the next if it touches the edges of both, and they are this near.
EDGE_SECONDS, JOIN_SECONDS = 2, 60
# A change to an event applies to what a camera has shown since about then.
_RECENT_SECONDS = 60
# With only so much of a moment seen, it stands out too little to be told from the calm before it. Its start
# is then put at most a little before its peak.
_YOUNG_SECONDS, _LEAD_SECONDS = 2, 1

_MATCHES = schema.matches


@dataclass(frozen=True)
class Finding:
    event_key: int
    video_key: int
    generation: int
    content_hash: str
    probability: float
    moment: Mapping[str, Any]  # the fields of a vidence.v1.Moment
    is_first_look: bool  # and not a look at a recording that has grown

    def match_id(self, *more: object) -> str:
        """Nothing in it changes with a reindex, a repair or a restore."""
        identity = (self.event_key, self.video_key, self.generation, self.content_hash, *more)
        return hashlib.sha256(" ".join(map(str, identity)).encode()).hexdigest()[:32]


def of_event(event: AnyRow) -> Alerting:
    """Return its settings, with the defaults filled in."""
    alerting = Alerting(threshold=LIKELY, quiet_seconds=0)
    alerting.MergeFromString(bytes(event.alerting or b""))
    return alerting


def log(connection: Connection, findings: Sequence[Finding]) -> bool:
    """Log those that are new, unless their event or video has gone meanwhile. Say whether any was."""
    keys = {it.video_key for it in findings}
    standing = connection.execute(select(events).where(events.c.key.in_({it.event_key for it in findings})))
    by_key = {event.key: event for event in standing}
    present = set(lookup.keys_where(connection, videos.c.key.in_(keys)))
    of_cameras, logged = recordings.among(connection, keys), _logged(connection, keys)
    is_any_new = False
    for found in findings:
        event, earlier = (
            by_key.get(found.event_key),
            logged.get((found.event_key, found.video_key, found.generation), []),
        )
        if event and found.video_key in present and _passes(connection, found, of_event(event)):
            if recording := of_cameras.get(found.video_key):
                is_any_new |= _log_moment(connection, found, event, recording, earlier)
            elif not earlier or _outdoes(found, earlier[0], of_event(event)):
                is_any_new = True
                connection.execute(
                    _MATCHES.delete().where(_MATCHES.c.cursor.in_([it.cursor for it in earlier]))
                )
                _log_video(connection, found, of_event(event))
    matches.expire(connection)
    return is_any_new


def _logged(connection: Connection, keys: set[int]) -> dict[tuple[int, int, int], list[AnyRow]]:
    logged: dict[tuple[int, int, int], list[AnyRow]] = {}
    for row in connection.execute(select(_MATCHES).where(_MATCHES.c.video_key.in_(keys))):
        logged.setdefault((row.event_key, row.video_key, row.generation), []).append(row)
    return logged


def _outdoes(found: Finding, earlier: AnyRow, alerting: Alerting) -> bool:
    """What is said, written or heard may make an alert of a match that its picture left in doubt."""
    is_open = earlier.probability < alerting.threshold and not earlier.answer
    return is_open and found.moment["track"] != PICTURE and found.probability >= alerting.threshold


def _passes(connection: Connection, found: Finding, alerting: Alerting) -> bool:
    if not alerting.filter.ByteSize():
        return True
    own = videos.c.key == found.video_key
    return bool(lookup.keys_where(connection, own & lookup.passing(alerting.filter, of_few=True)))


def _log_video(connection: Connection, found: Finding, alerting: Alerting) -> None:
    is_alert = found.probability >= alerting.threshold
    if is_alert and alerting.quiet_seconds and (last := _last_alert(connection, found, None)):
        is_alert = time.time() - last.matched_at >= alerting.quiet_seconds
    _add(connection, found, found.match_id(), is_alert)


def _log_moment(
    connection: Connection, found: Finding, event: AnyRow, recording: AnyRow, earlier: Sequence[AnyRow]
) -> bool:
    """A recording is scored again each time it grows, and so gives its earlier moments again."""
    alerting, start, end = of_event(event), found.moment["start_seconds"], found.moment["end_seconds"]
    same = [it for it in earlier if it.moment["start_seconds"] < end and start < it.moment["end_seconds"]]
    if last := max(same, key=lambda it: it.moment["end_seconds"], default=None):
        reached = last.moment["end_seconds"]
        if not (last.moment["peak_seconds"] < start and reached - _YOUNG_SECONDS < start and reached < end):
            _grow(connection, last, found)
            return False
        # Its first frames were taken for more of the moment before it.
        _revise(connection, last, last.probability, {**last.moment, "end_seconds": start})
    since = max(event.created_at, 0 if found.is_first_look else event.updated_at - _RECENT_SECONDS)
    if found.probability < alerting.threshold or recording.started_at + end < since:
        return False
    is_alert = not (start < EDGE_SECONDS and _was_under_way(connection, found, recording))
    if recording.holder is not None and end - found.moment["peak_seconds"] < _YOUNG_SECONDS:
        start = max(start, found.moment["peak_seconds"] - _LEAD_SECONDS)
        found = replace(found, moment={**found.moment, "start_seconds": start})
    if is_alert and alerting.quiet_seconds and (last := _last_alert(connection, found, recording.camera_key)):
        apart = recording.started_at + start - last.started_at - last.moment["start_seconds"]
        is_alert = abs(apart) >= alerting.quiet_seconds
    _add(connection, found, found.match_id(round(start, 2)), is_alert)
    return True


def _grow(connection: Connection, match: AnyRow, found: Finding) -> None:
    best = found if found.probability > match.probability else match
    start, end = match.moment["start_seconds"], max(match.moment["end_seconds"], found.moment["end_seconds"])
    if found.moment["start_seconds"] <= match.moment["peak_seconds"]:
        start = max(start, found.moment["start_seconds"])
    _revise(connection, match, best.probability, {**best.moment, "start_seconds": start, "end_seconds": end})


def _revise(connection: Connection, match: AnyRow, probability: float, moment: Mapping[str, Any]) -> None:
    if moment != match.moment:
        own = _MATCHES.update().where(_MATCHES.c.cursor == match.cursor)
        connection.execute(own.values(moment=moment, probability=probability))


def _was_under_way(connection: Connection, found: Finding, recording: AnyRow) -> bool:
    """Say whether the event had a match at the end of the camera's recording before this one."""
    before = recordings.preceding(connection, recording, JOIN_SECONDS)
    if before is None:
        return False
    own = (_MATCHES.c.video_key == before.key) & (_MATCHES.c.event_key == found.event_key)
    moments = connection.scalars(select(_MATCHES.c.moment).where(own)).all()
    return any(it["end_seconds"] > before.indexed_seconds - EDGE_SECONDS for it in moments)


def _last_alert(connection: Connection, found: Finding, camera_key: int | None) -> AnyRow | None:
    table = schema.recordings
    rows = select(_MATCHES, table.c.started_at).outerjoin(table, table.c.video_key == _MATCHES.c.video_key)
    own = (_MATCHES.c.event_key == found.event_key) & (_MATCHES.c.is_alert == true())
    rows = rows.where(own, table.c.camera_key == camera_key).order_by(_MATCHES.c.cursor.desc())
    return connection.execute(rows.limit(1)).first()


def _add(connection: Connection, found: Finding, match_id: str, is_alert: bool) -> None:
    own = {
        name: getattr(found, name)
        for name in ("event_key", "video_key", "generation", "probability", "moment")
    }
    matches.append(connection, {**own, "match_id": match_id, "is_alert": is_alert})
    if is_alert:
        connection.execute(videos.update().where(videos.c.key == found.video_key).values(has_alert=True))
