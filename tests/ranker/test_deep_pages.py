"""In a large shard, the pages past the candidates come ring by ring."""

import math

import numpy as np
import pytest

from tests.ranker.made_up import Library
from vidence.common.index.segment import Segment
from vidence.internal.v1.ranker_pb2 import Rank
from vidence.ranker.methods import auto
from vidence.ranker.scoring.description import Description
from vidence.ranker.scoring.event_model import event_model
from vidence.ranker.scoring.scorer import Scorer


@pytest.mark.parametrize("size", [1, 7, 500])
def test_pages_list_each_video_once_and_the_first_scores_only_its_ring(monkeypatch, size):
    monkeypatch.setattr(auto, "_SCORED_MICROSHOTS", 0)
    monkeypatch.setattr(auto, "_RINGS", (12, 24))
    library, scored = Library(0, videos=120), []
    ties = {"tie_breaks": np.arange(120), "tie_breaks.offsets": np.arange(121)}
    segment, wanted = Segment(library.segment.arrays | ties, library.everything), np.arange(120) % 10 > 0
    words = library.vocabulary.embeddings[:1].astype(float), np.ones(1)
    description = Description(
        "words", "words", words, words[0][:0], None, np.zeros(0, bool), np.zeros((0, 2))
    )
    scorer = Scorer(
        [event_model(description, library.vocabulary).to_bytes()], library.vocabulary, math.inf, None
    )
    score, candidates = scorer.score, np.array([2, 3])
    monkeypatch.setattr(scorer, "score", lambda it, videos: scored.extend(videos) or score(it, videos))

    keys, after = [], None
    while len((page := auto.Auto().rest(scorer, [(segment, wanted)], candidates, after, size))["keys"]):
        assert keys or size > 12 or len(scored) <= 12
        keys += page["keys"].tolist()
        after = Rank(score=page["scores"][-1], tie_break=page["tie_breaks"][-1])
    assert sorted(keys) == sorted(set(segment["keys"][wanted]) - {2, 3})
    exact = auto.Auto(exact=True).rest(scorer, [(segment, wanted)], candidates, None, 500)
    assert keys[:3] == exact["keys"][:3].tolist()
