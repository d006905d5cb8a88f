"""Compares two videos: by their dates, by their microshots, and in a doubtful case by their pictures."""

import hashlib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from vidence.common.errors import VidenceError
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import lookup
from vidence.gateway.context import Library
from vidence.gateway.library.renditions import Original, Renditions
from vidence.gateway.search.copies import soundtracks
from vidence.gateway.search.copies.alignment import Footage, Overlap, align
from vidence.internal.v1.media_pb2 import Source
from vidence.internal.v1.rendition_pb2 import Rendition
from vidence.v1.search_pb2 import Copy
from vidence.v1.video_pb2 import DATE_SOURCE_CAMERA, DATE_SOURCE_NAME, Video

_KEYS_AT_ONCE = 500
_PICTURE_PIXELS = 160
# Where in the overlap pictures are compared, until a pair is one view.
_LOOKS = (0.5, 0.2, 0.8)
_ONE_VIEW = 0.68
# A strict look wants this of every pair, since two takes of one studio camera are one view too.
_SAME_PICTURE = 0.75


@dataclass(frozen=True)
class Compared:
    footage: Footage
    content_hash: str
    key: int = 0
    outside_file: Source | None = None
    # When it was filmed and what says so, if that is a clock which a copy would keep.
    filmed: tuple[float, int] | None = None
    # Of a video of one still picture, the blob keys of all its tracks.
    still_layers: Mapping[str, str] | None = None

    def is_of_another_time(self, other: "Compared") -> bool:
        """A fixed camera's recordings look alike, and only their clocks tell them apart."""
        if not (self.filmed and other.filmed and self.filmed[1] == other.filmed[1]):
            return False
        later = other.filmed[0] - self.filmed[0]
        return later != 0 and not 1 - other.footage.seconds < later < self.footage.seconds - 1


class Comparer:
    def __init__(self, library: Library, most_looks: float = math.inf, *, strict: bool = False) -> None:
        """After looking at so many doubtful pairs, it takes the rest for no copies."""
        self._looks_left, self._strict = most_looks, strict
        self._library, self._renditions = library, Renditions(library)
        self._unreadable: set[str] = set()

    def read(self, keys: Collection[int]) -> dict[int, Compared]:
        """A video that has gone, or whose record is damaged, is left out."""
        found, listed = {}, list(keys)
        for start in range(0, len(listed), _KEYS_AT_ONCE):
            with self._library.catalog.reading() as connection:
                rows = lookup.indexed_rows(connection, listed[start : start + _KEYS_AT_ONCE])
            records = self._library.runtime.records.load_all([lookup.picture_layers(it) for it in rows])
            for row, record in zip(rows, records, strict=True):
                if isinstance(record, Record):
                    is_timed = row.date_source in {DATE_SOURCE_CAMERA, DATE_SOURCE_NAME} and not row.day_only
                    filmed = (row.recorded_at, row.date_source) if is_timed else None
                    is_still = len(record.microshots.key_seconds) <= soundtracks.STILL_MICROSHOTS
                    found[row.key] = Compared(
                        Footage.of(record.microshots),
                        row.content_hash,
                        row.key,
                        filmed=filmed,
                        still_layers=row.record if is_still else None,
                    )
        return found

    def overlap(self, first: Compared, second: Compared) -> Overlap | None:
        if first.content_hash == second.content_hash:
            return Overlap.whole(first.footage.seconds)
        if first.is_of_another_time(second) or not (found := align(first.footage, second.footage)):
            return None
        if self._sound_different(first, second):
            return None
        if found.is_sure and found.is_likely:
            return found.overlap
        if self._looks_left <= 0:
            return None
        self._looks_left -= 1
        is_same = self._look(first, second, found.overlap, self._strict and not found.is_likely)
        return found.overlap if (found.is_likely if is_same is None else is_same) else None

    def _sound_different(self, first: Compared, second: Compared) -> bool:
        if not (first.still_layers and second.still_layers):
            return False
        ours, theirs = self._library.runtime.records.load_all([first.still_layers, second.still_layers])
        return isinstance(ours, Record) and isinstance(theirs, Record) and soundtracks.differ(ours, theirs)

    def _look(self, first: Compared, second: Compared, overlap: Overlap, strict: bool) -> bool | None:
        """Say whether the pictures are the same, or None if a file cannot be read."""
        from vidence.gateway.search.copies.pixels import likeness  # slow to import

        cache, asked = (
            self._library.runtime.cache,
            repr((first.content_hash, second.content_hash, overlap, strict)),
        )
        key = f"copies/{hashlib.sha256(asked.encode()).hexdigest()}"
        if (verdict := cache.get(key)) is not None:
            return verdict == b"same"
        for number, share in enumerate(_LOOKS):
            at = overlap.start_seconds + share * (overlap.end_seconds - overlap.start_seconds)
            if not (
                (ours := self._picture(first, at))
                and (theirs := self._picture(second, at + overlap.shift_seconds))
            ):
                return None
            # Either may be the one whose middle lies wholly in the other.
            alike = likeness(theirs, ours) if number % 2 else likeness(ours, theirs)
            if (is_same := alike >= (_SAME_PICTURE if strict else _ONE_VIEW)) != strict:
                break
        cache.put(key, b"same" if is_same else b"other")
        return is_same

    def _picture(self, video: Compared, seconds: float) -> bytes | None:
        if video.content_hash in self._unreadable:
            return None
        wanted = Rendition(
            kind=Rendition.KIND_PICTURE, start_seconds=round(seconds, 2), max_pixels=_PICTURE_PIXELS
        )
        try:
            if video.outside_file:
                original = Original(video.outside_file, video.content_hash, 0, video.footage.seconds)
                return b"".join(self._renditions.pieces(original, wanted))
            with self._library.catalog.reading() as connection:
                original = Original.of(connection, video.key)
            return self._renditions.cached(original, wanted)
        except VidenceError:
            self._unreadable.add(video.content_hash)
            return None


def copy_of(video: Video, overlap: Overlap) -> Copy:
    """The video is the overlap's second."""
    own = overlap.reversed()
    return Copy(
        video=video,
        start_seconds=round(own.start_seconds, 2),
        end_seconds=round(own.end_seconds, 2),
        reference_start_seconds=round(overlap.start_seconds, 2),
        reference_end_seconds=round(overlap.end_seconds, 2),
    )
