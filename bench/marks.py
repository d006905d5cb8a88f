"""The mAP of methods on example tasks, with simulated marks.

    python -m bench.marks DATA LIBRARY TASK[,TASK...] METHOD...

The long set has the tasks of bench.marked_tasks. In another task, "NAME@" marks the middle of each
example, and adds ten negative marks in videos that are judged not relevant.
"""

import dataclasses
import functools
import random
import re
import statistics
import sys
import time
from pathlib import Path

from bench.data import Task, tasks_in
from bench.marked_tasks import NEGATIVE_MARKS, marked_tasks
from vidence.client import Client


def with_marks(task: Task, client: Client) -> Task:
    @functools.cache
    def middle(name: str) -> str:
        return f"{name}@{client.get(name).duration_seconds / 2:.2f}"

    topics, judgments = [], {}
    for topic in task.topics:
        own = task.judgments[topic.id]
        others = random.Random(0).sample(sorted(name for name in own if not own[name]), NEGATIVE_MARKS)
        marks = {"examples": tuple(map(middle, topic.examples)), "negatives": tuple(map(middle, others))}
        topics.append(dataclasses.replace(topic, **marks))
        judgments[topic.id] = {name: it for name, it in own.items() if name not in others}
    return Task(f"{task.name}@", topics, judgments, [])


def report(client: Client, task: Task, method: str) -> None:
    rankings, seconds, dropped = {}, [], []
    for topic in task.topics:
        started, unlike = time.monotonic(), topic.negatives if "reject" in method else ()
        hits = client.search(like=topic.examples, unlike=unlike, method=method, limit=None, scores_only=True)
        seconds.append(time.monotonic() - started)
        rankings[topic.id] = {hit.name: -float(place) for place, hit in enumerate(hits)}
        for some, every in re.findall(r"dropped (\d+) of (\d+)", " ".join(hits.notes).replace(",", "")):
            dropped.append(int(some) / int(every))
    share = f"  {statistics.fmean(dropped):.0%} dropped" if dropped else ""
    milliseconds = 1000 * statistics.median(seconds)
    print(
        f"{task.name:16} {method:55} {task.mean_ap(rankings):5.1f} {milliseconds:5.0f} ms{share}", flush=True
    )


def main(data: str, library: str, names: str, *methods: str) -> None:
    tasks = tasks_in(Path(data))
    by_name = {task.name: task for it in tasks for task in [it, *(marked_tasks(it) if it.moments else [])]}
    with Client(library) as client:
        for name in names.split(","):
            task = by_name[name.removesuffix("@")]
            task = with_marks(task, client) if name.endswith("@") else task
            for method in methods:
                report(client, task, method)


if __name__ == "__main__":
    main(*sys.argv[1:])
