"""Measures what a second look regains on a library of fast quality, and how well its moments fit."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from bench.data import Task, tasks_in
from bench.moments import of_first_moment
from vidence.client import Client, Hits
from vidence.client.evaluation import ranking_of


def report(title: str, task: Task, results: dict[str, Hits]) -> float:
    mean_ap = task.mean_ap({topic: ranking_of(hits) for topic, hits in results.items()})
    overlaps = [
        next(
            (of_first_moment(hit, event) for hit in results[event["topic"]] if hit.name == event["video"]), 0
        )
        for event in task.moments
    ]
    print(f"{title}: mAP {mean_ap:.1f}, mean IoU {statistics.fmean(overlaps):.2f}")
    return mean_ap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tasks/, one of which has moments")
    parser.add_argument("fast", type=Path, help="its videos indexed at fast quality, and never looked at")
    parser.add_argument("thorough", type=Path, help="the same at thorough quality")
    parser.add_argument("--budget", type=float, help="seconds for each topic")
    arguments = parser.parse_args()
    [task] = [it for it in tasks_in(arguments.data) if it.moments]
    scores = {}
    with tempfile.TemporaryDirectory() as scratch:
        for quality in ("thorough", "fast"):
            with Client(shutil.copytree(getattr(arguments, quality), Path(scratch, quality))) as client:
                results = {it.id: client.search(it.text, limit=None) for it in task.topics}
            scores[quality] = report(quality, task, results)
        with Client(Path(scratch, "fast")) as client:
            for topic in task.topics:
                started, size = time.perf_counter(), len(results[topic.id])
                *_, last = client.look_closer(topic.text, budget_seconds=arguments.budget, limit=size)
                results[topic.id], seconds = last, time.perf_counter() - started
                print(f"  {topic.id}: {last.looked_at_seconds:.0f} s of footage in {seconds:.1f} s")
    regained = report("fast, after a second look", task, results) - scores["fast"]
    print(f"It regains {regained / (scores['thorough'] - scores['fast']):.0%} of the difference.")


if __name__ == "__main__":
    main()
