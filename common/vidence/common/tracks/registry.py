"""The tracks that a video can have besides its picture."""

from vidence.common.storage.arrays import Array
from vidence.common.tracks import descriptors, pyramid
from vidence.common.tracks.records import Record
from vidence.common.tracks.track import Track

TRACKS: dict[str, Track] = {track.name: track for track in (pyramid.TRACK, descriptors.TRACK)}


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
