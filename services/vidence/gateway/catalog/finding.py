"""Finds videos by what a person types of their names or tags.

SQLite folds only ASCII letters, and PostgreSQL folds by its locale, so the texts are compared here.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.schema import tags, videos
from vidence.v1.library_pb2 import ListVideosRequest

_VIDEOS_PER_QUERY = 5_000
# These marks only decorate Latin, Greek and Cyrillic letters. In other scripts a mark makes another word.
_ACCENTS = re.compile("[\u0300-\u036f]")
_NEXT_TAG = re.compile(r",(?=[^,]*=)")


def folded(text: str) -> str:
    """Return the text without its case and accents, however it was composed."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", bare)


def listing(connection: Connection, request: ListVideosRequest, after_key: int, limit: int) -> list[int]:
    """Return what `lookup.listing` does, but only the videos that meet `request.matching`."""
    if not request.matching.strip():
        return lookup.listing(connection, request, after_key, limit)
    found: list[int] = []
    while len(found) < limit and (keys := lookup.listing(connection, request, after_key, _VIDEOS_PER_QUERY)):
        found += _matching(connection, keys, request.matching)
        after_key = keys[-1]
    return found[:limit]


def _matching(connection: Connection, keys: Sequence[int], typed: str) -> list[int]:
    """Return those of these videos, in order, that have the text in their name or in a tag's value.

    A text such as "trip=Rome, year=2019" also finds the videos that have each of those tags whole.
    """
    wanted, fold = folded(typed.strip()), functools.cache(folded)
    pairs = {tuple(map(str.strip, pair.split("=", 1))) for pair in _NEXT_TAG.split(wanted)}
    names = connection.execute(select(videos.c.key, videos.c.name).where(videos.c.key.in_(keys)))
    found = {key for key, name in names if wanted in folded(name)}
    met: dict[int, set[tuple[str, str]]] = defaultdict(set)
    for key, name, value in connection.execute(select(tags).where(tags.c.video_key.in_(keys))):
        if wanted in fold(value):
            found.add(key)
        elif (pair := (fold(name), fold(value))) in pairs:
            met[key].add(pair)
    return [key for key in keys if key in found or met.get(key) == pairs]
