"""Prints every method's mAP on every task that it fits, and paired tests of the thesis's claims."""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

from bench.data import tasks_in
from bench.tune import average_precisions
from vidence.client import Client
from vidence.common.errors import NotReady

FORMS = ("boolean", "scored", "hybrid")
WITH_WORDS = [f"{name}:form={form}" for form in FORMS for name in ("bag", "mrf")] + [
    "mrf:pair=min",
    "mrf:floor=0",
]
WITH_EXAMPLES = ["svm", *(f"svm:descriptor={it}" for it in ("average", "max", "pyramid", "deep"))]
WITH_EXAMPLES += ["svm:concepts=100", "svm-rank", "one-exemplar", "fusion", "learned-bag", "learned-mrf"]
# In each pair the thesis finds the first better, or for query-dependent concepts as good.
CLAIMS = [
    *(("svm", f"svm:descriptor={it}") for it in ("average", "max")),
    ("svm:descriptor=pyramid", "svm"),
    ("svm", "svm:concepts=100"),
    ("svm", "svm-rank"),
    ("one-exemplar", "svm"),
    ("fusion", "svm"),
    ("fusion", "svm:descriptor=deep"),
    *((f"mrf:form={form}", f"bag:form={form}") for form in FORMS),
    ("learned-mrf", "learned-bag"),
]

# Average precision by task and then by topic.
Results = dict[str, dict[str, float]]


def paired(first: Results, second: Results) -> tuple[float, float, int]:
    """The mean difference, its two-sided p by a paired t-test, and the number of events.

    Topics such as "dogs.0" and "dogs.1" are one event, and are averaged first.
    """
    by_event: dict[str, list[float]] = {}
    for task, topics in first.items():
        for topic, value in topics.items():
            by_event.setdefault(topic.partition(".")[0], []).append(value - second[task][topic])
    differences = [np.mean(values) for values in by_event.values()]
    return np.mean(differences), stats.ttest_1samp(differences, 0).pvalue, len(differences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="+", metavar="DATA LIBRARY", help="an indexed data folder")
    parser.add_argument("--methods", nargs="+", default=["auto", *WITH_WORDS, *WITH_EXAMPLES])
    arguments = parser.parse_args()
    results: dict[str, Results] = {}
    for data, library in zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True):
        with Client(library) as client:
            for method in arguments.methods:
                for task in tasks_in(data):
                    if method.startswith("auto") or task.has_examples != method.startswith(("bag", "mrf")):
                        try:
                            topics = average_precisions(client, task, method)
                        except NotReady as error:
                            print(f"{method}: {error}")
                            break
                        results.setdefault(method, {})[task.name] = topics
                        print(f"{method:24} {task.name:16} {np.mean(list(topics.values())):5.1f}", flush=True)
    for first, second in CLAIMS:
        if first in results and second in results:
            difference, p, events = paired(results[first], results[second])
            print(f"{first} − {second}: {difference:+.1f}, p = {p:.2g}, over {events} events")


if __name__ == "__main__":
    main()
