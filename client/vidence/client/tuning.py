"""Runs a task against a library, to choose a method and a threshold."""

import statistics
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from vidence.client import evaluation
from vidence.client.client import Client
from vidence.client.documents import Documents, Ranking
from vidence.client.examples import Example
from vidence.client.tasks import Topic
from vidence.client.values import Filter, Hit
from vidence.common.errors import InvalidInput, NotFound
from vidence.common.sources.qrels import Judgments, document_id

THRESHOLDS = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True)
class AtThreshold:
    """What counts as a match from this probability on."""

    threshold: float
    matches: int
    correct: int
    precision: float | None  # None with no matches
    recall: float | None  # None with no relevant video


@dataclass(frozen=True)
class Comparison:
    method: str
    baseline: str
    difference: float  # in mean average precision
    p_value: float
    paired_by: str  # "topic", or "video" if there is only one topic


@dataclass(frozen=True)
class Evaluation:
    judgments: Judgments  # those that count
    rankings: dict[str, dict[str, Ranking]]  # by method and topic
    probabilities: dict[str, Ranking]  # by topic, from the lowest threshold on. No method changes them.
    judged_only: bool

    def scores(self, method: str) -> dict[str, dict[str, float]]:
        """Each measure by topic."""
        return evaluation.measure(self.rankings[method], self.judgments, judged_only=self.judged_only)

    def by_threshold(self, *topics: str) -> list[AtThreshold]:
        """Of these topics' videos pooled, or of all."""
        found, relevant = [], 0
        for topic in topics or self.probabilities:
            grades, probabilities = self.judgments[topic], self.probabilities[topic]
            relevant += sum(grade > 0 for grade in grades.values())
            counted = evaluation.in_order(probabilities, grades, judged_only=self.judged_only)
            found += [(probabilities[name], grades.get(name, 0) > 0) for name in counted]
        rows = []
        for threshold in THRESHOLDS:
            matches = [is_right for probability, is_right in found if probability >= threshold]
            shares = (sum(matches) / whole if whole else None for whole in (len(matches), relevant))
            rows.append(AtThreshold(threshold, len(matches), sum(matches), *shares))
        return rows

    def comparisons(self) -> list[Comparison]:
        """Each later method against the first."""
        baseline, *others = self.rankings
        return [self._compared(method, baseline) for method in others]

    def _compared(self, method: str, baseline: str) -> Comparison:
        from vidence.client import significance  # slow to import

        ours, theirs = ([it["AP"] for it in self.scores(name).values()] for name in (method, baseline))
        difference = statistics.fmean(ours) - statistics.fmean(theirs)
        if len(ours) > 1:
            return Comparison(method, baseline, difference, significance.over_topics(ours, theirs), "topic")
        [(topic, grades)] = self.judgments.items()
        first, second = (
            evaluation.in_order(self.rankings[name][topic], grades, judged_only=self.judged_only)
            for name in (method, baseline)
        )
        relevant = {name for name, grade in grades.items() if grade > 0}
        return Comparison(
            method, baseline, difference, significance.over_videos(first, second, relevant), "video"
        )


def event_task(client: Client, events: Iterable[str]) -> tuple[list[Topic], Judgments]:
    """Saved events as topics, with their labels as the judgments."""
    topics = [Topic(document_id(name), event=name) for name in dict.fromkeys(events)]
    judgments = {
        it.id: {video: int(label) for video, label in client.labels(it.event).items()} for it in topics
    }
    for topic in topics:
        if not judgments[topic.id]:
            raise InvalidInput(
                f"The event '{topic.event}' has no labels: import some with 'vidence events label'."
            )
    return topics, judgments


def evaluate(
    client: Client,
    topics: Sequence[Topic],
    judgments: Judgments,
    *,
    methods: Sequence[str] = ("",),
    where: Filter = Filter(),
    judged_only: bool = False,
    keep_examples: bool = False,
) -> Evaluation:
    """A topic's own examples, and videos that fail the filter, are neither ranked nor judged."""
    videos = list(client.videos())
    documents, outside = Documents(videos), set[str]()
    if where != Filter():
        outside = {it.video_id for it in videos} - {it.video_id for it in client.videos(where)}
    result = Evaluation({}, {method: {} for method in methods}, {}, judged_only)
    for topic in topics:
        left_out = outside if keep_examples else outside | _own_examples(client, topic)
        grades = {
            name: it
            for name, it in judgments.get(topic.id, {}).items()
            if documents.video_id(name) not in left_out
        }
        for method, rankings in result.rankings.items():
            hits = _without(evaluation.hits_for(client, topic, method, where), left_out)
            rankings[topic.id] = documents.ranking(hits, grades)
        if grades:
            probable = _without(evaluation.hits_for(client, topic, "auto", where, THRESHOLDS[0]), left_out)
            hits = [replace(hit, score=hit.probability or 0) for hit in probable]
            result.judgments[topic.id], result.probabilities[topic.id] = (
                grades,
                documents.ranking(hits, grades),
            )
    if not result.judgments:
        raise InvalidInput(
            "No judged video is left, without the topics' own examples and what fails the filters."
        )
    return result


def _without(hits: Iterable[Hit], video_ids: set[str]) -> list[Hit]:
    return [hit for hit in hits if hit.video_id not in video_ids]


def _own_examples(client: Client, topic: Topic) -> set[str]:
    own = set()
    for example in (*topic.examples, *topic.negatives):
        with suppress(NotFound, InvalidInput):  # an outside file, or a name that the search will refuse
            own.add(client.get(str(Example.parse(example).source)).video_id)
    if topic.event:
        event = client.event(topic.event)
        own |= {it.video_id for it in (*event.like, *event.unlike) if it.video_id}
    return own
