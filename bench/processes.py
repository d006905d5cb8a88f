"""Times a command from start to exit, and watches the memory of all its processes."""

import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

VIDENCE = Path(sys.executable).with_name("vidence")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # user and system, with children. Other work on the machine hardly moves it.
    peak_bytes: int  # resident, summed over processes, so shared pages count more than once


def run(*command: str | Path) -> Cost:
    started, peak, ended = time.perf_counter(), 0, threading.Event()
    cpu_before = _cpu_of_children()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
                )

    threading.Thread(target=watch, daemon=True).start()
    status = process.wait()
    ended.set()
    if status:
        sys.exit(f"{command} ended with status {status}.")
    return Cost(time.perf_counter() - started, _cpu_of_children() - cpu_before, peak)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
