"""Trains intersection-kernel SVMs without ever forming the kernel of the whole background."""

import numpy as np
from scipy import optimize, special
from sklearn.svm import SVC

from vidence.common.storage.arrays import Array
from vidence.ranker.methods.descriptors import Vectors
from vidence.ranker.methods.intersection import Tables, kernel

TOLERANCE = 1e-9
_MAX_STEPS = 1_000_000


def costs_of(vectors: Vectors, positive: Array, judged: Array, cost: float, shared_among: int) -> Array:
    """(videos,) each one's bound on α. Dividing by the mean K(x, x) makes one cost suit every descriptor.

    The background is drawn from the library, so some of it is relevant, and all of it gets ranked. Bounds
    that share its weight among many videos keep the SVM from burying any one of them.
    """
    background = min(shared_among, (~judged).sum()) or 1
    shares = np.where(positive, positive.sum(), np.where(judged, judged.sum(), background))
    costs: Array = cost / shares / max(vectors.data.sum(dtype=float) / len(shares), 1e-12)
    return costs


class _WorkingSet:
    """The videos that one model is solved on, and their kernel."""

    def __init__(self, vectors: Vectors, positive: Array, costs: Array) -> None:
        self._vectors, self._positive, self._costs = vectors, positive, costs
        self._members, self._gram = np.zeros(0, int), np.zeros((0, 0))
        self._outside = costs > 0
        # So many negatives at their bounds balance the positives. More than that are tried at a time.
        self._step = int(1.5 * costs[positive].sum() / costs[~positive].min()) + 1
        self.alphas, self.bias = np.zeros(len(costs)), 0.0

    def grow(self, decisions: Array, margin: float) -> bool:
        """Take in the positives, and the highest negatives above the margin. Say whether there were any."""
        breaking = np.flatnonzero(self._outside & ~self._positive & (decisions > margin))
        worst = breaking[np.argsort(-decisions[breaking], kind="stable")[: self._step]]
        new = np.concatenate([np.flatnonzero(self._outside & self._positive), worst])
        if not len(new):
            return False
        self._outside[new] = False
        members = self._members = np.concatenate([self._members, new])
        added = kernel(self._vectors[new], self._vectors[members])
        self._gram = np.vstack([np.hstack([self._gram, added[:, : len(self._gram)].T]), added])
        svm = SVC(kernel="precomputed", tol=TOLERANCE, max_iter=_MAX_STEPS)
        svm.fit(self._gram, self._positive[members], self._costs[members])
        self.alphas[:], self.bias = 0, svm.intercept_[0]
        self.alphas[members[svm.support_]] = svm.dual_coef_[0]
        return True


def train(vectors: Vectors, positive: Array, costs: Array) -> tuple[Array, Array, Array]:
    """One model for each column of the (videos, models) costs, where zero leaves a video out.

    Each is solved on a working set. Videos outside it that break the margin are added until none does,
    when the solution is that of the whole problem. Returns the (videos, models) signed α, the
    (models,) biases and the (videos, models) decision values.
    """
    models = [_WorkingSet(vectors, positive, own) for own in costs.T]
    # The first guess at the hard negatives is those that are most like the positives.
    tables, margin = Tables.of(vectors[positive], costs[positive], np.zeros(len(models))), -np.inf
    while True:
        decisions = tables.decide(vectors)
        grown = [model.grow(own, margin) for model, own in zip(models, decisions.T, strict=True)]
        alphas, biases = np.column_stack([it.alphas for it in models]), np.array([it.bias for it in models])
        if not any(grown):
            return alphas, biases, decisions
        support = alphas.any(axis=1)
        tables, margin = Tables.of(vectors[support], alphas[support], biases), TOLERANCE - 1


def platt(decisions: Array, positive: Array) -> Array:
    """The slope and offset of Platt's sigmoid. His smoothed targets keep it finite with one positive."""
    positives, negatives = positive.sum(), (~positive).sum()
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = decisions.mean(), max(decisions.std(), 1e-9)
    inputs = np.stack([(decisions - centre) / spread, np.ones(len(decisions))])

    def loss(line: Array) -> tuple[float, Array]:
        logits = line @ inputs
        return (np.logaddexp(0, logits) - targets * logits).sum(), inputs @ (special.expit(logits) - targets)

    start = [1, np.log((positives + 1) / (negatives + 1))]
    slope, offset = optimize.minimize(loss, start, jac=True, bounds=[(1e-3, None), (None, None)], tol=1e-10).x
    return np.array([slope / spread, offset - slope * centre / spread])
