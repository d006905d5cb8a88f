"""Names the concepts that are probably in a frame. Its best concept is often only the least wrong one."""

import functools
from collections.abc import Collection

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.ranker.scoring.calibration import Calibration, calibration_of

# A frame's best concepts were picked from thousands, so they must reach far more than even odds as a query.
# One that the query itself names, in a likely moment, was not picked so.
_CLEAR_LOG_ODDS, _ASKED_LOG_ODDS = 6, 2
# Of the softmax over all concepts. The second is all that a model with no calibration has to go by.
_CANDIDATE_SCORE, _CLEAR_SCORE = 0.02, 0.3
# A trained concept's score ties with the frame's best at its SVM's boundary, and fades fast below it.
_TRAINED_SHARE = 0.05


def clear_concepts(
    vocabulary: Vocabulary, segment: Segment, row: int, asked: Collection[int] = ()
) -> list[int]:
    """Return one key frame's concepts, the clearest first. `asked` are those that the query names."""
    concepts, scores = (segment[it][row].tolist() for it in ("frame_concepts", "frame_scores"))
    frame, fitted = (
        np.append(segment["embeddings"][row], np.float32(1)),
        Calibration.is_fitted(vocabulary.model),
    )

    def is_clear(concept: int, score: float) -> bool:
        if concept in vocabulary.trained:
            return bool(score >= _TRAINED_SHARE * scores[0])
        if not fitted:
            return score >= _CLEAR_SCORE
        if concept in asked:
            return bool(_probe(vocabulary, concept) @ frame >= _ASKED_LOG_ODDS)
        return score >= _CANDIDATE_SCORE and bool(_probe(vocabulary, concept) @ frame >= _CLEAR_LOG_ODDS)

    # A record that awaits reindexing may name concepts that are gone.
    return [
        it for it, score in zip(concepts, scores, strict=True) if it < len(vocabulary) and is_clear(it, score)
    ]


@functools.lru_cache(4_096)
def _probe(vocabulary: Vocabulary, concept: int) -> Array:
    calibration, embedding = calibration_of(vocabulary), vocabulary.embeddings[concept].astype(np.float32)
    return calibration.word_features(embedding, vocabulary).probe(calibration.words).astype(np.float32)
