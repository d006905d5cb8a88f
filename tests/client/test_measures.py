import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.client.evaluation import MEASURES, measure

NAMES = [f"{letter}.mp4" for letter in "abcdefghij"]


@given(
    st.dictionaries(st.sampled_from(NAMES), st.integers(0, 5).map(float), min_size=1),
    st.dictionaries(st.sampled_from(NAMES), st.integers(0, 1), min_size=1),
    st.booleans(),
)
def test_the_measures_follow_trec_evals_rules(ranking, judged, judged_only):
    """Ties go to the higher name, and AP divides by all relevant videos, found or not."""
    order = sorted(ranking, key=lambda name: (ranking[name], name), reverse=True)
    relevant = [judged.get(name, 0) for name in order if name in judged or not judged_only]
    precisions = [sum(relevant[:rank]) / rank for rank, found in enumerate(relevant, 1) if found]
    scores = measure({"topic": ranking}, {"topic": judged}, judged_only=judged_only)["topic"]
    assert scores["AP"] == pytest.approx(sum(precisions) / max(1, sum(judged.values())))
    assert scores["P@5"] == pytest.approx(sum(relevant[:5]) / 5)


@pytest.mark.parametrize("judged_only", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_every_measure_equals_that_of_trec_eval_itself(seed, judged_only):
    chance, videos = random.Random(seed), [f"{letter}{n}.mp4" for letter in "aZé" for n in range(50)]
    ranking = {name: chance.choice([1, 1 + 1e-12, chance.gauss()]) for name in chance.sample(videos, 120)}
    judged = {name: chance.randint(-1, 2) for name in chance.sample(videos, 100)}
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="trec_eval has no wheel for Linux on Arm")
    names = {name: name.replace("AP", "map").replace("@", "_") for name in MEASURES}
    evaluator = pytrec_eval.RelevanceEvaluator(
        {"topic": judged}, set(names.values()), judged_docs_only_flag=judged_only
    )
    theirs = evaluator.evaluate({"topic": ranking})["topic"]
    ours = measure({"topic": ranking}, {"topic": judged}, judged_only=judged_only)["topic"]
    assert ours == pytest.approx({name: theirs[their_name] for name, their_name in names.items()})
