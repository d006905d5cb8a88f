"""Finds the date in a file's name, where there can be no doubt about it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time

from vidence.common.sources.written_dates import is_plausible

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH = "(?P<month>" + "|".join(f"{it[:3]}(?:{it[3:]})?" for it in _MONTHS) + ")"
# Eight digits are a date only in the years in which devices have named their files so.
_FIRST_COMPACT_YEAR = 1995
# Letters may touch a date only as the prefix of a phone or a recorder. Otherwise it is part of an id.
_START = r"(?:^|[\W_])(?:vid|video|img|mov|rec|record|cam|dji|clip)??"
_TIME = (
    r"(?:(?:t|[-_. ]|[ _]at[ _]|, | - |__|--)?(?P<hour>\d\d|\d(?=[.:]))(?P<colon>[-_.:h]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=colon)|m)(?P<second>\d\d)(?:s|\d{3})?|(?<=[-.:h]\d\d))(?:\s?(?P<half>[ap])m)?(?P<utc>z)?)?"
)
_DAYS = [
    r"(?P<year>\d{4})(?P<mark>[-_. ]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)",
    r"(?P<day>\d\d?)(?P<mark>[-_.])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4})(?P<either_order>)",
    rf"(?P<day>\d\d?)(?P<mark>[-_. ]){_MONTH}(?P=mark)(?P<year>\d{{4}})",
    rf"{_MONTH}(?P<mark>[-_. ])(?P<day>\d\d?),?(?P=mark)(?P<year>\d{{4}})",
]
_PATTERNS = [re.compile(rf"{_START}{day}{_TIME}(?![^\W_])", re.ASCII) for day in _DAYS]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def date_in_name(name: str) -> date | None:
    """A `datetime` if the name gives the time too. With two dates, only a recorder's start and end count."""
    found = list(_dates(_UUID.sub("", " ".join(name.lower().split()))))
    if not found:
        return None
    first, *others = found
    return first if all(_continues(first, other) for other in others) else None


def _continues(first: date, other: date) -> bool:
    days = other.toordinal() - first.toordinal()
    return not days or (isinstance(first, datetime) and isinstance(other, datetime) and days == 1)


def _dates(name: str) -> Iterator[date]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(name):
            with suppress(ValueError):
                if is_plausible(day := _day(match.groupdict())):
                    # Pixel phones name their files in UTC.
                    yield _with_time(day, match, in_utc=name.startswith("pxl_"))


def _day(parts: dict[str, str]) -> date:
    year, day, named = int(parts["year"]), int(parts["day"]), parts["month"]
    month = int(named) if named.isdigit() else [it[:3] for it in _MONTHS].index(named[:3]) + 1
    if "either_order" in parts:
        month, day = sorted((month, day))
        if month != day <= len(_MONTHS):
            raise ValueError("The day and the month cannot be told apart.")
    if not parts["mark"] and year < _FIRST_COMPACT_YEAR:
        raise ValueError("It is more likely a serial number.")
    return date(year, month, day)


def _with_time(day: date, match: re.Match[str], *, in_utc: bool) -> date:
    if not match["hour"]:
        return day
    hour = int(match["hour"]) % 12 + 12 * (match["half"] == "p") if match["half"] else int(match["hour"])
    try:
        clock = time(hour, int(match["minute"]), int(match["second"] or 0))
    except ValueError:
        if match.string[match.start("hour") - 1].isdigit():
            raise  # the whole is one long number
        return day
    return datetime.combine(day, clock, UTC if in_utc or match["utc"] else None)
