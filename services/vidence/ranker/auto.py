"""The default method. bench/tune.py chooses its weights.

Words and examples become one direction. The videos with the nearest microshots are the candidates. Each
is then scored by its best scene and its mean, and last the scores spread among candidates that look alike.
"""

from typing import Annotated, ClassVar

import numpy as np
import simsimd
from pydantic import Field

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.similarity import dot, unit
from vidence.common.vocabulary import Vocabulary
from vidence.ranker import concept_mapping, discriminant, evidence
from vidence.ranker.columns import rows_of
from vidence.ranker.method import Method, Plan, Reasons
from vidence.ranker.nearest import nearest_microshots
from vidence.ranker.query import Query
from vidence.ranker.scenes import scene_scores

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=0.001, le=1_000)]

_BACKGROUND_VIDEOS = 2_000
_CONCEPTS = 10
_NEIGHBOURS = 10
_SPREADING_STEPS = 10
# A positive example is taken to lie this many standard deviations up along the words' direction.
_DEVIATIONS = 4
# Keeps every video that was not a candidate below every one that was.
_NOT_A_CANDIDATE = -4


class Auto(Method):
    # With words alone.
    centring: Share = 0.3
    hubness: Share = 0.5
    words_spreading: Annotated[float, Field(ge=0, lt=1)] = 0
    # With examples.
    shrinkage: Positive = 3
    ridge: Positive = 1
    mean_share: Share = 0.5
    spreading: Annotated[float, Field(ge=0, lt=1)] = 0.3

    candidates: ClassVar[int] = 500

    def prepare(self, query: Query, vocabulary: Vocabulary) -> Plan:
        direction = np.zeros(vocabulary.embeddings.shape[1])
        if query.text:
            parts, weights = query.words
            direction = unit(weights @ parts - self.centring * vocabulary.mean)
        rejected = np.zeros(0, np.int64)
        if examples := query.examples:
            background = query.library.remembered(f"auto {self.shrinkage}", lambda: self._background(query))
            prior = direction / background.spread(direction) / _DEVIATIONS
            # A negative is held a little below the library's mean, which is at zero.
            targets = np.where(query.positive, 1, -0.1)
            direction = unit(discriminant.fit(background, examples["mean"], targets, self.ridge, prior))
            rejected = examples["keys"][~query.positive & ~query.marked]
        return {
            "direction": direction[None].astype(np.float16),
            "by_example": np.array(query.positive.any()),
            "rejected": rejected,
            "concepts": concept_mapping.of_query(query, vocabulary, _CONCEPTS),
        }

    def _background(self, query: Query) -> discriminant.Background:
        sample = query.library.sample("mean", _BACKGROUND_VIDEOS)
        assert query.examples
        means = np.concatenate([query.examples["mean"][:0], *(part["mean"] for part in sample.parts)])
        return discriminant.Background.of(means[sample.order], self.shrinkage)

    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        return nearest_microshots(segment, plan["direction"], wanted) + _NOT_A_CANDIDATE

    def features(self, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        rows, starts = rows_of(segment, "embeddings", videos)
        matches = np.maximum.reduceat(self._scenes(plan, segment, rows, vocabulary), starts[:-1])
        means = segment["mean"][videos]
        if plan["by_example"]:
            matches += self.mean_share * (dot(means, plan["direction"])[:, 0] - matches)
        return {"matches": matches, "means": means if self._spreading(plan) else means[:, :0]}

    def _scenes(self, plan: Plan, segment: Segment, rows: Array, vocabulary: Vocabulary) -> Array:
        embeddings, members, weights = (
            segment[it][rows] for it in ("embeddings", "scene_members", "scene_weights")
        )
        products = dot(embeddings, plan["direction"])[:, 0]
        if not plan["by_example"]:
            # Some pictures are near every text. Their nearness to their own top concepts shows which.
            top = vocabulary.embeddings[segment["frame_concepts"][rows, 0]]
            logs = np.log(np.maximum(segment["frame_scores"][rows], 1e-30))
            below_top = (logs[:, 0] - logs.mean(axis=1)) / vocabulary.logit_scale
            products -= self.hubness * (np.asarray(simsimd.dot(embeddings, top)) - below_top)
        return scene_scores(members, weights, products)

    def _spreading(self, plan: Plan) -> float:
        return self.spreading if plan["by_example"] else self.words_spreading

    def rerank(self, plan: Plan, features: Plan) -> Array:
        scores = features["matches"]
        if self._spreading(plan) and len(scores) > 4 * _NEIGHBOURS:
            scores = _spread(scores, features["means"], self._spreading(plan))
        # What the user has said no to comes last.
        lowered: Array = scores - np.isin(features["keys"], plan["rejected"]) * (np.ptp(scores) + 1e-3)
        return np.maximum(lowered, _NOT_A_CANDIDATE + 1.1)

    def explain(self, plan: Plan, segment: Segment, video: int, vocabulary: Vocabulary) -> Reasons:
        rows, _ = rows_of(segment, "embeddings", np.array([video]))
        return evidence.shared_concepts(
            segment, video, plan["concepts"], self._scenes(plan, segment, rows, vocabulary)
        )


def _spread(scores: Array, means: Array, share: float) -> Array:
    """Each score becomes a mix of its own and those of the candidates that look most like it."""
    centred = unit(means - means.mean(axis=0, dtype=np.float32))
    likeness = centred @ centred.T
    np.fill_diagonal(likeness, -1)
    neighbours = np.argpartition(-likeness, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    weights = np.maximum(np.take_along_axis(likeness, neighbours, axis=1), 1e-3) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    spread = scores
    for _ in range(_SPREADING_STEPS):
        spread = (1 - share) * scores + share * (weights * spread[neighbours]).sum(axis=1)
    return spread
