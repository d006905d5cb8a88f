"""Indexes and searches a data folder with the baseline and with Vidence, and prints speed, mAP and memory."""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench import baseline, processes
from bench.baseline_ranking import BaselineRanker
from bench.data import Task, tasks_in, videos_in
from vidence.cli.output import print_table
from vidence.client import Client, evaluation
from vidence.common.storage.arrays import Array

_SEARCH_REPEATS = 3
_QUERY = "a dog running on a beach"


def index_baseline(
    videos: list[Path], saved: Path | None, sample_frames: int
) -> tuple[dict[str, Array], float]:
    """The embeddings, and the seconds to make them, without loading the model.

    With saved embeddings, an even sample of the videos is timed and scaled up by its share of the frames.
    """
    tower = baseline.ImageTower()
    tower.embed(np.zeros((8, 224, 224, 3), np.uint8))
    embeddings = baseline.load_embeddings(saved) if saved else {}
    step = max(1, sum(map(len, embeddings.values())) // sample_frames)
    started = time.perf_counter()
    timed = tower.index(videos[step // 2 :: step])
    seconds, embeddings = time.perf_counter() - started, embeddings or timed
    frames, timed_frames = sum(map(len, embeddings.values())), sum(map(len, timed.values()))
    print(f"The baseline was timed on {timed_frames:,} of its {frames:,} frames.")
    return embeddings, seconds * frames / timed_frames


def search_seconds(*command: str | Path) -> float:
    return statistics.median(processes.run(*command, _QUERY).seconds for _ in range(_SEARCH_REPEATS))


def moments_in_event(client: Client, task: Task) -> int:
    """The videos in which the peak of the first moment lies in the event."""
    hits = {
        (topic.id, hit.name): hit for topic in task.topics for hit in client.search(topic.text, limit=None)
    }
    firsts = [(known, hits[known["topic"], known["video"]].moments[0]) for known in task.moments]
    return sum(known["start"] <= first.peak_seconds <= known["end"] for known, first in firsts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/ and tasks/")
    parser.add_argument(
        "--embeddings", type=Path, help="the baseline's saved frame embeddings, by file name (.npz)"
    )
    parser.add_argument(
        "--sample-frames", type=int, default=300, help="how much of the baseline to time again"
    )
    parser.add_argument("--quality", nargs="+", default=["default"], choices=["fast", "default", "thorough"])
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the libraries")
    arguments = parser.parse_args()
    videos = videos_in(arguments.data)
    tasks = tasks_in(arguments.data)

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        # Downloads and builds the model, which is not part of the time.
        processes.run(processes.VIDENCE, "index", videos[0], "--library", scratch / "warm-up")
        embeddings, base_seconds = index_baseline(videos, arguments.embeddings, arguments.sample_frames)
        base_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )
        np.savez(scratch / "baseline.npz", **embeddings)
        base_search = search_seconds(sys.executable, "-m", "bench.baseline", scratch / "baseline.npz")
        ranker = BaselineRanker(embeddings)
        base_maps = [ranker.mean_ap(task) for task in tasks]
        frames = sum(map(len, embeddings.values()))
        columns = [
            ["", "frames embedded", "index, seconds", "  times as fast", "peak memory, MB"],
            ["baseline", f"{frames:,}", f"{base_seconds:.1f}", "", f"{base_peak / 1e6:,.0f}"],
        ]
        columns[0] += [
            "one-shot search, seconds",
            "  times as fast",
            *(f"mAP {task.name}" for task in tasks),
            "mean mAP",
        ]
        columns[1] += [
            f"{base_search:.2f}",
            "",
            *(f"{value:.1f}" for value in [*base_maps, np.mean(base_maps)]),
        ]
        for task in (task for task in tasks if task.moments):
            columns[0].append(f"first moment in the event, of {len(task.moments)}")
            columns[1].append("")

        for quality in arguments.quality:
            place = ["--library", (arguments.keep or scratch) / quality]
            cost = processes.run(
                processes.VIDENCE, "index", arguments.data / "videos", "--quality", quality, *place
            )
            search = search_seconds(processes.VIDENCE, "search", *place)
            with Client(place[1]) as client:
                maps = [
                    task.mean_ap({it.id: evaluation.rank(client, it) for it in task.topics}) for task in tasks
                ]
                found = [moments_in_event(client, task) for task in tasks if task.moments]
                column = [quality, f"{client.status().microshots:,}", f"{cost.seconds:.1f}"]
            column += [f"{base_seconds / cost.seconds:.1f}", f"{cost.peak_bytes / 1e6:,.0f}", f"{search:.2f}"]
            column += [f"{value:.1f}" for value in [base_search / search, *maps, np.mean(maps)]]
            columns.append([*column, *map(str, found)])
    print_table(list(zip(*columns, strict=True)), right_aligned=range(1, len(columns)))


if __name__ == "__main__":
    main()
