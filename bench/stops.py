"""Times uploads, queries and jobs while each process of a cluster is stopped in turn.

python -m bench.stops FOLDER [--lease SECONDS]
"""

import argparse
import os
from pathlib import Path

from tests.cluster.stopping import Times, cluster_under_load, while_stopped

CALLS = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an empty one, for the library and the logs")
    parser.add_argument("--lease", type=float, default=15)
    arguments = parser.parse_args()
    print("| Stopped | Longest upload, s | Words, s | Example, s | Job, leases | Load average |")
    print("|---|--:|--:|--:|--:|--:|")

    def report(name, times) -> None:
        calls = " | ".join(f"{max(it):.1f}" for it in (times.uploads, times.words, times.examples))
        print(
            f"| {name} | {calls} | {max(times.jobs) / arguments.lease:.1f} | {os.getloadavg()[0]:.1f} |",
            flush=True,
        )

    with cluster_under_load(arguments.folder.absolute(), arguments.lease) as (servers, load):
        for _ in range(2):  # every replica loads its models during the first
            times = load.times = Times()
            load.wait_for_calls(CALLS)
            load.wait_for_jobs()
        report("nothing", times)
        for name, server in servers.items():
            if name != "postgres":  # nothing completes without it
                report(name, while_stopped(server, load, CALLS))


if __name__ == "__main__":
    main()
