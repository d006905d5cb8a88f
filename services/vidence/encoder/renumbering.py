"""Carries a pyramid over to another vocabulary. It cannot be scored again: its embeddings are not kept."""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.pyramid import REGIONS, Pyramid
from vidence.internal.v1.detector_pb2 import DescribeResponse


def new_numbers(old: DescribeResponse | None, new: DescribeResponse) -> Array:
    """Return each old concept's new number, or -1. If `old` is lost, only the model's own are kept."""
    numbers = {meaning: number for number, meaning in enumerate(_meanings(new))}
    meanings = _meanings(old) if old else [(name,) for name in new.concepts]
    return np.array([numbers.get(meaning, -1) for meaning in meanings], np.int32)


def _meanings(vocabulary: DescribeResponse) -> list[tuple[str, ...]]:
    own = {it.name: (it.name.casefold(), it.description, it.folder) for it in vocabulary.own}
    return [own.get(name, (name,)) for name in vocabulary.concepts]


def renumbered(pyramid: Pyramid, numbers: Array) -> Pyramid:
    concepts, regions = np.divmod(pyramid.bins, REGIONS)
    bins = REGIONS * np.append(numbers, -1).take(concepts, mode="clip") + regions
    kept = np.argsort(bins)[np.count_nonzero(bins < 0) :]
    return Pyramid(bins[kept].astype(np.int32), pyramid.weights[kept])
