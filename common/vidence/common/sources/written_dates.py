"""Dates as devices and programs write them, in tags and in XMP. A `date` is a day with no known time."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

_DAY_AND_TIME = re.compile(r"(?:UTC )?(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)(?:[ T]+(\d\d.*))?")
_FIRST_FILM_YEAR = 1888
# A clock that was never set gives the start of one of these years, in one zone or another.
_EPOCHS = [datetime(year, 1, 1, tzinfo=UTC) for year in (1900, 1904, 1970)]

XMP_FILMED = ("DateTimeOriginal", "shotDate", "DateCreated")
XMP_CREATED = ("CreateDate",)


def is_plausible(when: date) -> bool:
    if not _FIRST_FILM_YEAR <= when.year <= datetime.now(UTC).year + 1:
        return False
    noon = datetime(when.year, when.month, when.day, 12, tzinfo=UTC)
    return all(abs(noon - epoch) > timedelta(days=1) for epoch in _EPOCHS)


def parse(text: str) -> date | None:
    """A year alone gives None, as does a date that no recording can have."""
    text = text.strip("\0 \r\n\t")
    with suppress(ValueError):
        if parts := _DAY_AND_TIME.fullmatch(text):
            day, clock = "-".join(parts.groups()[:3]), (parts[4] or "").replace(" UTC", "Z").replace(" ", "")
            clock += "Z" * text.startswith("UTC")
            when = datetime.fromisoformat(f"{day}T{clock}") if clock else date.fromisoformat(day)
        else:
            when = datetime.strptime(text, "%a %b %d %H:%M:%S %Y")  # noqa: DTZ007
        return when if is_plausible(when) else None
    return None


def in_xmp(xmp: str, properties: tuple[str, ...]) -> date | None:
    """Return the first of these properties that is a date, as an element or as an attribute."""
    values = (it for name in properties for it in re.findall(rf""":{name}(?:>|\s*=\s*["'])([^<"']+)""", xmp))
    return next(filter(None, map(parse, values)), None)
