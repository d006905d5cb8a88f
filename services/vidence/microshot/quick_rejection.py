"""Drops videos on the sight of one or two microshots: Bhattacharya, Yu and Chang (2014), section 4.2."""

from dataclasses import dataclass

import numpy as np

from vidence.common.index import neighbours
from vidence.common.index.clustering import k_means, nearest_centres
from vidence.common.index.segment import Segment
from vidence.common.similarity import centred_products, unit
from vidence.common.storage.arrays import Array, ArraySet
from vidence.microshot.columns import EMBEDDING

_NU = 0.5


@dataclass(frozen=True)
class Rejector(ArraySet):
    """A linear one-class SVM for each cluster, so that testing a microshot takes one product a cluster."""

    mean: Array  # (D,) float16, on which microshots are centred
    normals: Array  # (clusters, D) of unit length
    thresholds: Array  # (clusters,)

    def rejected(self, segment: Segment, tested: int) -> Array:
        """(videos,) bool. A video's tie-break picks its microshots, so that a search can be repeated."""
        starts, counts = segment.offsets(EMBEDDING)[:-1], np.diff(segment.offsets(EMBEDDING))
        rejected = np.zeros(len(segment), bool)
        for turn in range(tested):
            left = np.flatnonzero(~rejected)
            rows = starts + (segment["tie_breaks"] + turn * counts // tested) % counts
            rejected[left] = neighbours.scores_of(segment, rows[left], self._margins) > 0
        return rejected

    def _margins(self, segment: Segment, rows: Array) -> Array:
        scores = centred_products(neighbours.take(segment[EMBEDDING], rows), self.mean, self.normals)
        margins: Array = (scores - self.thresholds).max(axis=1)
        return margins


def cluster(negatives: Array, clusters: int) -> list[Array]:
    """The rows in each cluster of (N, D), the largest cluster and the most typical row first.

    With fewer rows than clusters, each distinct row is a cluster.
    """
    homes = nearest_centres(negatives, k_means(negatives, clusters, iterations=25))
    groups = [np.flatnonzero(homes == home) for home in np.unique(homes)]
    groups = [it[np.argsort(-negatives[it] @ negatives[it].mean(axis=0), kind="stable")] for it in groups]
    return sorted(groups, key=len, reverse=True)


def train(negatives: Array, positives: Array, mean: Array, clusters: int, strictness: float) -> Rejector:
    """Both are (rows, D), centred on `mean`. Nothing is rejected that a positive mark outscores."""
    from sklearn.svm import OneClassSVM

    normals, boundaries = [], []
    for members in cluster(negatives, clusters):
        svm = OneClassSVM(kernel="linear", nu=_NU).fit(negatives[members])
        normals.append(unit(svm.coef_[0]))
        boundaries.append(svm.offset_[0] / max(np.linalg.norm(svm.coef_), 1e-12))
    spared = (positives @ np.transpose(normals)).max(axis=0) + 0.01
    return Rejector(mean, np.array(normals), np.maximum(strictness * np.array(boundaries), spared))
