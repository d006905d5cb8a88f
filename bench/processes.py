"""Times a command from start to exit, and watches the memory of all its processes."""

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
    peak_bytes: int  # resident, summed over processes, so shared pages count more than once


def run(*command: str | Path) -> Cost:
    started, peak, ended = time.perf_counter(), 0, threading.Event()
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
    return Cost(time.perf_counter() - started, peak)
