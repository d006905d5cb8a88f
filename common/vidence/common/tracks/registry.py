"""The tracks that a video can have besides its picture."""

from collections.abc import Iterable

from vidence.common.errors import InvalidInput
from vidence.common.storage.arrays import Array
from vidence.common.tracks import descriptors, pyramid, screen_text, sound, speech
from vidence.common.tracks.records import PICTURE, Record
from vidence.common.tracks.track import Track

TRACKS: dict[str, Track] = {
    track.name: track
    for track in (pyramid.TRACK, descriptors.TRACK, speech.TRACK, screen_text.TRACK, sound.TRACK)
}


def chosen_tracks(names: Iterable[str]) -> list[str]:
    """Return the tracks to add to the picture, of those that a user has named. No name means all."""
    known, asked = [name for name, it in TRACKS.items() if it.automatic], [it.strip().lower() for it in names]
    for name in asked:
        if name not in {PICTURE, *known}:
            raise InvalidInput(f"'{name[:40]}' is no track: choose from {', '.join([PICTURE, *known])}.")
    return [name for name in known if name in asked or not asked]


def searched_tracks() -> set[str]:
    """Return the names of the tracks that answer a query's words."""
    return {name for name, track in TRACKS.items() if track.retriever}


def track_rows(index: str, record: Record) -> dict[str, Array]:
    """Return a video's rows in the columns of all tracks that an index holds."""
    rows: dict[str, Array] = {}
    for name, track in TRACKS.items():
        if index in track.rows:
            own = track.rows[index](record.tracks[name], record) if name in record.tracks else track.columns
            rows |= {column: own[column].astype(it.dtype, copy=False) for column, it in track.columns.items()}
    return rows


def track_versions(index: str) -> list[str]:
    return sorted(f"{name}.{track.version}" for name, track in TRACKS.items() if index in track.rows)
