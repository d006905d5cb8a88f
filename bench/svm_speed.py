"""Times the intersection-kernel SVM against scikit-learn's, on a generated library of the thesis's size."""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from scipy import sparse, stats
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.svm import SVC

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import TOP_K
from vidence.encoder.sparse_top_k import count_concepts, normalise
from vidence.ranker.methods import svm_training
from vidence.ranker.methods.descriptors import Vectors
from vidence.ranker.methods.svms import SHARED_AMONG, OneExemplar, Svm, TrainingSet

CONCEPTS, EVENTS, BACKGROUND = 2_265, 100, 5_000


def generated(videos: int) -> tuple[Vectors, Array]:
    """Each video's top-k vector, and its event.

    A few concepts are common everywhere, each event favours its own, and a video keeps to a few of those.
    Lengths are log-normal about the thesis's mean of 110 s, with a microshot for every 4 s.
    """
    random = np.random.default_rng(0)
    common = 1 / np.arange(20, CONCEPTS + 20)
    favoured = random.gamma(0.05, size=(EVENTS, CONCEPTS))
    odds = 0.8 * common / common.sum() + 0.2 * favoured / favoured.sum(axis=1, keepdims=True)
    events, rows = random.integers(0, EVENTS, videos), []
    for event in events:
        microshots = int(random.lognormal(4.2, 1) / 4) + 1
        own = np.unique(random.choice(CONCEPTS, 20 + 3 * min(microshots, 100), p=odds[event]))
        noisy = random.gumbel(size=(microshots, len(own))) + 2 * random.normal(size=len(own))
        top = own[np.argsort(-noisy)[:, :TOP_K]]
        rows.append(
            Vectors(normalise(count_concepts(top, np.full(microshots, 4), CONCEPTS))[None], dtype="f4")
        )
    return sparse.vstack(rows, format="csr"), events


def training_set(library: Vectors, events: Array, examples: int) -> TrainingSet:
    rows = np.concatenate([np.flatnonzero(events == 0)[:examples], np.flatnonzero(events != 0)[:BACKGROUND]])
    positive = np.arange(len(rows)) < examples
    return TrainingSet(library[rows], positive, positive)


def with_scikit_learn(training: TrainingSet, library: Vectors) -> Array:
    """Its quickest form: a compiled, sparse kernel, taken for ranking with only the support vectors."""

    def intersection(rows: Vectors, columns: Vectors) -> Array:
        rows, columns = rows.astype(float), columns.astype(float)
        return (rows.sum(axis=1)[:, None] + columns.sum(axis=1) - manhattan_distances(rows, columns)) / 2

    costs = svm_training.costs_of(
        training.vectors, training.positive, training.judged, Svm().cost, SHARED_AMONG
    )
    svm = SVC(kernel="precomputed", tol=svm_training.TOLERANCE)
    svm.fit(intersection(training.vectors, training.vectors), training.positive, costs)
    return intersection(library, training.vectors[svm.support_]) @ svm.dual_coef_[0] + svm.intercept_


def timed(work: Callable[[], Array], repeats: int) -> tuple[float, Array]:
    seconds = []
    for _ in range(repeats):
        started, scores = time.perf_counter(), work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=27_000)
    library, events = generated(parser.parse_args().videos)
    many, ten = (training_set(library, events, examples) for examples in (100, 10))
    print(f"{library.shape[0]:,} videos, with {library.nnz / library.shape[0]:.0f} concepts each")

    def ours(method: Svm, training: TrainingSet) -> tuple[float, Array]:
        return timed(lambda: method.decider(method.train(training))(library), repeats=3)

    (seconds, scores), (base_seconds, base) = (
        ours(Svm(), many),
        timed(lambda: with_scikit_learn(many, library), 1),
    )
    print(f"100 examples: {seconds:.2f} s, scikit-learn {base_seconds:.1f} s, {base_seconds / seconds:.0f}×")
    same = np.array_equal(np.argsort(-scores)[:1_000], np.argsort(-base)[:1_000])
    print(f"Kendall's tau {stats.kendalltau(scores, base).statistic:.6f}, the same top 1,000: {same}")
    alone, with_exemplars = ours(Svm(), ten)[0], ours(OneExemplar(), ten)[0]
    print(f"10 examples: {alone:.2f} s, one-exemplar {with_exemplars:.2f} s, {with_exemplars / alone:.1f}×")


if __name__ == "__main__":
    main()
