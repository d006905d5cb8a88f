"""The neighbour indexes that one would take from FAISS as they come: IVF lists of SQ8 or of fast-scan PQ."""

from collections.abc import Callable, Iterator

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from vidence.common.index.clustering import k_means, nearest_centres
from vidence.common.index.neighbours import take
from vidence.common.similarity import dequantised, dot
from vidence.common.storage.arrays import Array

_LISTS = 2_048
_TRAINING_ROWS = 24 * _LISTS
_BLOCK_ROWS = 10_000
_PROBES = (32, 64, 128, 256, 512)
# Fast scan only proposes rows, which are scored as Vidence scores its own.
_PROPOSED = 1_200


def searches(rows: Array, count: int) -> Iterator[tuple[str, Callable[[Array], Array]]]:
    """Each setting's name, and a function from a query to the `count` nearest of these quantised rows."""
    sample = dequantised(rows[np.random.default_rng(0).choice(len(rows), _TRAINING_ROWS, replace=False)])
    # Centring changes no order, and spares the codes what all rows share.
    mean, width = sample.mean(axis=0), sample.shape[1]
    centres, quantiser = k_means(sample - mean, _LISTS, iterations=6), faiss.IndexFlatIP(width)
    quantiser.add(centres)
    metric = faiss.METRIC_INNER_PRODUCT
    scalar = faiss.IndexIVFScalarQuantizer(quantiser, width, _LISTS, faiss.ScalarQuantizer.QT_8bit, metric)
    product = faiss.IndexIVFPQ(quantiser, width, _LISTS, width // 2, 4, metric)
    for index in (scalar, product):
        index.train(sample[:_BLOCK_ROWS] - mean)
    for block in np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS)):
        homes = nearest_centres(vectors := dequantised(block) - mean, centres)
        for index in (scalar, product):
            add_preassigned(index, vectors, homes)
    fast = faiss.IndexIVFPQFastScan(product)

    def rescored(query: Array) -> Array:
        proposed = np.sort(fast.search(query[None], _PROPOSED)[1][0])
        return proposed[np.argsort(-dot(take(rows, proposed), query[None])[:, 0])[:count]]

    for probes in _PROBES:
        scalar.nprobe = fast.nprobe = probes
        yield f"IVF{_LISTS},SQ8, {probes} probes", lambda query: scalar.search(query[None], count)[1][0]
        yield f"IVF{_LISTS},PQ{width // 2}x4fs, {probes} probes", rescored
