"""Dates as people type them, and on the wire."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from google.protobuf.timestamp_pb2 import Timestamp

from vidence.common.errors import InvalidInput
from vidence.v1.video_pb2 import Moment, RecordingDate, Video

_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_LENGTH = re.compile(r"(\d+(?:\.\d+)?) ?(min|[smhdw]) ?")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_TYPED = re.compile(r"(today|yesterday|\d{4}-\d\d-\d\d)?[ t]*(\d\d?:\d\d\S*)?")


def timestamp(when: date | None, zone: tzinfo | None = None) -> Timestamp | None:
    """A day means its start. A time with no zone is in `zone`, which by default is the local one."""
    if when is None:
        return None
    when = when if isinstance(when, datetime) else datetime.combine(when, time())
    stamp = Timestamp()
    try:
        stamp.FromDatetime(when.replace(tzinfo=when.tzinfo or zone).astimezone(UTC))
    except (OverflowError, ValueError):
        raise InvalidInput(f"The date {when} is out of range.") from None
    return stamp


def unix_seconds(stamp: Timestamp) -> float:
    return stamp.ToMicroseconds() / 1e6


def from_unix_seconds(seconds: float) -> Timestamp:
    stamp = Timestamp()
    stamp.FromMicroseconds(round(seconds * 1e6))
    return stamp


def recording_date(when: date | None) -> RecordingDate | None:
    return RecordingDate(time=timestamp(when), day_only=not isinstance(when, datetime)) if when else None


def clock_time(video: Video, seconds: float) -> Timestamp | None:
    """Return when this time in a video was recorded, to the millisecond."""
    if not video.HasField("recorded_at"):
        return None
    return from_unix_seconds(unix_seconds(video.recorded_at) + round(seconds, 3))


def on_clock(moment: Moment, video: Video) -> Moment:
    """Give a moment its clock time, and return it."""
    moment.MergeFrom(Moment(clock_time=clock_time(video, moment.start_seconds)))
    return moment


def parse_seconds(text: str) -> float | None:
    """Read a length of time such as "7d" or "1h30m"."""
    if not text or _LENGTH.sub("", text):
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _LENGTH.findall(text))


def parse_date(text: str, zone: tzinfo | None = None) -> date:
    """Read a day, or a `datetime` if the text gives a time. `zone` says which day today is."""
    typed, now = text.strip().lower(), datetime.now(UTC)
    with suppress(ValueError, OverflowError):
        if (seconds := parse_seconds(typed.removesuffix(" ago"))) is not None:
            # Whole minutes let the pages of a search, and its repeats, share their work.
            then = (now - timedelta(seconds=seconds)).replace(microsecond=0)
            return then.replace(second=0) if seconds >= _UNIT_SECONDS["h"] else then
        if re.fullmatch(r"\d{4}(-\d\d)?", typed):
            return date.fromisoformat(f"{typed}-01-01"[:10])
        if typed and (parts := _TYPED.fullmatch(typed)):
            named, clock = parts[1] or "today", parts[2]
            today = now.astimezone(zone).date()
            day = today - timedelta(_DAYS_AGO[named]) if named in _DAYS_AGO else date.fromisoformat(named)
            return (
                datetime.combine(day, time.fromisoformat(re.sub(r"^\d:", r"0\g<0>", clock.upper())))
                if clock
                else day
            )
        return date.fromisoformat(typed) if typed.isdigit() else datetime.fromisoformat(typed.upper())
    raise InvalidInput(
        f"'{text}' is not a date: write it as 2024-12-31, 2024-12-31T18:30, today, yesterday or 7d."
    )


def notes_on_undated(count: int) -> list[str]:
    subject = (
        "1 video was left out because it has"
        if count == 1
        else f"{count:,} videos were left out because they have"
    )
    return [f"{subject} no recording date."] if count else []
