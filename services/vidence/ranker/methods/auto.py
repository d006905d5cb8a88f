"""The default method. bench/tune.py chooses its weights.

With words alone it ranks by the scorer's probability. With examples the library informs the order too, among
the likely videos and among the others: a discriminant scores each by its best scene and, if it is short, by
its mean, and the scores then spread among candidates that look alike.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from vidence.common.index.neighbours import nearest, take
from vidence.common.index.segment import Segment
from vidence.common.query.likely import LIKELY
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array
from vidence.internal.v1.ranker_pb2 import Rank
from vidence.ranker import ranking
from vidence.ranker.blocks import widened
from vidence.ranker.methods import concept_mapping, discriminant
from vidence.ranker.methods.method import Plan, RankingMethod
from vidence.ranker.methods.query import PreparingQuery
from vidence.ranker.ranking import Tier
from vidence.ranker.scoring.calibration import CERTAIN, calibration_of, probability
from vidence.ranker.scoring.frames import Frames
from vidence.ranker.scoring.scorer import Scorer, Verdicts
from vidence.ranker.track_candidates import track_candidates

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=0.001, le=1_000)]

_BACKGROUND_VIDEOS = 2_000
_NEIGHBOURS = 10
_RIDGE = 1
_SPREADING_STEPS = 10
# A positive example is taken to lie this many standard deviations up along the words' direction.
_DEVIATIONS = 8
# Words already find what looks unlike the examples, so with them the scores need to spread less.
_SPREADING_WITH_WORDS = 0.4
# Up to this many microshots, a shard scores every video. Past it, the nearest microshots name the videos.
_SCORED_MICROSHOTS = 25_000
# Past the candidates, a large shard's videos come in rings: the so many nearest, and last all the others.
_RINGS = (2_000, 8_000, 32_000)


class Auto(RankingMethod):
    # These weigh the library's part in the order, which it has only with examples.
    # A text is near all other texts, whatever it says. Taking some of their mean away leaves its own.
    centring: Share = 0.3
    shrinkage: Positive = 1.3
    mean_share: Share = 1
    spreading: Annotated[float, Field(ge=0, lt=1)] = 0.7
    # Score every video, however large the library.
    exact: bool = False

    candidates: ClassVar[int] = 500

    def prepare(self, query: PreparingQuery, vocabulary: Vocabulary) -> Plan:
        assert query.examples
        nameable = calibration_of(vocabulary).nameable
        background = query.library.remembered(
            f"auto {self.shrinkage}", lambda: self._background(query, nameable)
        )
        prior = np.zeros(vocabulary.embeddings.shape[1])
        if query.text:
            parts, weights = query.words
            prior = unit(weights @ parts - self.centring * vocabulary.mean)
            prior /= background.spread(prior) * _DEVIATIONS
        # A negative is held a little below the library's mean, which is at zero.
        targets = np.where(query.positive, 1, -0.1)
        direction = discriminant.fit(
            background, nameable(widened(query.examples["mean"])), targets, _RIDGE, prior
        )
        return {
            "direction": unit(nameable(direction))[None].astype(np.float16),
            "spreading": np.array(self.spreading * (_SPREADING_WITH_WORDS if query.text else 1), float),
            "concepts": concept_mapping.of_query(query, vocabulary),
        }

    def _background(
        self, query: PreparingQuery, nameable: Callable[[Array], Array]
    ) -> discriminant.Background:
        sample = query.library.sample("mean", _BACKGROUND_VIDEOS)
        assert query.examples
        means = np.concatenate([query.examples["mean"][:0], *(part["mean"] for part in sample.parts)])
        return discriminant.Background.of(nameable(widened(means[sample.order])), self.shrinkage)

    def retrieve(
        self, plan: Plan, scorer: Scorer, searched: Sequence[tuple[Segment, Array]], count: int
    ) -> tuple[ranking.Rows, list[bool]]:
        """One shard's best videos, with what `rerank` needs of them, and `ScoreResponse.steps_seen`."""
        parts, by_step = [], [np.full((1, len(scorer.events)), -np.inf)]
        shortlists = self._shortlists(plan.get("direction"), scorer, searched, count)
        for (segment, _), videos in zip(searched, shortlists, strict=True):
            verdicts = scorer.score(segment, videos)
            by_step.append(verdicts.by_step)
            rows = ranking.rows_of_videos(segment, videos, standing(verdicts, Tier.RETRIEVED))
            if "direction" in plan and len(videos):
                frames = Frames(segment, videos)
                scenes, towards_mean = frames.products(plan["direction"])
                matches = frames.best(scenes + self.mean_share * towards_mean)[:, 0]
                tiers = np.floor(rows["scores"])
                tiers[(tiers == Tier.RETRIEVED) & (rows["scores"] >= LIKELY)] = Tier.LIKELY
                rows |= {
                    "scores": tiers + _fraction(matches),
                    "matches": matches,
                    "means": take(segment["mean"], videos),
                }
            parts.append(rows)
        steps = np.concatenate(by_step)
        seen = probability(np.append(steps.max(axis=0), steps.min(axis=1).max())) >= LIKELY
        return ranking.merged(parts, count), seen.tolist()

    def rest(
        self,
        scorer: Scorer,
        searched: Sequence[tuple[Segment, Array]],
        candidates: Array,
        after: Rank | None,
        limit: int,
    ) -> ranking.Rows:
        """A page of the videos whose keys are not among the candidates, ring by ring.

        Each ring has a band of the tier to itself, so a video that an inner ring missed still gets its turn.
        """
        total = sum(np.count_nonzero(wanted) for _, wanted in searched)
        counts = [] if self._scores_all(searched) else [it for it in _RINGS if 4 * it < total]
        left = [wanted & ~np.isin(segment["keys"], candidates) for segment, wanted in searched]
        # A rejected video comes last, in whichever ring it lies.
        judged = any(len(event.judged_keys) for event in scorer.events)
        parts: list[ranking.Rows] = []
        for ring, count in enumerate([*counts, 0]):
            inside = self._shortlists(None, scorer, searched, count) if count else map(np.flatnonzero, left)
            floor = Tier.UNRETRIEVED + (len(counts) - ring) / (len(counts) + 1)
            for (segment, _), unlisted, videos in zip(searched, left, inside, strict=True):
                own = videos[unlisted[videos]]
                unlisted[own] = False
                if after is not None and Tier.UNRETRIEVED <= after.score < floor and not judged:
                    continue  # earlier pages have had them
                scores = standing(scorer.score(segment, own), Tier.UNRETRIEVED)
                in_tier = scores >= Tier.UNRETRIEVED
                scores[in_tier] = floor + (scores[in_tier] - Tier.UNRETRIEVED) / (len(counts) + 1)
                parts.append(ranking.page(segment, own, scores, after, limit))
            if sum(np.count_nonzero(it["scores"] >= floor) for it in parts) >= limit:
                break
        return ranking.merged(parts, limit)

    def _scores_all(self, searched: Sequence[tuple[Segment, Array]]) -> bool:
        shares = (len(it["embeddings"]) * np.count_nonzero(wanted) / len(it) for it, wanted in searched)
        return self.exact or bool(sum(shares) <= _SCORED_MICROSHOTS)

    def _shortlists(
        self, direction: Array | None, scorer: Scorer, searched: Sequence[tuple[Segment, Array]], count: int
    ) -> list[Array]:
        """For each segment, the ascending videos that are worth scoring."""
        if self._scores_all(searched):
            return [np.flatnonzero(wanted) for _, wanted in searched]
        segments, allowed = zip(*searched, strict=True)
        directions = scorer.retrieval_directions() if direction is None else direction
        found = [
            nearest(segments, allowed, "embeddings", it, count, one_per_video=True)
            for it in directions
            if it.any()
        ]
        by_other_tracks = track_candidates(
            [it for event in scorer.clauses for it in event.each()], searched, count
        )
        shortlists = []
        for number, (segment, wanted) in enumerate(searched):
            named = [
                segment.locate(scorer.accepted_keys),
                *(it[number] for it in by_other_tracks),
                *(it.videos[it.segments == number] for it in found),
            ]
            videos = np.unique(np.concatenate(named))
            shortlists.append(videos[wanted[videos]])
        return shortlists

    def rerank(self, plan: Plan, best: ranking.Rows, vocabulary: Vocabulary) -> ranking.Rows:
        """Rejected videos are left to follow all others, even those that were not candidates."""
        scores = best["scores"]
        if "matches" in best and len(scores) > 4 * _NEIGHBOURS:
            means = calibration_of(vocabulary).nameable(widened(best["means"]))
            scores = np.floor(scores) + _fraction(_spread(best["matches"], means, float(plan["spreading"])))
        kept = scores >= Tier.RETRIEVED
        rows = {"keys": best["keys"][kept], "tie_breaks": best["tie_breaks"][kept], "scores": scores[kept]}
        return ranking.merged([rows], self.candidates)


def standing(verdicts: Verdicts, tier: Tier) -> Array:
    """(videos,) scores in the order of probability, with minus infinity where the steps cannot fit."""
    tiers = np.where(verdicts.rejected, Tier.REJECTED, tier)
    if tier == Tier.RETRIEVED:
        tiers[verdicts.log_odds >= CERTAIN] = Tier.ACCEPTED
    possible = verdicts.log_odds > -np.inf
    return np.where(possible, tiers + _fraction(np.where(possible, verdicts.log_odds, 0)), -np.inf)


def _fraction(scores: Array) -> Array:
    """Between 0 and 1, and a half at zero. A probability would round to 1, and so tie clear hits."""
    fraction: Array = 0.5 + scores / (2 * np.abs(scores) + 4)
    return fraction


def _spread(scores: Array, means: Array, share: float) -> Array:
    """Each score becomes a mix of its own and those of the candidates that look most like it."""
    centred = unit(means - means.mean(axis=0))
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
