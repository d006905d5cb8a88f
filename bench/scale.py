"""Queries, start-up and memory of a local cluster on generated libraries, beside exact search.

Each query is timed by the clock and in the CPU time of all processes, which other work moves far less.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np
import psutil

from bench import processes
from bench.queries import Queries
from deploy.cluster import Cluster
from deploy.processes import Server
from vidence.cli.output import print_table
from vidence.client import Client
from vidence.common.similarity import dequantised
from vidence.common.storage.arrays import Array, map_arrays
from vidence.common.storage.atomic import flush_to_disk

_TURNS = 3
_CLIENTS = 8
_DEEP_HITS = 700


def anonymous_bytes(servers: Iterable[Server]) -> int:
    """Of these processes and their children. Mapped files, which the kernel can drop, do not count."""
    family = [it for server in servers for it in (server.process, *server.process.children())]
    return sum(memory.rss - memory.shared for memory in map(psutil.Process.memory_info, family))


def read_into_memory(paths: Iterable[Path]) -> None:
    """As a server that has been answering for a while would have."""
    for path in paths:
        with path.open("rb", buffering=0) as file:
            buffer = bytearray(2**22)
            while file.readinto(buffer):
                pass


def drop_from_memory(paths: Iterable[Path]) -> None:
    """As after the machine has started. No process may have them mapped."""
    for path in paths:
        with path.open("rb") as file:
            flush_to_disk(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def costs(call: Callable[[], object], repeats: int, servers: Iterable[Server] = ()) -> Array:
    """(repeats, 2) milliseconds by the clock, and of CPU in this process and the servers."""
    running = [server.process for server in servers]

    def clocks() -> Array:
        cpu = time.process_time() + sum(sum(it.cpu_times()[:2]) for it in running)
        return 1000 * np.array([time.perf_counter(), cpu])

    readings = [clocks()]
    for _ in range(repeats):
        call()
        readings.append(clocks())
    return np.diff(readings, axis=0)


def percentiles(times: Array) -> str:
    return "{:.0f} / {:.0f}, CPU {:.0f} / {:.0f}".format(*np.percentile(times, [50, 95], axis=0).T.ravel())


def baseline_search(library: Path, queries: Queries) -> Callable[[], object]:
    """PyTorch's text tower, then exact FAISS search over one mean vector for each video."""
    from bench.baseline import TextTower

    tower, index = TextTower(), faiss.IndexFlatIP(768)
    for path in library.glob("indexes/ranker-0/*.segment"):
        for block in np.array_split(map_arrays(path)["mean"], 20):
            index.add(dequantised(block))
    return lambda: index.search(tower.embed(queries.text())[None], 10)


def recall(client: Client, queries: Queries, count: int) -> float:
    def best(text: str, method: str) -> set[str]:
        return {hit.video_id for hit in client.search(text, method=method, limit=100)}

    texts = [queries.text() for _ in range(count)]
    return statistics.fmean(len(best(text, "auto") & best(text, "auto:exact=true")) for text in texts)


def queries_per_second(client: Client, queries: Queries, clients: int, count: int) -> float:
    texts, started = [queries.text() for _ in range(count)], time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client.search, texts))
    return len(texts) / (time.perf_counter() - started)


def measure(library: Path, scratch: Path, repeats: int) -> dict[str, str]:
    files = [path for path in (library / "indexes").rglob("*") if path.is_file()]
    drop_from_memory(files)
    started = time.perf_counter()
    with (
        Cluster(scratch, {"VIDENCE_LIBRARY": str(library)}) as cluster,
        Client(server=cluster.server) as client,
    ):
        up_seconds, videos = time.perf_counter() - started, client.status().searchable
        queries, rows = Queries(videos), {"videos": f"{videos:,}", "cluster start, s": f"{up_seconds:.1f}"}
        servers = list(cluster.servers.values())
        [(first, first_cpu)] = costs(lambda: client.search(queries.text()), 1, servers)
        read = sum(it.process.io_counters().read_bytes for it in servers)
        rows["cold, the first query, ms"] = f"{first:.0f}, CPU {first_cpu:.0f}"
        rows["  read from disk by then, MB"] = f"{read / 1e6:,.0f}"
        kinds, baseline = queries.kinds(client), baseline_search(library, queries)
        rows["cold, the next queries, p50 / p95 ms"] = percentiles(costs(kinds["words"], repeats, servers))
        read_into_memory(files)
        baseline()
        # In turns, so that a busy spell of the machine falls on both.
        turns = [
            (costs(kinds["words"], repeats, servers), costs(baseline, repeats // 3)) for _ in range(_TURNS)
        ]
        words, base = map(np.concatenate, zip(*turns, strict=True))
        del baseline, kinds["words"]
        kinds[f"words, {_DEEP_HITS} hits"] = lambda: client.search(queries.text(), limit=_DEEP_HITS)
        times = {"baseline words": base, "words": words}
        times |= {name: costs(call, 2 + repeats, servers)[2:] for name, call in kinds.items()}
        rows |= {f"{name}, p50 / p95 ms": percentiles(it) for name, it in times.items()}
        ratios = np.percentile(base, 95, axis=0) / np.percentile(words, 95, axis=0)
        rows["words, times as fast at p95"] = "{:.1f}, CPU {:.1f}".format(*ratios)
        rows["of its exact top 100"] = f"{recall(client, queries, repeats):.1f}"
        rates = (queries_per_second(client, queries, clients, repeats) for clients in (1, _CLIENTS))
        rows[f"queries a second, 1 / {_CLIENTS} clients"] = "{:.1f} / {:.1f}".format(*rates)
        rows["anonymous memory, MB"] = f"{anonymous_bytes(servers) / 1e6:,.0f}"
        rows["mapped index, kB a video"] = f"{sum(path.stat().st_size for path in files) / videos / 1e3:.2f}"
    one_shot = processes.run(processes.VIDENCE, "search", queries.text(), "--library", library)
    rows["one-shot search, s"] = f"{one_shot.seconds:.2f}, CPU {one_shot.cpu_seconds:.2f}"
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+", help="made by bench.generate")
    parser.add_argument("--repeats", type=int, default=60, help="of each kind of query")
    arguments, columns = parser.parse_args(), []
    for library in arguments.libraries:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(measure(library.absolute(), Path(scratch), arguments.repeats))
    print_table(
        [(name, *(rows[name] for rows in columns)) for name in columns[0]], range(1, len(columns) + 1)
    )


if __name__ == "__main__":
    main()
