"""The loop that every stage of indexing runs: take a job, work on it, pass it on."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable

from vidence.common.errors import InvalidInput, NotReady, Unavailable, VidenceError
from vidence.common.runtime import logs, metrics
from vidence.common.runtime.bus import Delivery, Queue, Topic
from vidence.common.runtime.context import Runtime
from vidence.internal.v1.bus_pb2 import Job
from vidence.v1.library_pb2 import Progress

# A crash or an error that may be the video's own doing gets few attempts, and an outage many.
MAX_ATTEMPTS = 3
MAX_ATTEMPTS_IN_OUTAGE = 10
# A stage pauses while this many of its results wait, so that key frames never pile up on disk.
MAX_WAITING_DOWNSTREAM = 4
_BACKGROUND_NICENESS, _TRACK_NICENESS = 10, 15
_MAX_NICENESS = 19

log = logging.getLogger(__name__)


def run_stage(runtime: Runtime, queue: Queue, then: Queue, work: Callable[[Job], None], workers: int) -> None:
    """`work` adds its results to the job, and must be safe to repeat.

    If it raises InvalidInput or NotReady the video fails at once. Any other error is tried again.
    """

    def step() -> None:
        if runtime.bus.waiting(then) >= MAX_WAITING_DOWNSTREAM:
            runtime.stopping.wait(0.02)
        elif delivery := runtime.bus.take(queue, timeout_seconds=1):
            try:
                handle(delivery)
            except Exception:
                delivery.again(0 if runtime.stopping.is_set() else 0.1 * 4 ** min(delivery.attempt - 1, 4))
                raise
            delivery.done()

    def handle(delivery: Delivery) -> None:
        job = Job.FromString(delivery.payload)
        logs.request_id.set(job.request_id)
        started, outcome = time.monotonic(), "retried"
        try:
            job.error = _attempt(runtime, work, job, delivery.attempt, queue)
            runtime.bus.submit(Queue.COMMIT if job.error else then, job.SerializeToString())
            outcome = "failed" if job.error else "done"
        finally:
            seconds = time.monotonic() - started
            metrics.STAGE_SECONDS.labels(queue, outcome).observe(seconds)
            fields = {"video_id": job.video_id, "seconds": round(seconds, 3), "error": job.error}
            log.info("%s %s", queue, outcome, extra={"fields": fields})

    for _ in range(workers):
        runtime.repeat(queue, step)


def _attempt(runtime: Runtime, work: Callable[[Job], None], job: Job, attempt: int, queue: Queue) -> str:
    """Return why the video has failed for good, or nothing."""
    if attempt > MAX_ATTEMPTS_IN_OUTAGE:
        return f"The {queue} stage was stopped {attempt - 1} times while it worked on this video."
    try:
        work(job)
    except (InvalidInput, NotReady) as error:
        return str(error)
    except Exception as error:
        allowed = MAX_ATTEMPTS_IN_OUTAGE if isinstance(error, Unavailable) else MAX_ATTEMPTS
        if attempt < allowed or runtime.stopping.is_set():
            raise
        cause = error if isinstance(error, VidenceError | OSError) else repr(error)
        return f"The {queue} stage failed {attempt} times: {cause}"
    return ""


def report_progress(runtime: Runtime, job: Job, fraction: float) -> None:
    runtime.bus.announce(
        Topic.PROGRESS, Progress(video_id=job.video_id, fraction=fraction).SerializeToString()
    )


def yield_to_queries(process_id: int | None = None, *, and_to_pictures: bool = False) -> None:
    """Lower the CPU priority of a process, or on Linux of the calling thread."""
    if process_id is not None or sys.platform == "linux":
        step = _TRACK_NICENESS if and_to_pictures else _BACKGROUND_NICENESS
        niceness = min(os.getpriority(os.PRIO_PROCESS, os.getpid()) + step, _MAX_NICENESS)
        os.setpriority(os.PRIO_PROCESS, process_id or threading.get_native_id(), niceness)
