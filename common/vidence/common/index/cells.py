"""A FAISS index over one column of a large segment: k-means cells of one-bit (RaBitQ) codes.

It takes 112 bytes a row of 768 dimensions, is searched straight from its memory map, and only proposes
rows. Their scores come from the column itself.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vidence.common.arrays import Array
from vidence.common.atomic import atomic_file
from vidence.common.clustering import k_means, nearest_centres
from vidence.common.errors import Damaged
from vidence.common.similarity import unit

_CELLS_PER_ROOT = 4
_TRAINING_ROWS_PER_CELL = 24
_ROWS_FOR_SPREAD = 16_384
_BLOCK_BYTES = 96 * 2**20
_QUERY_BITS = 4
# FAISS compares a code with the query less the cell's centre, and a long query makes the centre negligible.
_QUERY_LENGTH = 1_000


class Cells:
    def __init__(self, path: Path) -> None:
        # Mapped now, because another process may unlink the file before the first query.
        self._bytes = np.memmap(path, np.uint8, "r")

    @cached_property
    def _index(self) -> Any:
        import faiss

        try:
            return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self._bytes), len(self._bytes)))
        except RuntimeError as error:
            raise Damaged("A search index is damaged: delete the library's indexes folder.") from error

    def propose(self, query: Array, count: int, share: float, row_bitmap: Array | None) -> Array:
        """Up to `count` rows whose product with the (D,) query seems highest, from a `share` of the cells."""
        import faiss

        cells = faiss.extract_index_ivf(self._index).nlist
        selector = None if row_bitmap is None else faiss.IDSelectorBitmap(row_bitmap)
        options = faiss.IVFRaBitQSearchParameters(
            nprobe=math.ceil(share * cells), qb=_QUERY_BITS, sel=selector
        )
        scaled = np.asarray(unit(query[None]) * _QUERY_LENGTH, np.float32)
        rows: Array = self._index.search(scaled, count, params=options)[1][0]
        return rows[rows >= 0]


def write_cells(path: Path, vectors: Array, between_steps: Callable[[], None]) -> None:
    """Index (rows, D) vectors. `between_steps` may raise to give up."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    cells, dimensions = _CELLS_PER_ROOT * math.isqrt(len(vectors)), vectors.shape[1]
    size = min(len(vectors), cells * _TRAINING_ROWS_PER_CELL)
    sample = vectors[np.sort(np.random.default_rng(0).choice(len(vectors), size, replace=False))]
    spread = sample[:: max(1, size // _ROWS_FOR_SPREAD)].astype(np.float32)
    mean, (for_rows, for_queries) = spread.mean(axis=0), _balancing(spread)

    # Two levels find a row's cell in a fiftieth of the time that comparing it with every cell would take.
    regions = k_means(spread, math.isqrt(cells))
    homes = np.concatenate([nearest_centres(block, regions) for block in _blocks(sample)])
    regions, centres = regions[np.unique(homes)], []
    for region in np.unique(homes):
        between_steps()
        members = sample[homes == region]
        centres.append(k_means(members, math.ceil(cells * len(members) / size)))
    first_cells = np.cumsum([0, *map(len, centres)])

    quantizer = faiss.IndexFlatIP(dimensions)
    quantizer.add((np.concatenate(centres) - mean) @ for_rows)
    index = faiss.IndexIVFRaBitQ(quantizer, dimensions, quantizer.ntotal, faiss.METRIC_INNER_PRODUCT)
    index.is_trained = True
    for block in _blocks(vectors):
        between_steps()
        homes, assigned = nearest_centres(block, regions), np.empty(len(block), np.int64)
        for region in np.unique(homes):
            inside = homes == region
            assigned[inside] = first_cells[region] + nearest_centres(block[inside], centres[region])
        add_preassigned(index, (block - mean) @ for_rows, assigned)

    transform = faiss.LinearTransform(dimensions, dimensions, False)
    faiss.copy_array_to_vector(for_queries.T.ravel(), transform.A)
    transform.is_trained = True
    with atomic_file(path) as file:
        faiss.write_index(faiss.IndexPreTransform(transform, index), faiss.PyCallbackIOWriter(file.write))


def _balancing(sample: Array) -> tuple[Array, Array]:
    """Two (D, D) matrices, for rows and for queries, which together leave every product as it was.

    A code's error grows with the lengths of both the row and the query. Text queries lie largely in
    directions in which pictures hardly vary, so those shrink in the query and grow in the rows. A random
    rotation then spreads the error evenly over the bits.
    """
    variances, directions = np.linalg.eigh(np.cov(sample.T))
    scales = np.maximum(variances, max(variances.mean() / 50, 1e-12)) ** 0.25
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=directions.shape)).Q
    return (directions / scales @ rotation).astype(np.float32), (directions * scales @ rotation).astype(
        np.float32
    )


def _blocks(vectors: Array) -> Iterator[Array]:
    rows = _BLOCK_BYTES // (4 * vectors.shape[1])
    return (vectors[start : start + rows].astype(np.float32) for start in range(0, len(vectors), rows))
