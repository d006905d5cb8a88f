"""Prints R@1, R@5 and R@10 for a task in which each topic has one right video, as MSR-VTT is reported.

Only the videos that are right for some topic compete, whatever else the library holds.
"""

import argparse
from pathlib import Path

import numpy as np

from bench.data import tasks_in
from vidence.client import Client, evaluation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("library", type=Path, help="an index of its videos")
    parser.add_argument("--task", default="captions-text")
    arguments = parser.parse_args()
    [task] = (it for it in tasks_in(arguments.data) if it.name == arguments.task)
    right = {topic: max(judged, key=judged.__getitem__) for topic, judged in task.judgments.items()}
    rivals, ranks = set(right.values()), []
    with Client(arguments.library) as client:
        for topic in task.topics:
            scores = evaluation.rank(client, topic)
            ranks.append(sum(scores[name] >= scores[right[topic.id]] for name in rivals))
    recalls = ", ".join(f"R@{k} {100 * np.mean(np.array(ranks) <= k):.1f}" for k in (1, 5, 10))
    print(f"{len(ranks)} topics among {len(rivals)} videos: {recalls}")


if __name__ == "__main__":
    main()
