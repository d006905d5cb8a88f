"""A video may be overwritten with zeros under a query that began before it was removed."""

import numpy as np
import pytest

from tests.ranker.made_up import Library
from vidence.ranker import evidence
from vidence.ranker.methods.method import method_of

ERASED = 5


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "descriptor"),
    [
        *((name, "") for name in ("auto", "mrf", "learned-mrf", "one-exemplar", "svm-rank")),
        *(("svm", descriptor) for descriptor in ("top-k", "average", "max", "pyramid", "deep")),
    ],
)
def test_no_method_fails_and_no_other_score_changes(name, descriptor):
    library, method = Library(0), method_of(name, {"descriptor": descriptor} if descriptor else {})
    segment, vocabulary, videos = library.segment, library.vocabulary, np.arange(len(library.segment))
    plan, before = library.rank(method, examples=3 * (name != "mrf"), words=name == "mrf")
    for column in set(segment.columns) - {"keys"}:
        segment.rows(column, ERASED)[:] = 0

    library.totals(plan)
    after = method.score(plan, segment, library.everything, vocabulary)
    assert np.isfinite(after).all()
    assert np.delete(after, ERASED).tolist() == np.delete(before, ERASED).tolist()
    assert all(np.isfinite(it).all() for it in method.features(plan, segment, videos, vocabulary).values())
    if name != "svm":
        reasons = method.explain(plan, segment, ERASED, vocabulary)
        assert evidence.candidate(segment, ERASED, reasons, segment["mean"][:1]).video_key == ERASED + 1
    # It may also have been drawn for the background.
    assert np.isfinite(library.rank(method, examples=3, words=True)[1]).all()
