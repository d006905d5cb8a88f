"""The default method. bench/tune.py chooses its weights.

Words and examples become one direction. The videos with the nearest microshots are the candidates. Each
is then scored by its best scene and, if it is short, by its mean. With examples the scores then
spread among candidates that look alike.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from vidence.common.index.neighbours import nearest, scores_of, take
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dot, unit
from vidence.common.storage.arrays import Array
from vidence.ranker import evidence
from vidence.ranker.columns import rows_of
from vidence.ranker.methods import concept_mapping, discriminant
from vidence.ranker.methods.method import Method, Plan, Reasons
from vidence.ranker.methods.query import Query
from vidence.ranker.scenes import scene_scores

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=0.001, le=1_000)]

_BACKGROUND_VIDEOS = 2_000
_CONCEPTS = 10
_NEIGHBOURS = 10
_RIDGE = 1
# Past this length a mean hides a brief event, and soon counts for little.
_CLIP_SECONDS = 30
_SPREADING_STEPS = 10
# A positive example is taken to lie this many standard deviations up along the words' direction.
_DEVIATIONS = 8
# Words already find what looks unlike the examples, so with them the scores need to spread less.
_SPREADING_WITH_WORDS = 0.4
# Keeps every video that was not a candidate below every one that was.
_NOT_A_CANDIDATE = -4


class Auto(Method):
    # A text is near all other texts, whatever it says. Taking some of their mean away leaves its own.
    centring: Share = 0.3
    words_mean_share: Share = 0.25
    # With examples.
    shrinkage: Positive = 2
    mean_share: Share = 1
    spreading: Annotated[float, Field(ge=0, lt=1)] = 0.7
    # Find the candidates by reading every microshot, however large the library.
    exact: bool = False

    candidates: ClassVar[int] = 500

    def prepare(self, query: Query, vocabulary: Vocabulary) -> Plan:
        direction = np.zeros(vocabulary.embeddings.shape[1])
        if query.text:
            parts, weights = query.words
            direction = unit(weights @ parts - self.centring * vocabulary.mean)
        accepted = rejected = np.zeros(0, np.int64)
        if examples := query.examples:
            background = query.library.remembered(f"auto {self.shrinkage}", lambda: self._background(query))
            prior = direction / background.spread(direction) / _DEVIATIONS
            # A negative is held a little below the library's mean, which is at zero.
            targets = np.where(query.positive, 1, -0.1)
            direction = unit(discriminant.fit(background, examples["mean"], targets, _RIDGE, prior))
            accepted = examples["keys"][query.positive]
            rejected = examples["keys"][~query.positive & ~query.marked]
        return {
            "direction": direction[None].astype(np.float16),
            "by_example": np.array(query.positive.any()),
            "spreading": np.array(self.spreading * (_SPREADING_WITH_WORDS if query.text else 1), float),
            "accepted": accepted,
            "rejected": rejected,
            "concepts": concept_mapping.of_query(query, vocabulary, _CONCEPTS),
        }

    def _background(self, query: Query) -> discriminant.Background:
        sample = query.library.sample("mean", _BACKGROUND_VIDEOS)
        assert query.examples
        means = np.concatenate([query.examples["mean"][:0], *(part["mean"] for part in sample.parts)])
        return discriminant.Background.of(means[sample.order], self.shrinkage)

    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        products = dot(segment["embeddings"], plan["direction"])[:, 0]
        return np.maximum.reduceat(products, segment.offsets("embeddings")[:-1]) + _NOT_A_CANDIDATE

    def shortlist(
        self, plan: Plan, segments: Sequence[Segment], wanted: Sequence[Array], count: int
    ) -> list[tuple[Array, Array]]:
        found = nearest(
            segments, wanted, "embeddings", plan["direction"][0], count, exact=self.exact, one_per_video=True
        )
        inside = (found.segments == number for number in range(len(segments)))
        return [(found.videos[own], found.scores[own] + _NOT_A_CANDIDATE) for own in inside]

    def features(self, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        rows, starts = rows_of(segment, "embeddings", videos)
        matches, means = (
            np.maximum.reduceat(_scenes(plan, segment, rows), starts[:-1]),
            segment["mean"][videos],
        )
        seconds = np.add.reduceat(segment["seconds"][rows], starts[:-1])
        shortness = (_CLIP_SECONDS / np.maximum(seconds, _CLIP_SECONDS)) ** 3
        share = self.mean_share if plan["by_example"] else self.words_mean_share
        matches += share * shortness * (dot(means, plan["direction"])[:, 0] - matches)
        return {"matches": matches, "means": means if plan["by_example"] else means[:, :0]}

    def rerank(self, plan: Plan, features: Plan) -> Array:
        scores = features["matches"]
        if plan["by_example"] and len(scores) > 4 * _NEIGHBOURS:
            scores = _spread(scores, features["means"], float(plan["spreading"]))
        # What the user has said yes to comes first, and no to last.
        accepted, rejected = (np.isin(features["keys"], plan[name]) for name in ("accepted", "rejected"))
        judged: Array = scores + (accepted.astype(int) - rejected) * (np.ptp(scores) + 1e-3)
        return np.maximum(judged, _NOT_A_CANDIDATE + 1.1)

    def explain(self, plan: Plan, segment: Segment, video: int, vocabulary: Vocabulary) -> Reasons:
        rows, _ = rows_of(segment, "embeddings", np.array([video]))
        return evidence.shared_concepts(segment, video, plan["concepts"], _scenes(plan, segment, rows))


def _scenes(plan: Plan, segment: Segment, rows: Array) -> Array:
    products = scores_of(
        segment, rows, lambda _, block: dot(take(segment["embeddings"], block), plan["direction"])[:, 0]
    )
    return scene_scores(segment["scene_members"][rows], segment["scene_weights"][rows], products)


def _spread(scores: Array, means: Array, share: float) -> Array:
    """Each score becomes a mix of its own and those of the candidates that look most like it."""
    vectors = means.astype(np.float32)
    centred = unit(vectors - vectors.mean(axis=0))
    likeness = centred @ centred.T
    np.fill_diagonal(likeness, -1)
    near = likeness >= np.partition(likeness, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS, None]
    links = near * np.maximum(likeness, 1e-3)
    links *= links * links
    links = links + links.T
    roots = np.sqrt(links.sum(axis=1))
    links /= roots * roots[:, None]
    own = spread = (scores - scores.mean()).astype(np.float32)
    for _ in range(_SPREADING_STEPS):
        spread = (1 - share) * own + share * (links @ spread)
    mixed: Array = scores.mean() + spread.astype(np.float64)
    return mixed
