"""Each method against a slow, plain transcription of its equations in Can (2015)."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from sklearn.svm import SVC, LinearSVC

from tests.ranker.made_up import Library
from vidence.common.index.scenes import scene_scores, scenes
from vidence.common.similarity import dequantised, unit
from vidence.ranker.methods import svm_training
from vidence.ranker.methods.auto import _fraction
from vidence.ranker.methods.descriptors import Vectors
from vidence.ranker.methods.intersection import Tables, kernel
from vidence.ranker.methods.method import method_of

seeds = given(seed=st.integers(0, 2**32))
few = settings(max_examples=4)
EXAMPLES = 3


def centred(scores):
    """An SVM whose support vectors are all at their bounds has no one bias. No ranking depends on it."""
    return scores - scores.mean()


def runs(library, video):
    microshots = library.records[video].microshots
    return zip(
        library.scores[video][microshots.run_microshots], np.diff(microshots.run_bounds_seconds), strict=True
    )


def each_second(library, video):
    return [scores for scores, seconds in runs(library, video) for _ in range(int(seconds))]


def present(scores):
    return np.array([score >= sorted(scores)[-10] for score in scores], float)


def described(library, descriptor):
    rows = []
    for video in range(len(library.records)):
        frames = each_second(library, video)
        counts, mean = sum(map(present, frames)), dequantised(library.segment["mean"][video]).astype(float)
        by_region = np.zeros((21, len(counts)))
        for regions, seconds in zip(
            library.regions[video], library.records[video].microshots.weights_seconds, strict=True
        ):
            for region, concepts in enumerate(regions):
                by_region[region, concepts] += seconds
        rows.append(
            {
                "top-k": np.log(1 + counts) / np.log(1 + max(counts)),
                "average": sum(frames) / len(frames),
                "max": np.max(frames, axis=0),
                "pyramid": np.concatenate([np.log(1 + it) / np.log(1 + max(it)) for it in by_region]),
                "deep": [max(value, 0) for value in [*mean, *-mean]],
            }[descriptor]
        )
    return np.array(rows)


def intersections(rows, columns):
    return np.array([[np.minimum(a, b).sum() for b in columns] for a in rows])


def svm(vectors, positives):
    """Eq. 3.5 for every video. Examples that are not among `positives` are left out of training."""
    negatives = list(range(EXAMPLES, len(vectors)))
    costs = [1 / len(positives)] * len(positives) + [1 / len(negatives)] * len(negatives)
    trained = positives + negatives
    model = SVC(kernel=intersections, tol=1e-7)
    model.fit(vectors[trained], np.isin(trained, positives), np.array(costs) / vectors.sum(axis=1).mean())
    return model.decision_function(vectors)


def probabilities(decisions, positives):
    targets = dict.fromkeys(range(EXAMPLES, len(decisions)), 1 / (len(decisions) - EXAMPLES + 2))
    targets |= dict.fromkeys(positives, (len(positives) + 1) / (len(positives) + 2))
    standard = (decisions - decisions.mean()) / decisions.std()

    def sigmoid(line):
        return 1 / (1 + np.exp(line[0] * standard + line[1]))

    def loss(line):
        p = sigmoid(line)
        return -sum(t * math.log(p[i]) + (1 - t) * math.log(1 - p[i]) for i, t in targets.items())

    return sigmoid(optimize.minimize(loss, [0, 0], method="Nelder-Mead", tol=1e-7).x)


def pairwise(vectors, cost):
    """Eq. 3.6, over every pair in both orders."""
    differences = np.array([a - b for a in vectors[:EXAMPLES] for b in vectors[EXAMPLES:]])
    model = LinearSVC(
        loss="hinge", C=cost / len(differences) / 2, fit_intercept=False, tol=1e-8, max_iter=10**6
    )
    return model.fit([*differences, *-differences], np.repeat([1, -1], len(differences))).coef_[0]


def mrf_terms(library, concepts, form, pair=max):
    """(videos, terms) logs of Eq. 5.8 to 5.12, and which kind each term is."""
    window = {"boolean": 12, "scored": 3}[form]
    unordered = list(itertools.combinations(concepts, 2))
    ordered = unordered + [(b, a) for a, b in unordered]

    def both(a, b):
        return pair(a, b) if min(a, b) > 1 / len(library.vocabulary) else 0

    alone, spatial, temporal = [], [], []
    for video in range(len(library.records)):
        frames = [(present(it) if form == "boolean" else it).tolist() for it in each_second(library, video)]
        # Of the pairs of instants in two seconds at either end of the window, half are inside it.
        near = [
            (first, second, 0.5 if gap in (0, window) else 1)
            for gap in range(window + 1)
            for first, second in zip(frames, frames[gap:], strict=False)
        ]
        alone.append(np.sum(frames, axis=0))
        spatial.append([sum(both(frame[a], frame[b]) for frame in frames) for a, b in unordered])
        temporal.append([sum(share * both(t[a], u[b]) for t, u, share in near) for a, b in ordered])

    def smoothed(counts):
        total = np.sum(counts, axis=0)
        mixed = np.array([0.9 * np.divide(f, sum(f) or 1) + 0.1 * total / (total.sum() or 1) for f in counts])
        return np.log(np.where(total > 0, mixed, 1))

    return smoothed(alone)[:, concepts], smoothed(spatial), smoothed(temporal)


@seeds
def test_fast_scoring_equals_the_kernel_sum(seed):
    random = np.random.default_rng(seed)
    # Few distinct values make ties, and some rows and dimensions are empty.
    support, videos = (
        random.integers(0, 4, (rows, 9)) / 4 * (random.random((rows, 9)) < 0.3) for rows in (6, 20)
    )
    alphas, biases, exact = random.normal(size=(6, 3)), random.normal(size=3), intersections(videos, support)
    assert Tables.of(Vectors(support), alphas, biases).decide(Vectors(videos)) == pytest.approx(
        exact @ alphas + biases
    )
    assert kernel(Vectors(videos), Vectors(support)) == pytest.approx(exact)


@pytest.mark.parametrize("descriptor", ["top-k", "average", "max", "pyramid", "deep"])
@few
@seeds
def test_the_svm_is_equation_3_5(descriptor, seed):
    library = Library(seed)
    _, scores = library.rank(method_of("svm", {"descriptor": descriptor}), examples=EXAMPLES)
    assert centred(scores) == pytest.approx(centred(svm(described(library, descriptor), [0, 1, 2])), abs=1e-4)


@few
@seeds
def test_a_working_set_gives_the_svm_of_the_whole_background(seed):
    random = np.random.default_rng(seed)
    vectors = (random.random((90, 12)) * (random.random((90, 12)) < 0.4)).astype(np.float32)
    positive, costs = np.arange(90) < 6, np.full(90, 5.0)
    *_, decisions = svm_training.train(Vectors(vectors), positive, costs[:, None])
    gram = intersections(vectors, vectors)
    whole = SVC(kernel="precomputed", C=5, tol=1e-7).fit(gram, positive)
    assert decisions[:, 0] == pytest.approx(whole.decision_function(gram), abs=1e-3)


@few
@seeds
def test_query_dependent_concepts_are_the_only_dimensions(seed):
    library = Library(seed)
    plan, scores = library.rank(method_of("svm", {"concepts": "12"}), examples=EXAMPLES, words=True)
    assert centred(scores) == pytest.approx(
        centred(svm(described(library, "top-k")[:, plan["chosen"]], [0, 1, 2])), abs=1e-4
    )


@few
@seeds
def test_one_exemplar_models_are_equation_4_2(seed):
    library = Library(seed)
    _, scores = library.rank(method_of("one-exemplar", {}), examples=EXAMPLES)
    vectors = described(library, "top-k")
    overall, *own = (probabilities(svm(vectors, it), it) for it in ([0, 1, 2], [0], [1], [2]))
    assert scores == pytest.approx(np.log(sum(overall * it for it in own)), abs=1e-2)


@few
@seeds
def test_late_fusion_is_the_mean_over_descriptors(seed):
    library = Library(seed)
    _, scores = library.rank(method_of("fusion", {}), examples=EXAMPLES)
    each = [probabilities(svm(described(library, it), [0, 1, 2]), [0, 1, 2]) for it in ("top-k", "deep")]
    assert scores == pytest.approx(np.mean(each, axis=0), abs=1e-3)


@few
@seeds
def test_svm_rank_is_equation_3_6(seed):
    library = Library(seed)
    _, scores = library.rank(method_of("svm-rank", {"cost": "5"}), examples=EXAMPLES)
    vectors = described(library, "top-k")
    assert scores == pytest.approx(vectors @ pairwise(vectors, 5 / (vectors**2).sum(axis=1).mean()), abs=0.03)


@pytest.mark.parametrize("name", ["bag", "mrf"])
@pytest.mark.parametrize("pair", [max, min])
@few
@seeds
def test_the_mrf_is_equation_5_7_in_each_form(name, pair, seed):
    expected = {}
    for form in ("boolean", "scored", "hybrid"):
        library = Library(seed, videos=5)
        method = method_of(name, {"form": form, "floor": "1", "concepts": "4", "pair": pair.__name__})
        plan, scores = library.rank(method, words=True)
        if form == "hybrid":
            expected[form] = (expected["boolean"] + expected["scored"]) / 2
        else:
            terms = mrf_terms(library, plan["concepts"], form, pair)
            expected[form] = np.hstack(terms if name == "mrf" else terms[:1]).sum(axis=1)
        assert scores == pytest.approx(expected[form], abs=1e-3)


@pytest.mark.parametrize("name", ["learned-bag", "learned-mrf"])
@few
@seeds
def test_learned_weights_are_those_of_svm_rank_on_the_terms(name, seed):
    library = Library(seed, videos=8)
    plan, scores = library.rank(
        method_of(name, {"form": "scored", "floor": "1", "concepts": "3"}), examples=EXAMPLES
    )
    terms = mrf_terms(library, plan["concepts"], "scored")[: 3 if name == "learned-mrf" else 1]
    scaled = np.hstack([kind / (math.sqrt(kind.var(axis=0).sum()) or 1) for kind in terms])
    expected = scaled @ pairwise(scaled, 1 / len(terms))
    assert centred(scores) == pytest.approx(centred(expected), abs=0.03)


@few
@seeds
def test_words_map_to_the_concepts_nearest_to_them(seed):
    library = Library(seed)
    plan, _ = library.rank(method_of("bag", {}), words=True)
    concepts = library.vocabulary.embeddings.astype(float)
    cosines = unit(concepts - concepts.mean(axis=0)) @ unit(library.words[0] - concepts.mean(axis=0))
    assert cosines[plan["concepts"]] == pytest.approx(sorted(cosines, reverse=True)[:10], abs=2e-3)


@seeds
def test_a_scene_is_the_weighted_mean_of_like_and_near_microshots(seed):
    library = Library(seed, videos=1)
    microshots, query = library.records[0].microshots, library.random.normal(size=16)
    microshots.embeddings[:] = unit(microshots.embeddings + 0.5)
    vectors, seconds = microshots.embeddings.astype(float), microshots.key_seconds
    pull = np.exp((vectors @ vectors.T - 1) / 0.1 - abs(seconds - seconds[:, None]) / 10)
    expected = unit(pull * np.sqrt(microshots.weights_seconds) @ vectors) @ query
    assert scene_scores(*scenes(microshots), vectors @ query[:, None])[:, 0] == pytest.approx(
        expected, abs=1e-2
    )


@few
@seeds
def test_auto_fits_a_whitened_direction_and_spreads_its_scores(seed):
    library, auto = Library(seed, videos=50), method_of("auto", {})
    plan = library.plan(auto, examples=EXAMPLES)
    means = dequantised(library.segment["mean"]).astype(float)
    shifted = means - means.sum(axis=0) / 54
    precision = np.linalg.inv((shifted.T @ shifted + np.eye(16) * 4 / 16) / 54 + np.eye(16) * 1.3 / 16)
    gram = shifted[:EXAMPLES] @ precision @ shifted[:EXAMPLES].T
    direction = (
        precision @ shifted[:EXAMPLES].T @ np.linalg.inv(gram + np.diag(np.diag(gram))) @ np.ones(EXAMPLES)
    )
    assert plan["direction"][0] == pytest.approx(unit(direction), abs=5e-3)

    matches, looks = means @ unit(direction), unit(means - means.mean(axis=0))
    links = np.zeros((50, 50))
    for video, cosines in enumerate(looks @ looks.T):
        for other in np.argsort(-cosines)[1:11]:
            links[[video, other], [other, video]] += cosines[other] ** 3
    links /= np.sqrt(np.outer(links.sum(axis=0), links.sum(axis=0)))
    expected = matches.mean() + 0.3 * np.linalg.inv(np.eye(50) - 0.7 * links) @ centred(matches)
    ids = {"keys": np.arange(50), "tie_breaks": np.arange(50)}
    ranked = auto.rerank(
        plan,
        {**ids, "scores": np.zeros(50), "matches": matches, "means": library.segment["mean"]},
        library.vocabulary,
    )
    assert ranked["scores"] == pytest.approx(_fraction(expected)[ranked["keys"]], abs=0.002)
