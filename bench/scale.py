"""Queries, start-up and memory of a local cluster on generated libraries, beside exact search."""

import argparse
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
from bench.queries import Queries, milliseconds
from deploy.cluster import Cluster
from deploy.processes import Server
from vidence.cli.output import print_table
from vidence.client import Client
from vidence.common.similarity import dequantised
from vidence.common.storage.arrays import map_arrays

# A new process has yet to map the pages of its index, and the system may have dropped some again.
_FIRST_QUERIES = 200
_WARM_UP = 20
_QUERIES = 60
_TURNS = 5
_RECALL_QUERIES = 40
_CLIENTS = 8
_VOTING = "two marks, by voting"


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


def warm_milliseconds(call: Callable[[], object]) -> list[float]:
    return milliseconds(call, _WARM_UP + _QUERIES)[_WARM_UP:]


def percentiles(times: list[float]) -> str:
    return "{:.0f} / {:.0f}".format(*np.percentile(times, [50, 95]))


def baseline_search(library: Path, queries: Queries) -> Callable[[], object]:
    """PyTorch's text tower, then exact FAISS search over one mean vector for each video."""
    from bench.baseline import TextTower

    tower, index = TextTower(), faiss.IndexFlatIP(768)
    for path in library.glob("indexes/ranker-0/*.segment"):
        for block in np.array_split(map_arrays(path)["mean"], 20):
            index.add(dequantised(block))
    return lambda: index.search(tower.embed(queries.text())[None], 10)


def in_turns(ours: Callable[[], object], baseline: Callable[[], object]) -> tuple[list[float], list[float]]:
    """So that a busy spell of the machine falls on both."""
    milliseconds(baseline, _WARM_UP)
    own, base = [], []
    for _ in range(_TURNS):
        own += warm_milliseconds(ours)
        base += milliseconds(baseline, _QUERIES // 3)
    return own, base


def recall(client: Client, queries: Queries) -> float:
    def best(text: str, method: str) -> set[str]:
        return {hit.video_id for hit in client.search(text, method=method, limit=100)}

    texts = [queries.text() for _ in range(_RECALL_QUERIES)]
    return statistics.fmean(len(best(text, "auto") & best(text, "auto:exact=true")) for text in texts)


def queries_per_second(client: Client, queries: Queries, clients: int) -> float:
    texts, started = [queries.text() for _ in range(4 * _QUERIES)], time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client.search, texts))
    return len(texts) / (time.perf_counter() - started)


def measure(library: Path, scratch: Path) -> dict[str, str]:
    indexes, started = library / "indexes", time.perf_counter()
    with (
        Cluster(scratch, {"VIDENCE_LIBRARY": str(library)}) as cluster,
        Client(server=cluster.server) as client,
    ):
        up_seconds, videos = time.perf_counter() - started, client.status().searchable
        queries, rows = Queries(videos), {"videos": f"{videos:,}", "cluster start, s": f"{up_seconds:.1f}"}
        kinds, baseline = queries.kinds(client), baseline_search(library, queries)
        # The two indexes of a million videos do not both fit in 24 GB, so each is timed after it is read.
        read_into_memory(indexes.glob("ranker-0/*"))
        rows["words, the first queries, p50 / p95 ms"] = percentiles(
            milliseconds(kinds["words"], _FIRST_QUERIES)
        )
        words, base = in_turns(kinds["words"], baseline)
        del baseline
        others = [name for name in kinds if name not in {"words", _VOTING}]
        times = {"words": words} | {name: warm_milliseconds(kinds[name]) for name in others}
        alone, together = (queries_per_second(client, queries, clients) for clients in (1, _CLIENTS))
        found = recall(client, queries)
        read_into_memory(indexes.glob("microshot-0/*"))
        times[_VOTING] = warm_milliseconds(kinds[_VOTING])
        rows |= {f"{name}, p50 / p95 ms": percentiles(times[name]) for name in kinds}
        rows["of its exact top 100"] = f"{found:.1f}"
        rows[f"queries a second, 1 / {_CLIENTS} clients"] = f"{alone:.1f} / {together:.1f}"
        rows["anonymous memory, MB"] = f"{anonymous_bytes(cluster.servers.values()) / 1e6:,.0f}"
        rows["mapped indexes, MB"] = f"{sum(path.stat().st_size for path in indexes.glob('*/*')) / 1e6:,.0f}"
    one_shots = [
        processes.run(processes.VIDENCE, "search", queries.text(), "--library", library) for _ in range(3)
    ]
    rows["one-shot search, s"] = f"{statistics.median(cost.seconds for cost in one_shots):.2f}"
    rows["baseline words, p50 / p95 ms"] = percentiles(base)
    rows["times as fast at p95"] = f"{np.percentile(base, 95) / np.percentile(times['words'], 95):.1f}"
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+", help="made by bench.generate")
    columns = []
    for library in parser.parse_args().libraries:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(measure(library.absolute(), Path(scratch)))
    print_table(
        [(name, *(rows[name] for rows in columns)) for name in columns[0]], range(1, len(columns) + 1)
    )


if __name__ == "__main__":
    main()
