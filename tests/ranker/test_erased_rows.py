"""A video may be overwritten with zeros under a query that began before it was removed."""

import math

import numpy as np
import pytest

from tests.ranker.made_up import Library
from vidence.ranker.methods.method import method_of
from vidence.ranker.scoring import hits
from vidence.ranker.scoring.description import Description
from vidence.ranker.scoring.event_model import event_model
from vidence.ranker.scoring.scorer import Scorer

ERASED = 5


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "descriptor"),
    [
        *((name, "") for name in ("mrf", "learned-mrf", "one-exemplar", "svm-rank")),
        *(("svm", descriptor) for descriptor in ("top-k", "average", "max", "pyramid", "deep")),
    ],
)
def test_no_method_fails_and_no_other_score_changes(name, descriptor):
    library, method = Library(0), method_of(name, {"descriptor": descriptor} if descriptor else {})
    segment, vocabulary = library.segment, library.vocabulary
    plan, before = library.rank(method, examples=3 * (name != "mrf"), words=name == "mrf")
    for column in set(segment.columns) - {"keys"}:
        segment.rows(column, ERASED)[:] = 0

    library.totals(plan)
    after = method.score(plan, segment, library.everything, vocabulary)
    assert np.isfinite(after).all()
    assert np.delete(after, ERASED).tolist() == np.delete(before, ERASED).tolist()
    method.pairs(plan, segment, ERASED, vocabulary)
    # It may also have been drawn for the background.
    assert np.isfinite(library.rank(method, examples=3, words=True)[1]).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_nor_does_the_scorer():
    library = Library(0)
    segment, vocabulary, videos = library.segment, library.vocabulary, np.arange(len(library.segment))
    words = vocabulary.embeddings[:1].astype(float), np.ones(1)
    event = event_model(
        Description("words", "words", words, words[0][:0], None, np.zeros(0, bool), np.zeros((0, 2))),
        vocabulary,
    )
    scorer = Scorer([event.to_bytes()], vocabulary, math.inf, None)
    before = scorer.score(segment, videos).log_odds
    for column in set(segment.columns) - {"keys"}:
        segment.rows(column, ERASED)[:] = 0
    assert (
        np.delete(scorer.score(segment, videos).log_odds, ERASED).tolist()
        == np.delete(before, ERASED).tolist()
    )
    assert len([hits.of_steps(scorer, it) for it in scorer.curves(segment, videos)]) == len(videos)
