"""One video under a second look. Its tiles are fixed, so that what one look keeps serves any other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from vidence.common.tracks.records import Record
from vidence.gateway.search.excerpts import spliced
from vidence.v1.video_pb2 import QUALITY_DEFAULT, QUALITY_THOROUGH

# Default quality finds the scenes that fast quality missed. Thorough quality finds where they start and end.
SURVEY, DETAIL = QUALITY_DEFAULT, QUALITY_THOROUGH
_TILE_SECONDS: dict[int, int] = {SURVEY: 60, DETAIL: 6}


@dataclass(frozen=True)
class Tile:
    quality: int
    start_seconds: float
    end_seconds: float


@dataclass
class Tiling:
    record: Record
    quality: int  # that the video was indexed at
    duration_seconds: float
    taken: set[Tile] = field(default_factory=set)
    _parts: dict[Tile, Record] = field(default_factory=dict)

    def untaken(self, quality: int, start_seconds: float, end_seconds: float) -> Iterator[Tile]:
        """Those that touch a span. The last tile takes in a short remainder."""
        if quality <= self.quality:
            return
        length = _TILE_SECONDS[quality]
        last = max(0, round(self.duration_seconds / length) - 1)
        first, final = (min(max(0, int(at // length)), last) for at in (start_seconds, end_seconds))
        for number in range(first, final + 1):
            end = self.duration_seconds if number == last else (number + 1.0) * length
            if (tile := Tile(quality, float(number * length), end)) not in self.taken:
                yield tile

    def first_untaken(self, quality: int, runs: Iterable[int]) -> Tile | None:
        """The first untaken tile that touches one of these runs."""
        if quality <= self.quality:
            return None
        bounds = self.record.microshots.run_bounds_seconds
        tiles = (it for run in runs for it in self.untaken(quality, *bounds[run : run + 2]))
        return next(tiles, None)

    def add(self, tile: Tile, part: Record) -> None:
        self.record = spliced(self.record, part)
        self._parts[tile] = part
        for other, finer in self._parts.items():
            overlaps = other.start_seconds < tile.end_seconds and tile.start_seconds < other.end_seconds
            if overlaps and other.quality > tile.quality:
                self.record = spliced(self.record, finer)

    def looked_at_seconds(self) -> float:
        covered = reached = 0.0
        for start, end in sorted((it.start_seconds, it.end_seconds) for it in self._parts):
            covered, reached = covered + max(0, end - max(start, reached)), max(reached, end)
        return covered
