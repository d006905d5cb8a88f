"""Moves jobs from the catalog to the bus, and their results back."""

import fcntl
import logging
import threading
import time
from contextlib import suppress

from vidence.common.errors import Unavailable
from vidence.common.runtime import logs, metrics
from vidence.common.runtime.bus import Queue
from vidence.common.storage import blob_keys
from vidence.gateway.catalog import claims, dispatching, garbage, jobs, successors
from vidence.gateway.context import Library
from vidence.gateway.ingest import same_footage
from vidence.internal.v1.bus_pb2 import Job

# Another process may add jobs to the catalog without a word on this bus.
_POLL_SECONDS = 0.5
# Longer than a gateway takes between claiming a job and putting it on the bus.
_SUBMIT_SECONDS = 5

log = logging.getLogger(__name__)


class Ingest:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._runtime = library.runtime
        self._started = False
        self._starting = threading.Lock()
        self._has_lock = False
        self._epoch = ""
        self._next_check = self._next_count = 0.0

    def start(self) -> None:
        """Begin running the library's jobs, if that has not begun."""
        with self._starting:
            if self._started:
                return
            self._started = True
            runtime = self._runtime
            runtime.settings.library.mkdir(parents=True, exist_ok=True)
            self._lock_file = runtime.on_close.enter_context(
                (runtime.settings.library / "ingest.lock").open("a")
            )
            runtime.on_close.callback(self._leave_tidy)
            runtime.repeat_every("dispatch", self._dispatch, _POLL_SECONDS, on_change=True)
            runtime.repeat(Queue.COMMIT, self._commit)
            runtime.repeat_every("garbage", self._library.collect_garbage, seconds=2)

    def _may_dispatch(self) -> bool:
        """On one machine, a library's jobs are run by one process, or by the gateways of one cluster."""
        if not self._has_lock:
            with suppress(BlockingIOError):
                kind = fcntl.LOCK_SH if self._runtime.settings.nats_url else fcntl.LOCK_EX
                fcntl.flock(self._lock_file, kind | fcntl.LOCK_NB)
                self._has_lock = True
        return self._has_lock

    def _dispatch(self) -> None:
        if not self._may_dispatch():
            return
        if time.monotonic() > self._next_check:
            self._recall_lost_jobs()
            self._next_check = time.monotonic() + _POLL_SECONDS
        catalog, max_in_flight = self._library.catalog, self._runtime.settings.max_jobs_in_flight
        with catalog.reading() as connection:
            if not dispatching.has_work(connection, max_in_flight):
                return
        with catalog.writing() as connection:
            claimed = dispatching.claim(connection, self._epoch, max_in_flight)
        for position, job in enumerate(claimed):
            try:
                self._runtime.bus.submit(
                    Queue.EXTRACT if job.track else Queue.DECODE, job.SerializeToString()
                )
            except Unavailable:
                self._recall_ids([unsent.job_id for unsent in claimed[position:]])
                raise

    def _recall_lost_jobs(self) -> None:
        epoch = self._epoch = self._runtime.bus.epoch()
        self._recall(lambda table: table.c.bus_epoch != epoch)
        if time.monotonic() > self._next_count:
            seconds = min(_SUBMIT_SECONDS, self._runtime.settings.lease_seconds)
            self._recall_absent(claimed_before=time.time() - seconds)
            self._next_count = time.monotonic() + seconds
        if not self._runtime.embedded:
            self._measure_queues()

    def _recall_absent(self, claimed_before: float) -> None:
        """A gateway may end between claiming a job and submitting it, and NATS may lose its last writes."""
        with self._library.catalog.reading() as connection:
            claimed = set(
                claims.claimed_ids(connection, lambda table: table.c.dispatched_at < claimed_before)
            )
        if claimed and (absent := claimed - {job.job_id for job in self._jobs_on_bus()}):
            self._recall_ids(list(absent))

    def _jobs_on_bus(self) -> list[Job]:
        return list(map(Job.FromString, self._runtime.bus.held()))

    def _measure_queues(self) -> None:
        for queue in Queue:
            metrics.QUEUE_DEPTH.labels(queue).set(self._runtime.bus.waiting(queue))
        with self._library.catalog.reading() as connection:
            metrics.QUEUE_DEPTH.labels("catalog").set(jobs.count_waiting(connection))

    def _recall_ids(self, job_ids: list[str]) -> None:
        self._recall(lambda table: table.c.job_id.in_(job_ids))

    def _recall(self, lost: claims.Choice) -> None:
        with self._library.catalog.reading() as connection:
            if not claims.claimed_ids(connection, lost):
                return
        with self._library.catalog.writing() as connection:
            log.info("%d jobs are queued again", claims.recall(connection, among=lost))

    def _commit(self) -> None:
        bus = self._runtime.bus
        delivery = bus.take(Queue.COMMIT, timeout_seconds=1)
        if delivery is None:
            return
        result = Job.FromString(delivery.payload)
        logs.request_id.set(result.request_id)
        try:
            with self._library.catalog.reading() as connection:
                before = successors.replaced_record(connection, result)
            likeness = (
                same_footage.compare(self._runtime.records, before, result.record.layers) if before else None
            )
            with (
                metrics.STAGE_SECONDS.labels(Queue.COMMIT, "done").time(),
                self._library.catalog.writing() as connection,
            ):
                dispatching.commit(connection, result, likeness)
        except Exception:
            delivery.again(1)  # for as long as it takes: the fault is the catalog's, not the video's
            raise
        delivery.done()

    def _leave_tidy(self) -> None:
        """Put back the jobs on an in-memory bus, which ends with this process."""
        if self._has_lock and not self._runtime.settings.nats_url:
            self._recall(lambda table: table.c.bus_epoch == self._epoch)
            # The commit that would have released what a deleted video's job wrote will never come.
            if unfinished := self._jobs_on_bus():
                with self._library.catalog.writing() as connection:
                    for job in unfinished:
                        garbage.release(connection, blob_keys.work_of(job.job_id))
                        garbage.release_records(connection, job.content_hash, ())
            self._library.collect_garbage()
