"""Builds the file that `IvfIndex` searches."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vidence.common.index.clustering import k_means, nearest_centres
from vidence.common.index.ivf import LARGEST, CoarseQuantiser, contents
from vidence.common.similarity import dequantised
from vidence.common.storage.arrays import Array
from vidence.common.storage.atomic import atomic_file

_LISTS_PER_ROOT = 12
_MIN_ROWS_PER_LIST = 32
_TRAINING_ROWS_PER_LIST = 24
_ROWS_FOR_COMPONENTS = 16_384
# A more varied library gets longer codes, which keeps their error the same.
_KEPT_VARIANCE = 0.88
# What is rare lies in the directions in which a library hardly varies, so some of those always stay.
_MIN_KEPT_DIRECTIONS = 3 / 8
# FAISS multiplies whole numbers in blocks of this many.
_CODE_STEP = 32
_BLOCK_BYTES = 24 * 2**20


def write_ivf_index(path: Path, vectors: Array, between_steps: Callable[[], None]) -> None:
    """Index (rows, D) vectors, or quantised ones. `between_steps` may raise to give up."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    lists = min(_LISTS_PER_ROOT * math.isqrt(len(vectors)), math.ceil(len(vectors) / _MIN_ROWS_PER_LIST))
    drawn = np.sort(np.random.default_rng(0).permutation(len(vectors))[: lists * _TRAINING_ROWS_PER_LIST])
    stride = math.ceil(len(drawn) / _ROWS_FOR_COMPONENTS)
    mean, directions, step = _principal_components(dequantised(vectors[drawn[::stride]]).astype(np.float32))

    def codes_of(rows: Array) -> Iterator[Array]:
        for block in np.array_split(rows, math.ceil(len(rows) * mean.nbytes / _BLOCK_BYTES)):
            between_steps()
            yield np.rint((dequantised(vectors[block]) - mean) @ directions / step).clip(-LARGEST, LARGEST)

    # Two levels find a row's list in a hundredth of the time that comparing it with every list would take.
    sample = np.concatenate([block.astype(np.int8) for block in codes_of(drawn)])
    regions = k_means(sample[::stride], math.isqrt(lists))
    homes = np.concatenate([nearest_centres(block, regions) for block in np.array_split(sample, stride)])
    regions, centres = regions[np.unique(homes)], []
    for region in np.unique(homes):
        between_steps()
        members = sample[homes == region]
        centres.append(k_means(members, math.ceil(len(members) / _TRAINING_ROWS_PER_LIST)))
    first_lists = np.cumsum([0, *map(len, centres)])

    length, kind = sample.shape[1], faiss.ScalarQuantizer.QT_8bit_direct_signed
    index = faiss.IndexIVFScalarQuantizer(
        faiss.IndexFlatIP(length), length, int(first_lists[-1]), kind, faiss.METRIC_INNER_PRODUCT, False
    )
    index.is_trained = True  # its own quantiser stays empty, because `IvfIndex` chooses what it scans
    for block in codes_of(np.arange(len(vectors))):
        homes, assigned = nearest_centres(block, regions), np.empty(len(block), np.int64)
        for region in np.unique(homes):
            inside = homes == region
            assigned[inside] = first_lists[region] + nearest_centres(block[inside], centres[region])
        add_preassigned(index, block, assigned)

    with atomic_file(path) as file:
        file.write(CoarseQuantiser(mean, directions.T * step, *_centres_and_deviations(index)).to_bytes())
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


def _principal_components(sample: Array) -> tuple[Array, Array, float]:
    """Return the mean, the (D, code length) directions, and the step that makes the sample fill int8."""
    mean = sample.mean(axis=0)
    centred = sample - mean
    variances, directions = (it[..., ::-1] for it in np.linalg.eigh(centred.T @ centred))
    needed = np.searchsorted(np.cumsum(variances), _KEPT_VARIANCE * variances.sum()) + 1
    kept = directions[:, : math.ceil(max(needed, _MIN_KEPT_DIRECTIONS * len(mean)) / _CODE_STEP) * _CODE_STEP]
    return mean, kept, max(float(np.abs(centred @ kept).max()), 1e-12) / LARGEST


def _centres_and_deviations(index: Any) -> tuple[Array, Array]:
    """Measure each list from all its rows, which say better what it holds than the sample did."""
    centres, deviations = np.zeros((index.nlist, index.d), np.int8), np.zeros(index.nlist, np.float32)
    for number in filter(index.invlists.list_size, range(index.nlist)):
        codes = contents(index, number)[1] - np.float32(128)
        centres[number], deviations[number] = np.rint(codes.mean(axis=0)), np.sqrt(codes.var(axis=0).mean())
    return centres, deviations
