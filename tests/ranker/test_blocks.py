"""However a library is cut into segments and blocks, a video gets the very same score."""

import numpy as np
import pytest

from tests.ranker.made_up import Library
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import unit
from vidence.ranker.blocks import widened
from vidence.ranker.methods import detections, mrf, svms
from vidence.ranker.methods.method import method_of


@pytest.mark.parametrize("name", ["mrf", "learned-mrf", "svm", "one-exemplar", "fusion", "svm-rank"])
def test_a_score_depends_on_neither_the_block_nor_the_segment_nor_the_filter(name, monkeypatch):
    library, method = Library(0, videos=40), method_of(name, {"floor": "1"} if "mrf" in name else {})
    plan, expected = library.rank(method, examples=3 * (name != "mrf"), words=name == "mrf")
    counted = library.totals(plan)
    for module, limit in [
        (mrf, "_MICROSHOTS"),
        (detections, "_ROWS"),
        (svms, "_VIDEOS"),
        (svms, "_DENSE_VIDEOS"),
    ]:
        monkeypatch.setattr(module, f"{limit}_AT_ONCE", 7)

    np.testing.assert_equal(library.totals(plan), counted)
    for wanted in (library.everything, library.random.random(40) < 0.5):
        part = Segment.merged([Segment(library.segment.arrays, wanted)])
        for segment, videos in [(library.segment, wanted), (part, part.live)]:
            scores = method.score(plan, segment, videos, library.vocabulary)
            assert scores[videos].tolist() == expected[wanted].tolist()


def test_a_wide_embedding_gets_the_same_confidence_wherever_it_lies():
    random = np.random.default_rng(0)
    embeddings, concepts = (unit(random.normal(size=(rows, 768))).astype(np.float16) for rows in (101, 10))
    top = {"frame_concepts": np.zeros((101, 1), int), "frame_scores": np.ones((101, 1))}
    segment, vocabulary = (
        Segment({"embeddings": embeddings, **top}, np.ones(1, bool)),
        Vocabulary(concepts, 100),
    )
    together = detections.confidence(segment, np.arange(101), np.arange(10), vocabulary)
    alone = [detections.confidence(segment, np.array([row]), np.arange(10), vocabulary) for row in range(101)]
    assert (np.vstack(alone) == together).all()


def test_scoring_reuses_what_counting_has_read(monkeypatch):
    reads, confidence = [], mrf.confidence
    monkeypatch.setattr(mrf, "confidence", lambda *given: reads.append(given) or confidence(*given))
    Library(0).rank(method_of("mrf", {}), words=True)
    assert len(reads) == 1


def test_widening_changes_no_finite_value():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    rows = values[np.isfinite(values)].reshape(-1, 16)
    assert (widened(rows) == rows.astype(np.float32)).all()
