"""Trains intersection-kernel SVMs without ever forming the kernel of the whole background."""

import numpy as np
from scipy import optimize, special
from sklearn.svm import SVC

from vidence.common.arrays import Array
from vidence.ranker.descriptors import Vectors
from vidence.ranker.intersection import Tables, kernel

TOLERANCE = 1e-6
# The background is drawn from the library, so some of it is relevant, and all of it gets ranked. Costs that
# spread the negative weight over at least this many videos keep the SVM from burying any one of them.
_SHARED_AMONG = 400
_ADDED_AT_ONCE = 300


def costs_of(vectors: Vectors, positive: Array, judged: Array, cost: float) -> Array:
    """(videos,) each one's bound on α. Dividing by the mean K(x, x) makes one cost suit every descriptor."""
    background = min(_SHARED_AMONG, (~judged).sum()) or 1
    shares = np.where(positive, positive.sum(), np.where(judged, judged.sum(), background))
    costs: Array = cost / shares / max(vectors.sum() / len(shares), 1e-12)
    return costs


def train(vectors: Vectors, positive: Array, costs: Array) -> tuple[Tables, Array]:
    """One model for each column of the (videos, models) costs, where zero leaves a video out.

    Each is solved on a working set. Videos outside it that break the margin are added until none does,
    when the solution is that of the whole problem. Also returns the (videos, models) decision values.
    """
    models, signs = costs.shape[1], np.where(positive, 1, -1)
    # The first guess at the hard negatives is those that are most like the positives.
    decisions = Tables.of(vectors[positive], costs[positive], np.zeros(models)).decide(vectors)
    joining = _worst(decisions, ~positive[:, None] & (costs > 0), _SHARED_AMONG + _ADDED_AT_ONCE)
    joining[positive] = costs[positive] > 0
    working, members, gram = np.zeros(costs.shape, bool), np.zeros(0, int), np.zeros((0, 0))
    alphas, biases = np.zeros(costs.shape), np.zeros(models)
    while True:
        working |= joining
        new = np.setdiff1d(np.flatnonzero(working.any(axis=1)), members)
        members = np.concatenate([members, new])
        added = kernel(vectors[new], vectors[members])
        gram = np.vstack([np.hstack([gram, added[:, : len(gram)].T]), added])
        for model in np.flatnonzero(joining.any(axis=0)):
            own = np.flatnonzero(working[members, model])
            svm = SVC(kernel="precomputed", tol=TOLERANCE)
            svm.fit(gram[own][:, own], signs[members[own]], costs[members[own], model])
            alphas[:, model], biases[model] = 0, svm.intercept_[0]
            alphas[members[own[svm.support_]], model] = svm.dual_coef_[0]
        support = alphas.any(axis=1)
        tables = Tables.of(vectors[support], alphas[support], biases.copy())
        decisions = tables.decide(vectors)
        joining = _worst(decisions, ~working & (costs > 0) & (decisions > TOLERANCE - 1), _ADDED_AT_ONCE)
        if not joining.any():
            return tables, decisions


def _worst(decisions: Array, among: Array, count: int) -> Array:
    """A mask of each model's `count` highest decisions."""
    order = np.argsort(np.where(among, -decisions, np.inf), axis=0, kind="stable")[:count]
    chosen = np.zeros(among.shape, bool)
    np.put_along_axis(chosen, order, True, axis=0)
    worst: Array = chosen & among
    return worst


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
