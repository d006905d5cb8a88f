import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.client.evaluation import measure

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
