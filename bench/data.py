"""A benchmark's data folder: videos/, and tasks/NAME.topics.jsonl with NAME.qrels."""

import json
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vidence.client.evaluation import Ranking, measure
from vidence.client.tasks import Topic, read_qrels, read_topics
from vidence.common.sources.qrels import Judgments


@dataclass(frozen=True)
class Task:
    name: str
    topics: list[Topic]
    judgments: Judgments
    # Where known, each relevant video's topic, and the start and end of the event in it.
    moments: list[dict]

    @property
    def has_examples(self) -> bool:
        return any(topic.examples for topic in self.topics)

    @property
    def judged_only(self) -> bool:
        """Examples are left out of their tasks' judgments, and `everyday` leaves out what its captions do."""
        return self.has_examples or self.name == "everyday"

    def average_precisions(self, rankings: Mapping[str, Ranking]) -> dict[str, float]:
        """In points."""
        scores = measure(rankings, self.judgments, judged_only=self.judged_only)
        return {topic: 100 * values["AP"] for topic, values in scores.items()}

    def mean_ap(self, rankings: Mapping[str, Ranking]) -> float:
        return statistics.fmean(self.average_precisions(rankings).values())


def videos_in(data: Path) -> list[Path]:
    return sorted((data / "videos").iterdir())


def tasks_in(data: Path) -> list[Task]:
    tasks = []
    for path in sorted((data / "tasks").glob("*.topics.jsonl")):
        name = path.name.removesuffix(".topics.jsonl")
        moments = path.with_name(f"{name}.moments.jsonl")
        known = [json.loads(line) for line in moments.read_text().splitlines()] if moments.exists() else []
        tasks.append(Task(name, read_topics(path), read_qrels(path.with_name(f"{name}.qrels")), known))
    return tasks
