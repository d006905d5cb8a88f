"""The multiple-concept detector of Can (2015), section 3.3.2: a one-vs-rest linear SVM on labelled images."""

from collections.abc import Sequence

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.storage.arrays import Array

# The weight of each side, however many images it has. It is low because the background is unlabelled,
# and may well hold the concept.
_WEIGHT_PER_SIDE = 20


def train(classes: Sequence[Array], background: Array) -> tuple[Array, Array]:
    """Each class's (images, D) embeddings, and (frames, D) of none, to (classes, D) weights and biases."""
    from sklearn.svm import LinearSVC  # slow to import

    if len(classes) < 2 and not len(background):
        raise InvalidInput("One concept needs something to be told from: index videos first, or train two.")
    weights, biases = [], []
    for number, positives in enumerate(classes):
        # The other classes are known to be negative, so together they count for as much as the background.
        others = np.concatenate([positives[:0], *classes[:number], *classes[number + 1 :]])
        groups = [group for group in (positives, others, background) if len(group)]
        shares = [1, *[1 / (len(groups) - 1)] * (len(groups) - 1)]
        sizes = [len(group) for group in groups]
        svm = LinearSVC(C=_WEIGHT_PER_SIDE, dual=False, intercept_scaling=10).fit(
            np.concatenate(groups, dtype=np.float64),
            np.arange(sum(sizes)) < len(positives),
            np.repeat(np.divide(shares, sizes), sizes),
        )
        weights.append(svm.coef_[0])
        biases.append(svm.intercept_[0])
    return np.array(weights, np.float32), np.array(biases, np.float32)
