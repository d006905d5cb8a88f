"""Measures the cluster beside embedded use: ingest, scaling, time to searchable, and queries under load."""

import argparse
import os
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.data import videos_in
from deploy.cluster import Cluster
from tests.media import write_patterns
from vidence.client import Client

_WARM_UP_VIDEOS = 4
_QUERIES = 150
_UPLOADS = 10


@contextmanager
def cluster_client(
    scratch: Path, videos: Sequence[Path], workers: int | None = None, **options
) -> Iterator[Client]:
    """With `workers`, that many decoder and detector processes, each of which uses one core."""
    folder = scratch / uuid.uuid4().hex[:8]
    settings = {
        "VIDENCE_LIBRARY": str(folder / "library"),
        "VIDENCE_SOURCE_ROOTS": str(videos[0].resolve().parent),
    }
    if workers:
        settings["VIDENCE_WORKERS"] = "1"
        options.setdefault("replicas", {"decoder": workers, "detector": workers})
    with Cluster(folder, settings, **options) as cluster, Client(server=cluster.server) as client:
        yield client


def videos_per_second(client: Client, videos: Sequence[Path]) -> float:
    """The first few only load the model and start the decoder's processes."""
    client.index(*videos[:_WARM_UP_VIDEOS])
    started = time.perf_counter()
    report = client.index(*videos[_WARM_UP_VIDEOS:])
    return len(report.indexed) / (time.perf_counter() - started)


def seconds_of(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def query_p95_ms(client: Client) -> float:
    """Each text is new, so none comes from the cache."""
    times = []
    for _ in range(_QUERIES):
        times.append(seconds_of(lambda: client.search(f"a dog on a beach {uuid.uuid4().hex[:6]}")))
        time.sleep(0.02)
    return 1000 * float(np.percentile(times, 95))


def compare(what: str, rates: Sequence[float]) -> None:
    print(f"{what}: {rates[0]:.2f} and {rates[1]:.2f} videos a second, {rates[1] / rates[0]:.2f}×")


def ingest(scratch: Path, videos: list[Path]) -> None:
    with Client(scratch / "embedded") as client:
        embedded = videos_per_second(client, videos)
    with cluster_client(scratch, videos) as client:
        served = videos_per_second(client, videos)
    compare("Ingest, embedded and in a cluster", [embedded, served])


def cores(scratch: Path, videos: list[Path]) -> None:
    usable, rates = sorted(os.sched_getaffinity(0)), []
    for count in (1, 2):
        os.sched_setaffinity(0, usable[:count])  # every server and service inherits this
        with cluster_client(scratch, videos, workers=count) as client:
            rates.append(videos_per_second(client, videos))
    os.sched_setaffinity(0, usable)
    compare("One worker on one core, and two on two", rates)


def workers(scratch: Path, _: list[Path]) -> None:
    videos, rates = write_patterns(scratch / "patterns", _WARM_UP_VIDEOS + 16 * 20), []
    for count, share in [(1, 10), (16, len(videos))]:
        options = {
            "replicas": {"detector": count},
            "command": [sys.executable, "-m", "bench.sleeping_detector"],
        }
        with cluster_client(scratch, videos, workers=count, **options) as client:
            rates.append(videos_per_second(client, videos[: _WARM_UP_VIDEOS + share]))
    compare("With inference replaced by a sleep, one worker and 16", rates)


def latency(scratch: Path, videos: list[Path]) -> None:
    with cluster_client(scratch, videos) as client:
        client.index(*videos[:_WARM_UP_VIDEOS])
        fresh = videos[_WARM_UP_VIDEOS : _WARM_UP_VIDEOS + _UPLOADS]
        waits = [seconds_of(lambda path=path: client.upload(path, wait=True)) for path in fresh]
        print(
            f"Upload to searchable, idle: median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s"
        )
        idle = query_p95_ms(client)
        client.index(*videos, quality="thorough", wait=False)
        busy = query_p95_ms(client)
        if not client.status().pending:
            sys.exit("Ingest ended before the queries did: use more --videos.")
        print(f"Query p95: {idle:.0f} ms idle, and {busy:.0f} ms under full ingest, {busy / idle:.2f}×")


def main() -> None:
    parts = {part.__name__: part for part in (ingest, cores, workers, latency)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/")
    parser.add_argument("--videos", type=int, default=80, help="how many of them to use, evenly spread")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    arguments = parser.parse_args()
    everything = videos_in(arguments.data)
    videos = everything[:: max(1, len(everything) // arguments.videos)]
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            parts[name](Path(scratch), videos)


if __name__ == "__main__":
    main()
