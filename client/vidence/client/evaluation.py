"""Scores rankings against judgments, as trec_eval does."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vidence.client.client import Client
from vidence.client.documents import Documents, Ranking
from vidence.client.tasks import Topic
from vidence.client.values import Filter, Hit
from vidence.common.errors import InvalidInput, NotFound
from vidence.common.escapes import plain
from vidence.common.sources.qrels import Judgments

# The cut-offs of Bhattacharya, Yu and Chang (2014), section 5.2.
_CUTOFFS = (5, 10, 15, 20, 30, 40, 60, 80, 100)
MEASURES = ("AP", *(f"P@{k}" for k in _CUTOFFS))


def hits_for(
    client: Client,
    topic: Topic,
    method: str = "",
    where: Filter = Filter(),
    min_probability: float | None = None,
) -> list[Hit]:
    """Only with `min_probability` do the hits have probabilities."""
    try:
        return client.search(
            topic.text,
            like=topic.examples,
            unlike=topic.negatives,
            event=topic.event,
            method=method,
            where=where,
            min_probability=min_probability,
            limit=None,
            scores_only=not min_probability,
        )
    except (InvalidInput, NotFound) as error:
        raise type(error)(f"Topic {topic.id}: {error}") from None


def rank(client: Client, topic: Topic, method: str = "") -> Ranking:
    return ranking_of(hits_for(client, topic, method))


def ranking_of(hits: Sequence[Hit]) -> Ranking:
    """For hits that hold the whole library, and judgments that give file names."""
    return Documents(hits).ranking(hits)


def run_lines(rankings: Mapping[str, Ranking]) -> Iterator[str]:
    for topic, ranking in rankings.items():
        for position, (name, score) in enumerate(ranking.items(), 1):
            yield f"{plain(topic)} Q0 {plain(name)} {position} {score!r} vidence\n"


def measure(
    rankings: Mapping[str, Ranking], judgments: Judgments, *, judged_only: bool
) -> dict[str, dict[str, float]]:
    """Each measure by topic, for the topics that have judgments."""
    return {
        topic: _measure_topic(ranking, judgments[topic], judged_only=judged_only)
        for topic, ranking in rankings.items()
        if topic in judgments
    }


def in_order(ranking: Ranking, grades: Mapping[str, int], *, judged_only: bool) -> list[str]:
    """As in trec_eval, scores are float32, a tie goes to the later name, and a grade under 0 is none."""
    counted = (name for name in ranking if grades.get(name, -1) >= 0 or not judged_only)
    return sorted(counted, key=lambda name: (np.float32(ranking[name]), name), reverse=True)


def _measure_topic(ranking: Ranking, grades: Mapping[str, int], *, judged_only: bool) -> dict[str, float]:
    order = in_order(ranking, grades, judged_only=judged_only)
    ranks = [rank for rank, name in enumerate(order, 1) if grades.get(name, 0) > 0]
    relevant = sum(grade > 0 for grade in grades.values())
    average = sum(found / rank for found, rank in enumerate(ranks, 1)) / max(1, relevant)
    return {"AP": average} | {f"P@{k}": sum(rank <= k for rank in ranks) / k for k in _CUTOFFS}


def unranked_relevant(rankings: Mapping[str, Ranking], judgments: Judgments) -> set[str]:
    return {
        name
        for topic, ranking in rankings.items()
        for name, relevance in judgments.get(topic, {}).items()
        if relevance > 0 and name not in ranking
    }
