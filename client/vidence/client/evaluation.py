"""Scores rankings against judgments, as trec_eval does."""

from collections.abc import Iterator, Mapping, Sequence

from vidence.client.client import Client
from vidence.client.documents import Documents, Ranking
from vidence.client.tasks import Topic
from vidence.client.values import Hit
from vidence.common.errors import InvalidInput, NotFound
from vidence.common.escapes import plain
from vidence.common.sources.qrels import Judgments

# The cut-offs of Bhattacharya, Yu and Chang (2014), section 5.2.
MEASURES = ("AP", *(f"P@{k}" for k in (5, 10, 15, 20, 30, 40, 60, 80, 100)))


def hits_for(client: Client, topic: Topic, method: str = "") -> list[Hit]:
    try:
        return client.search(
            topic.text,
            like=topic.examples,
            unlike=topic.negatives,
            method=method,
            limit=None,
            scores_only=True,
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
    import ir_measures  # slow to import

    # Its own parser of names fails on Python 3.14.
    measures = (ir_measures.AP if name == "AP" else ir_measures.P @ int(name[2:]) for name in MEASURES)
    names = {it(judged_only=judged_only): name for it, name in zip(measures, MEASURES, strict=True)}
    judged = {topic: judgments[topic] for topic in rankings if topic in judgments}
    scores = {topic: dict.fromkeys(MEASURES, 0.0) for topic in judged}
    for result in ir_measures.pytrec_eval.iter_calc(list(names), judged, dict(rankings)):
        scores[result.query_id][names[result.measure]] = result.value
    return scores


def unranked_relevant(rankings: Mapping[str, Ranking], judgments: Judgments) -> set[str]:
    return {
        name
        for topic, ranking in rankings.items()
        for name, relevance in judgments.get(topic, {}).items()
        if relevance > 0 and name not in ranking
    }
