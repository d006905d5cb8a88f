"""Indexes a data folder with the tuned baseline and with Vidence, and prints speed, memory and mAP."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench import processes
from bench.data import Task, tasks_in, videos_in
from bench.tuned_baseline import TunedImageTower
from vidence.cli.output import print_table
from vidence.client import Client, evaluation
from vidence.common.settings import load_settings
from vidence.common.storage.arrays import Array
from vidence.detector.model import load_model

_SEARCH_REPEATS = 3
_QUERY = "a dog running on a beach"

Column = dict[str, str]


def search_seconds(*command: str | Path) -> str:
    times = (processes.run(*command, _QUERY).seconds for _ in range(_SEARCH_REPEATS))
    return f"{statistics.median(times):.2f}"


def moments_in_event(client: Client, task: Task) -> int:
    """The videos in which the peak of the first moment lies in the event."""
    hits = {
        (topic.id, hit.name): hit for topic in task.topics for hit in client.search(topic.text, limit=None)
    }
    firsts = [(known, hits[known["topic"], known["video"]].moments[0]) for known in task.moments]
    return sum(known["start"] <= first.peak_seconds <= known["end"] for known, first in firsts)


def baseline_accuracy(embeddings: dict[str, Array], tasks: list[Task], scratch: Path) -> Column:
    from bench.baseline_ranking import BaselineRanker  # PyTorch is slow to import

    np.savez(scratch / "baseline.npz", **embeddings)
    ranker, search = BaselineRanker(embeddings), (sys.executable, "-m", "bench.baseline")
    column = {"one-shot search, seconds": search_seconds(*search, scratch / "baseline.npz")}
    return column | {f"mAP {task.name}": f"{ranker.mean_ap(task):.1f}" for task in tasks}


def accuracy(library: Path, tasks: list[Task]) -> Column:
    column = {"one-shot search, seconds": search_seconds(processes.VIDENCE, "search", "--library", library)}
    with Client(library) as client:
        for task in tasks:
            rankings = {topic.id: evaluation.rank(client, topic) for topic in task.topics}
            column[f"mAP {task.name}"] = f"{task.mean_ap(rankings):.1f}"
            if task.moments:
                column[f"first moment in the event, of {len(task.moments)}"] = str(
                    moments_in_event(client, task)
                )
    return column


def compare(
    tower: TunedImageTower, videos: list[Path], tasks: list[Task], qualities: list[str], scratch: Path
) -> None:
    started, cpu_started = time.perf_counter(), time.process_time()
    embeddings = tower.index(videos)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    columns = [
        {
            "": f"baseline, {tower.precision}",
            "frames embedded": f"{sum(map(len, embeddings.values())):,}",
            "seconds": f"{seconds:.1f}",
            "CPU seconds": f"{cpu_seconds:.1f}",
        }
        | (baseline_accuracy(embeddings, tasks, scratch) if tasks else {})
    ]
    for quality in qualities:
        library = scratch / quality
        cost = processes.run(processes.VIDENCE, "index", *videos, "--quality", quality, "--library", library)
        with Client(library) as client:
            frames = client.status().microshots
        columns.append(
            {
                "": quality,
                "frames embedded": f"{frames:,}",
                "seconds": f"{cost.seconds:.1f}",
                "  times as fast": f"{seconds / cost.seconds:.2f}",
                "CPU seconds": f"{cost.cpu_seconds:.1f}",
                "  times as little": f"{cpu_seconds / cost.cpu_seconds:.2f}",
                "peak memory, MB": f"{cost.peak_bytes / 1e6:,.0f}",
            }
            | (accuracy(library, tasks) if tasks else {})
        )
    rows = [(name, *(column.get(name, "") for column in columns)) for name in columns[-1]]
    print_table(rows, right_aligned=range(1, len(columns) + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/, and for accuracy tasks/")
    parser.add_argument("--every", type=int, default=1, help="time only every so many videos")
    parser.add_argument("--each-file", action="store_true", help="time each file alone")
    parser.add_argument("--quality", nargs="+", default=["default"], choices=["fast", "default", "thorough"])
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the libraries")
    arguments = parser.parse_args()
    videos = videos_in(arguments.data)[arguments.every // 2 :: arguments.every]
    tasks = [] if arguments.every > 1 or arguments.each_file else tasks_in(arguments.data)
    # Neither side is timed while it downloads and builds its model.
    load_model(load_settings())
    tower = TunedImageTower()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.keep or Path(temporary)
        scratch.mkdir(exist_ok=True)
        if not arguments.each_file:
            compare(tower, videos, tasks, arguments.quality, scratch)
        for video in videos if arguments.each_file else ():
            print(f"\n{video.name}")
            compare(tower, [video], tasks, arguments.quality, scratch / video.name)


if __name__ == "__main__":
    main()
