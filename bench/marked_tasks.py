"""Tasks for marked evidence, from a data set's known moments. A script makes the marks: they are simulated.

    python -m bench.marked_tasks DATA OUT

writes them for `vidence eval --judged-only`.
"""

import itertools
import json
import random
import sys
from pathlib import Path

from bench.data import Task, tasks_in
from vidence.client.tasks import Topic

NEGATIVE_MARKS = 10
_CLEARANCE_SECONDS = 2


def marked_tasks(source: Task) -> list[Task]:
    """One mark in the middle of the event, two from different videos, and the whole of one video."""
    ones = [(moment,) for moment in source.moments]
    twos = [
        pair for pair in itertools.combinations(source.moments, 2) if pair[0]["topic"] == pair[1]["topic"]
    ]
    return [_task(source, "1mark", ones), _task(source, "2marks", twos), _task(source, "unmarked", ones)]


def _task(source: Task, kind: str, queries: list[tuple[dict, ...]]) -> Task:
    topics, judgments = [], {}
    for moments in queries:
        event, own = moments[0]["topic"], [moment["video"] for moment in moments]
        marks = [f"{it['video']}@{(it['start'] + it['end']) / 2:.2f}" for it in moments]
        name = "-".join([event, *own])
        examples = own if kind == "unmarked" else marks
        topics.append(Topic(name, examples=tuple(examples), negatives=_negatives(source, event)))
        judgments[name] = {video: it for video, it in source.judgments[event].items() if video not in own}
    return Task(f"{source.name.split('-')[0]}-{kind}", topics, judgments, [])


def _negatives(source: Task, event: str) -> tuple[str, ...]:
    """Moments of other footage: in videos without the event, and before what they do show."""
    choices = random.Random(event)
    others = [it for it in source.moments if it["topic"] != event and it["start"] > _CLEARANCE_SECONDS]
    return tuple(
        f"{it['video']}@{choices.uniform(0, it['start'] - _CLEARANCE_SECONDS):.2f}"
        for it in choices.sample(others, min(NEGATIVE_MARKS, len(others)))
    )


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for task in (task for source in tasks_in(data) if source.moments for task in marked_tasks(source)):
        topics = [json.dumps(vars(topic)) + "\n" for topic in task.topics]
        (out / f"{task.name}.topics.jsonl").write_text("".join(topics))
        qrels = [
            f"{topic} 0 {video} {it}\n" for topic, own in task.judgments.items() for video, it in own.items()
        ]
        (out / f"{task.name}.qrels").write_text("".join(qrels))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
