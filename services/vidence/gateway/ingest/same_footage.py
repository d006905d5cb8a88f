"""Tells from two records whether a file that has changed still holds the same footage."""

from collections.abc import Mapping

import numpy as np

from vidence.common.errors import Damaged
from vidence.common.runtime.record_store import RecordStore
from vidence.common.similarity import unit
from vidence.common.tracks.records import Microshots
from vidence.gateway.catalog.successors import Likeness

# Containers round a frame's time differently.
_SAME_TIME_SECONDS = 0.015
# Cosines: of a frame with itself, and at least of two frames of one scene.
_SAME_FRAME = 0.999
_SAME_SCENE = 0.85


def compare(records: RecordStore, before: Mapping[str, str], after: Mapping[str, str]) -> Likeness:
    try:
        return likeness(records.load(before).microshots, records.load(after).microshots)
    except Damaged:
        return Likeness.OTHER


def likeness(before: Microshots, after: Microshots) -> Likeness:
    """A copied stream gives the same frames at the same times. One that is cut gives some of them."""
    shorter, longer = sorted((before, after), key=lambda it: it.run_bounds_seconds[-1])
    if shorter.embeddings.shape[1] != longer.embeddings.shape[1]:
        return Likeness.OTHER
    ours, theirs = (unit(it.embeddings.astype(np.float32)) for it in (shorter, longer))
    next_ones = np.searchsorted(longer.key_seconds, shorter.key_seconds - _SAME_TIME_SECONDS)
    partners = np.minimum(next_ones, len(theirs) - 1)
    coincide = np.abs(longer.key_seconds[partners] - shorter.key_seconds) <= _SAME_TIME_SECONDS
    if (np.vecdot(ours, theirs[partners])[coincide] < _SAME_FRAME).any():
        return Likeness.OTHER
    if any((theirs @ frame).max() < _SAME_SCENE for frame in ours[~coincide]):
        return Likeness.OTHER
    if not coincide.any():
        return Likeness.SIMILAR
    same_length = np.isclose(shorter.run_bounds_seconds[-1], longer.run_bounds_seconds[-1], rtol=0, atol=0.1)
    return (
        Likeness.SAME if same_length and coincide.all() and len(ours) == len(theirs) else Likeness.OVERLAPPING
    )
