"""Overloads a local cluster, and then watches its memory under a long, mixed load. It changes the library."""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.queries import Queries
from bench.scale import anonymous_bytes
from deploy.cluster import Cluster
from tests.media import write_patterns
from vidence.client import Client, Filter
from vidence.common.errors import Exhausted

_FLOOD = 200
_CLIENTS = 4
_READINGS = 10


def overload(client: Client, queries: Queries) -> None:
    def ask(text: str) -> tuple[bool, float]:
        started = time.perf_counter()
        try:
            return bool(client.search(text)), time.perf_counter() - started
        except Exhausted:
            return False, time.perf_counter() - started

    with ThreadPoolExecutor(_FLOOD) as pool:
        answered, seconds = map(
            np.array, zip(*pool.map(ask, [queries.text() for _ in range(_FLOOD)]), strict=True)
        )
    for name, times in [("answered", seconds[answered]), ("refused", seconds[~answered])]:
        print(
            f"Of {_FLOOD} at once, {len(times)} {name}, in a median of {np.median(times):.3f} s", flush=True
        )


def mixed_load(client: Client, queries: Queries, upload: Path, until: float, pause_seconds: float) -> int:
    """Return the number of calls. Any error ends the benchmark."""

    def upload_and_remove() -> None:
        client.remove(client.upload(upload, wait=True).video_id)

    actions = [
        *queries.kinds(client).values(),
        upload_and_remove,
        lambda: client.tag(queries.video(), tags={"seen": str(random.random())}),
        lambda: list(client.videos(Filter(tags={"thousandth": "7"}))),
        lambda: client.microshots(queries.video()),
    ]
    calls = 0
    while time.monotonic() < until:
        random.choice(actions)()
        calls += 1
        time.sleep(pause_seconds)
    return calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="made by bench.generate")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pause", type=float, default=0.5, help="seconds between one client's calls")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Cluster(Path(scratch), {"VIDENCE_LIBRARY": str(arguments.library.absolute())}) as cluster,
        Client(server=cluster.server) as client,
        ThreadPoolExecutor(_CLIENTS) as pool,
    ):
        queries, uploads = Queries(client.status().searchable), write_patterns(scratch, _CLIENTS)
        overload(client, queries)
        until = time.monotonic() + 60 * arguments.minutes
        loads = [pool.submit(mixed_load, client, queries, path, until, arguments.pause) for path in uploads]
        for reading in range(1, _READINGS + 1):
            time.sleep(60 * arguments.minutes / _READINGS)
            minutes = reading * arguments.minutes / _READINGS
            cache = anonymous_bytes([cluster.servers["redis"]]) / 1e6
            rest = anonymous_bytes(cluster.servers.values()) / 1e6 - cache
            print(f"{minutes:4.1f} min: {rest:,.0f} MB, and {cache:,.0f} MB in Redis", flush=True)
        print(f"{sum(load.result() for load in loads):,} calls, with no error")


if __name__ == "__main__":
    main()
