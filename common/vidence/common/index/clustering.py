"""k-means, for the parts that sort vectors into groups."""

import numpy as np

from vidence.common.storage.arrays import Array


def k_means(vectors: Array, clusters: int, iterations: int = 10) -> Array:
    """Find at most `clusters` float32 centres of (N, D) vectors, always the same for the same ones."""
    if len(vectors) <= clusters:
        return np.array(vectors, np.float32)
    import faiss

    means = faiss.Kmeans(vectors.shape[1], clusters, niter=iterations, seed=0, min_points_per_centroid=1)
    means.train(np.asarray(vectors, np.float32))
    return np.asarray(means.centroids)


def nearest_centres(vectors: Array, centres: Array) -> Array:
    """Return the (N,) numbers of each vector's nearest centre."""
    nearest: Array = (vectors @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
    return nearest
