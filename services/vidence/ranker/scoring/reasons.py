"""Names the concepts that are probably in a frame. Its best concept is often only the least wrong one."""

import functools
from collections.abc import Collection

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dequantised
from vidence.common.storage.arrays import Array
from vidence.ranker.scoring.calibration import Calibration, calibration_of

# A frame's best concepts were picked from thousands, so they must reach far more than even odds as a query.
# One that the query itself names, in a likely moment, was not picked so.
_CLEAR_LOG_ODDS, _ASKED_LOG_ODDS = 6, 3
# Of the softmax over all concepts. The second is all that a model with no calibration has to go by.
_CANDIDATE_SCORE, _CLEAR_SCORE = 0.02, 0.3
# A trained concept's score ties with the frame's best at its SVM's boundary, and fades fast below it.
_TRAINED_SHARE = 0.05


def clear_concepts(
    vocabulary: Vocabulary, segment: Segment, row: int, asked: Collection[int] = ()
) -> list[int]:
    """Return one key frame's trained concepts, those that the query names, and the clearest of the rest."""
    found = zip(*(segment[it][row].tolist() for it in ("frame_concepts", "frame_scores")), strict=True)
    # A record that awaits reindexing may name concepts that are gone.
    scores = {concept: score for concept, score in found if concept < len(vocabulary)}
    best = max(scores.values(), default=0)
    trained = [it for it in scores if it in vocabulary.trained and scores[it] >= _TRAINED_SHARE * best]
    others = [it for it in scores if it not in vocabulary.trained and scores[it] >= _CANDIDATE_SCORE]
    if not Calibration.is_fitted(vocabulary.model):
        return trained + [it for it in others if scores[it] >= _CLEAR_SCORE]
    frame = np.append(dequantised(segment["embeddings"][row]), np.float32(1))
    log_odds = {it: float(_probe(vocabulary, it) @ frame) for it in others}
    named = [it for it in others if it in asked and log_odds[it] >= _ASKED_LOG_ODDS]
    # Look-alikes, such as a trumpet and a trombone, are clear together, and at most one of them is there.
    # So one is named only if it leads both by its log-odds and by its score.
    leader = max(log_odds, key=log_odds.__getitem__, default=None)
    clearest = [it for it in others[:1] if it == leader and log_odds[it] >= _CLEAR_LOG_ODDS]
    return list(dict.fromkeys(trained + named + clearest))


@functools.lru_cache(4_096)
def _probe(vocabulary: Vocabulary, concept: int) -> Array:
    calibration, embedding = calibration_of(vocabulary), vocabulary.embeddings[concept].astype(np.float32)
    return calibration.word_features(embedding, vocabulary).probe(calibration.words).astype(np.float32)
