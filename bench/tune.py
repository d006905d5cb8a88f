"""Chooses `auto`'s weights for examples by cross-validation over topics, and prints the held-out mAP."""

import argparse
import itertools
import zlib
from pathlib import Path

import numpy as np

from bench.data import Task, tasks_in
from vidence.client import Client, evaluation

FOLDS = 5
GRID = {"shrinkage": [0.7, 1.3, 3], "mean_share": [0.5, 1], "spreading": [0.4, 0.7]}


def average_precisions(client: Client, task: Task, method: str) -> dict[str, float]:
    return task.average_precisions({it.id: evaluation.rank(client, it, method) for it in task.topics})


def fold_of(topic: str) -> int:
    """Topics such as "dogs.0" and "dogs.1" share their relevant videos, and so share a fold."""
    return zlib.crc32(topic.partition(".")[0].encode()) % FOLDS


def cross_validate(methods: list[str], results: dict[str, list[dict[str, float]]]) -> None:
    """`results` has, for each task, each method's average precision by topic."""
    tables = {
        name: (np.array([list(it.values()) for it in rows]), np.array(list(map(fold_of, rows[0]))))
        for name, rows in results.items()
    }

    def best_without(fold: int) -> int:
        return int(sum(table[:, folds != fold].mean(axis=1) for table, folds in tables.values()).argmax())

    chosen = np.array([best_without(fold) for fold in range(FOLDS)])
    for number, method in enumerate(methods):
        means = " ".join(f"{table[number].mean():5.1f}" for table, _ in tables.values())
        print(f"{means}  {method}  chosen in {(chosen == number).sum()} folds")
    print(f"Best on all topics: {methods[best_without(-1)]}")
    for name, (table, folds) in tables.items():
        print(f"{name}: {table[chosen[folds], np.arange(len(folds))].mean():.1f} on held-out topics")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="+", metavar="DATA LIBRARY", help="an indexed data folder")
    arguments = parser.parse_args()
    methods = [
        "auto:" + ",".join(f"{name}={value}" for name, value in zip(GRID, values, strict=True))
        for values in itertools.product(*GRID.values())
    ]
    results = {}
    for data, library in zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True):
        with Client(library) as client:
            for task in tasks_in(data):
                if task.has_examples:
                    results[task.name] = [average_precisions(client, task, method) for method in methods]
    cross_validate(methods, results)


if __name__ == "__main__":
    main()
