"""`make up` and `make down`: one cluster for this checkout, on the library in VIDENCE_LIBRARY."""

import argparse
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from deploy import processes
from deploy.cluster import Cluster
from vidence.common.errors import VidenceError
from vidence.common.settings import load_settings
from vidence.common.urls import split_credentials
from vidence.host.host import SHARDED

FOLDER = Path(os.environ.get("VIDENCE_RUN_FOLDER") or processes.ROOT / ".run") / "cluster"
_STATE = FOLDER / "state.json"


def _state() -> dict:
    return json.loads(_STATE.read_text()) if _STATE.exists() else {"processes": {}}


def _running() -> dict[str, psutil.Process]:
    """The start time tells one of these from a stranger that has since been given its number."""
    found = {}
    for name, (number, started) in _state()["processes"].items():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(number)
            if abs(process.create_time() - started) < 2 and processes.is_alive(process):
                found[name] = process
    return found


def up(shards: int, replicas: int) -> None:
    wanted = {"library": str(load_settings().library), "shards": shards, "replicas": replicas}
    state, running = _state(), _running()
    if running and state["wanted"] != wanted:
        sys.exit(f"Another cluster is up, on {state['wanted']['library']}: run 'make down' first.")
    if not running or len(running) < len(state["processes"]):
        down()
        shutil.rmtree(FOLDER, ignore_errors=True)
        print("Starting. The first start also downloads the model.", file=sys.stderr)
        settings = {"VIDENCE_LIBRARY": wanted["library"]}
        cluster = Cluster(FOLDER, settings, shards=shards, replicas=dict.fromkeys(SHARDED, replicas))
        cluster.start()
        started = {name: (it.process.pid, it.process.create_time()) for name, it in cluster.servers.items()}
        state = {"wanted": wanted, "processes": started, "summary": _summary(cluster, wanted["library"])}
        _STATE.write_text(json.dumps(state | {"metrics": cluster.metrics_urls}, indent=2))
    print(state["summary"])


def _summary(cluster: Cluster, library: str) -> str:
    return "\n".join(
        [
            f"Library  {library}",
            f"Web app  http{'s' * cluster.uses_tls}://{cluster.web_addresses[0]}/",
            f"NATS     {split_credentials(cluster.nats_url)[0]} (its token: nats.conf, by the logs)",
            f"Metrics  {cluster.metrics_urls['gateway-0']} (the others: {_STATE.name}, by the logs)",
            f"Logs     {FOLDER}",
            "",
            f"VIDENCE_SERVER={cluster.server}",
        ]
    )


def down() -> int:
    running = _running()
    servers = [running.pop(name) for name in ("nats", "redis") if name in running]
    processes.stop(running.values())
    processes.stop(servers)
    _STATE.unlink(missing_ok=True)
    return len(running) + len(servers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["up", "down"])
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--replicas", type=int, default=1, help="of each shard")
    arguments = parser.parse_args()
    if min(arguments.shards, arguments.replicas) < 1:
        parser.error("SHARDS and REPLICAS must be 1 or more")
    try:
        if arguments.action == "up":
            up(arguments.shards, arguments.replicas)
        else:
            print(f"Stopped {stopped} processes." if (stopped := down()) else "No cluster is up.")
    except (processes.StartError, VidenceError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted, and all that had started is stopped.")


if __name__ == "__main__":
    main()
