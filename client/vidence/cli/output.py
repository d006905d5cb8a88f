"""Printing, for people and for programs."""

import dataclasses
import json
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from vidence.client import FoundMoment, Hit, Moment, Video
from vidence.common.escapes import plain

SOME_FAILED = 3  # the exit status


def say(line: str = "") -> None:
    print(plain(line))


def warn(line: str) -> None:
    print(plain(line), file=sys.stderr)


def print_json(value: Any, **extra: object) -> None:
    print(json.dumps(vars(value) | extra, default=_jsonable))


def _jsonable(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else dataclasses.asdict(value)


def print_table(rows: Sequence[Sequence[str]], right_aligned: Sequence[int] = ()) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            cell.rjust(width) if column in right_aligned else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        say("  ".join(cells).rstrip())


def clock(seconds: float, *, tenths: bool = False) -> str:
    """As a player shows it: 1:05, or 2:01:05."""
    whole, tenth = divmod(round(seconds * 10) if tenths else round(seconds) * 10, 10)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{tenth}" if tenths else text


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(video: Video) -> str:
    return video.path or video.name


def label_of_hit(video: Video) -> str:
    return f"{label(video)} [missing]" if video.state == "missing" else label(video)


def percent(probability: float) -> str:
    """Rounded down, so that a guess never shows as 50%."""
    return f"{int(100 * probability)}%"


def verdict(hit: Hit) -> str:
    return f"{'likely' if hit.likely else 'guess'} {percent(hit.probability or 0)}"


def local_time(when: datetime, video: Video) -> str:
    return f"{when.astimezone():%Y-%m-%d}" if video.day_only else f"{when.astimezone():%Y-%m-%d %H:%M:%S}"


def span(start_seconds: float, end_seconds: float) -> str:
    return f"{clock(start_seconds, tenths=True)}–{clock(end_seconds, tenths=True)}"


def describe_moment(moment: Moment | FoundMoment, video: Video | None = None) -> str:
    """A found moment is its own video."""
    video = moment if isinstance(moment, FoundMoment) else video
    when = f"  [{local_time(moment.clock_time, video)}]" if moment.clock_time and video else ""
    shown = {"speech": f"said: “{moment.text}”", "text": f"written: “{moment.text}”", "sound": "heard"}
    evidence = shown.get(moment.track, ", ".join(moment.concepts))
    return f"{span(moment.start_seconds, moment.end_seconds)}{when}  {evidence}".rstrip()
