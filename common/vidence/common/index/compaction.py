"""Merges segments on disk, in the background, so that a large shard has only a few."""

import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from vidence.common.index.ivf import IvfIndex
from vidence.common.index.ivf_training import write_ivf_index
from vidence.common.index.segment import Segment, merged_file
from vidence.common.index.text_index import write_text_index
from vidence.common.storage.arrays import map_arrays
from vidence.common.storage.atomic import atomic_file
from vidence.common.storage.checksums import with_checksum
from vidence.common.tracks.registry import TRACKS

# Less than this is scanned in a few milliseconds.
MIN_BYTES = 64 * 2**20
MIN_ROWS_FOR_IVF = 2_000
# Deleted videos are overwritten where they lie. Their room is won back when they are this share of a segment.
_MAX_DELETED_SHARE = 0.2


def due(segments: Sequence[Segment]) -> list[Segment]:
    """Choose the segments to merge next. Each that remains is at least twice the size of the next."""
    chosen = [segment for segment in segments if not segment.compacted_at]
    compacted = sorted((it for it in segments if it.compacted_at), key=lambda segment: segment.nbytes)
    if sum(segment.nbytes for segment in chosen) < MIN_BYTES:
        return [segment for segment in compacted if segment.live.mean() < 1 - _MAX_DELETED_SHARE][:1]
    while compacted and compacted[0].nbytes < 2 * sum(segment.nbytes for segment in chosen):
        chosen.append(compacted.pop(0))
    return chosen


def compact(
    segments: Sequence[Segment],
    neighbour_columns: Sequence[str],
    folder: Path,
    between_steps: Callable[[], None] = lambda: None,
) -> Segment:
    """Write one segment of the live videos of several into `folder`. `between_steps` may raise to give up."""
    name = uuid.uuid4().hex
    with atomic_file(folder / f"{name}.segment") as file:
        for piece in with_checksum(merged_file(segments)):
            between_steps()
            file.write(piece)
    arrays, ivf_indexes = map_arrays(folder / f"{name}.segment"), {}
    for column in neighbour_columns:
        if len(arrays[column]) >= MIN_ROWS_FOR_IVF:
            write_ivf_index(folder / f"{name}.{column}.cells", arrays[column], between_steps)
            ivf_indexes[column] = IvfIndex(folder / f"{name}.{column}.cells")
    merged = Segment(arrays, np.ones(len(arrays["keys"]), bool), name, time.time(), ivf_indexes)
    for column in (track.letters_column for track in TRACKS.values()):
        if len(arrays.get(column, ())):
            words = folder / f"{name}.{column}.words"
            write_text_index(words, merged[column], merged.offsets(column), between_steps)
    return merged
