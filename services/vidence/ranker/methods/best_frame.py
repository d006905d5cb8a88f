"""The plain baseline: each video's highest cosine of a microshot with the words."""

import numpy as np

from vidence.common.index.columns import rows_of
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array
from vidence.ranker.blocks import map_blocks, widened
from vidence.ranker.methods import concept_mapping
from vidence.ranker.methods.method import Plan, ThesisMethod
from vidence.ranker.methods.query import PreparingQuery

_ROWS_AT_ONCE = 2_048


class BestFrame(ThesisMethod):
    def prepare(self, query: PreparingQuery, vocabulary: Vocabulary) -> Plan:
        parts, weights = query.words
        direction = unit(weights @ parts).astype(np.float32)
        return {"direction": direction, "concepts": concept_mapping.of_query(query, vocabulary)}

    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        def of_block(videos: Array) -> Array:
            rows, starts = rows_of(segment, "embeddings", videos)
            # Row by row, because a product of matrices rounds a row by where it lies.
            frames = widened(segment["embeddings"][rows])
            cosines = np.vecdot(frames, plan["direction"]) / np.sqrt(np.vecdot(frames, frames))
            return np.maximum.reduceat(cosines, starts[:-1])

        scores, videos = np.zeros(len(segment)), np.flatnonzero(wanted)
        scores[videos] = np.concatenate(map_blocks(of_block, segment, "embeddings", videos, _ROWS_AT_ONCE))
        return scores
