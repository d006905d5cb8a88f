"""Dates in the files that cameras and exports leave beside a video."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import IO

from vidence.common.sources import written_dates

_EXTENSIONS = (b".json", b".xmp", b".xml", b".thm")
_MAX_BYTES = 2**20
# Google Takeout cuts a sidecar's name to this length, without its extension.
_TAKEOUT_CHARACTERS = 46


def may_be_one(name: bytes) -> bool:
    return name.lower().endswith(_EXTENSIONS)


def possible_paths(video: bytes) -> Iterator[bytes]:
    """Return where a video's sidecar may be, the most telling first."""
    folder, name = os.path.split(video)
    stem, extension = os.path.splitext(name)
    names = [start + ending for ending in (b".xmp", b".json") for start in (name, stem)]
    # Takeout moves the number of a namesake to the end, and gives an edited video no sidecar of its own.
    original, number = re.fullmatch(rb"(?s)(.*?)(?:-edited)?(\(\d+\))?", stem).groups(b"")  # type: ignore[union-attr]
    for middle in (b".supplemental-metadata", b""):
        whole = os.fsdecode(original + extension + middle)
        names += [os.fsencode(it) + number + b".json" for it in (whole, whole[:_TAKEOUT_CHARACTERS])]
    names += [stem + b".info.json", stem + b"M01.xml", stem + b".xml", stem + b".thm"]
    for it in dict.fromkeys(names):
        start, ending = os.path.splitext(it)
        yield from (os.path.join(folder, start + case) for case in (ending, ending.upper()))


def open_local(path: bytes) -> IO[bytes]:
    if not os.path.isfile(path):  # a pipe would never answer
        raise FileNotFoundError
    return open(path, "rb")


def first_date(paths: Iterable[bytes], opened: Callable[[bytes], IO[bytes]] = open_local) -> date | None:
    """A sidecar that is absent or cannot be understood says nothing."""
    for path in paths:
        with suppress(OSError, ValueError, OverflowError, RecursionError), opened(path) as file:
            data = file.read(_MAX_BYTES)
            if found := _in_json(json.loads(data)) if path.lower().endswith(b".json") else _in_text(data):
                return found
    return None


def _in_json(fields: object) -> date | None:
    """Google Takeout's, or what ExifTool and yt-dlp write."""
    match fields:
        case [first]:
            return _in_json(first)
        case {"photoTakenTime": {"timestamp": str() | int() | float() as seconds}}:
            when = datetime.fromtimestamp(float(seconds), UTC)
            return when if written_dates.is_plausible(when) else None
        case {"DateTimeOriginal": str(text)} | {"CreateDate": str(text)} | {"upload_date": str(text)}:
            return written_dates.parse(text)
    return None


def _in_text(data: bytes) -> date | None:
    """XMP, Sony's XML, or the Exif of a thumbnail."""
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "latin-1")
    plain = re.search(r'(?<=<CreationDate value=")[^"]+|\d{4}:\d\d:\d\d \d\d:\d\d:\d\d(?=\0)', text)
    in_xmp = written_dates.in_xmp(text, written_dates.XMP_FILMED + written_dates.XMP_CREATED)
    return in_xmp or (written_dates.parse(plain[0]) if plain else None)
