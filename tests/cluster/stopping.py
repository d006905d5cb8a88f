"""Stops and resumes a cluster's processes in turn, under uploads and queries that never pause.

The test asserts that all work completes, and `bench.stops` prints how long it took.
"""

import io
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import cv2

from deploy.cluster import Cluster
from tests import media, servers
from tests.waiting import insist, until
from vidence.client import Client, Filter
from vidence.host.host import SERVICES

PAUSE_SECONDS = 0.3
JOBS = 3
PATIENCE_SECONDS = 240


@dataclass
class Times:
    """In seconds, with any repeats after UNAVAILABLE. A job's runs from its upload's answer."""

    uploads: list = field(default_factory=list)
    words: list = field(default_factory=list)
    examples: list = field(default_factory=list)
    jobs: list = field(default_factory=list)


class Load:
    def __init__(self, clients, folder):
        self.clients, self.folder = clients, folder
        self.client = clients[0]
        self.times = Times()
        self.acknowledged, self.searchable = {}, set()
        self.ended = threading.Event()
        self.workers = []

    def timed(self, kind, call, number):
        started = time.monotonic()
        insist(lambda: call(number))
        seconds = time.monotonic() - started
        getattr(self.times, kind).append(seconds)
        return seconds

    def keep_uploading(self):
        """Keep a few jobs under way. This slows down with the machine, but stuck jobs never halt it."""
        for number in itertools.count():
            self.timed("uploads", self.upload, number)
            for _ in range(10):
                if self.ended.wait(PAUSE_SECONDS):
                    return
                if len(self.acknowledged) - len(self.searchable) < JOBS:
                    break

    def keep_searching(self):
        """Indexing runs at a lower priority, so this leaves it half of the time."""
        for number in itertools.count():
            for kind, call in (("words", self.search_words), ("examples", self.search_example)):
                if self.ended.wait(max(PAUSE_SECONDS, self.timed(kind, call, number))):
                    return

    def upload(self, number):
        data, name = media.write_patterns(self.folder, 1, number)[0].read_bytes(), f"pattern-{number}"
        self.client.upload(io.BytesIO(data), video_id=name, idempotency_key=name)
        self.acknowledged[name] = time.monotonic()

    def search_words(self, number):
        """The words are new each time, so that no cache stands in for a detector."""
        must_find = set(self.searchable)
        assert must_find <= {hit.video_id for hit in self.client.search(f"pattern {number}", limit=None)}

    def search_example(self, number):
        """This needs a decoder, a detector, an encoder and a microshot shard."""
        image = cv2.imencode(".png", media.pattern(10**6 + number))[1].tobytes()
        assert self.client.search(like=image, method="microshot")

    def follow_jobs(self):
        while not self.ended.wait(0.2):
            waiting = self.acknowledged.copy().keys() - self.searchable
            done = insist(lambda: {it.video_id for it in self.client.videos(Filter(state="searchable"))})
            for name in waiting & done:
                self.times.jobs.append(time.monotonic() - self.acknowledged[name])
                self.searchable.add(name)

    def wait_for(self, condition):
        def holds():
            for worker in self.workers:
                if worker.done():
                    worker.result()
            return condition()

        until(holds, PATIENCE_SECONDS)

    def wait_for_calls(self, count):
        """Until the present times hold so many calls of each kind."""
        kinds = self.times.uploads, self.times.words, self.times.examples
        self.wait_for(lambda: min(map(len, kinds)) >= count)

    def wait_for_jobs(self):
        acknowledged = set(self.acknowledged)
        self.wait_for(lambda: acknowledged <= self.searchable)


@contextmanager
def cluster_under_load(folder, lease_seconds):
    """Yield two replicas of every service with their servers by name, and the load on them."""
    with ExitStack() as stack:
        postgres, url = stack.enter_context(servers.postgres())
        settings = {
            "VIDENCE_LIBRARY": str(folder / "library"),
            "VIDENCE_CATALOG_URL": f"{url}/postgres",
            "VIDENCE_LEASE_SECONDS": str(lease_seconds),
            "VIDENCE_WORKERS": "1",
        }
        cluster = stack.enter_context(Cluster(folder / "run", settings, replicas=dict.fromkeys(SERVICES, 2)))
        clients = [stack.enter_context(Client(server=it)) for it in cluster.addresses["gateway"][0]]
        clients[0].upload(media.write_video(folder / "first.mp4", [(media.shape("red"), 1)]), wait=True)
        load, pool = Load(clients, folder / "videos"), stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(load.ended.set)
        load.workers = [
            pool.submit(it) for it in (load.keep_uploading, load.keep_searching, load.follow_jobs)
        ]
        yield cluster.servers | {"postgres": postgres}, load


def while_stopped(server, load, calls):
    """Return the times of the work that ran while the server was stopped, once it has all completed.

    It stays stopped for so many `calls` of each kind, and until the jobs of all uploads so far are done.
    """
    # As a load balancer would, the clients leave a gateway that is not healthy.
    if server.name.startswith("gateway"):
        load.client = load.clients[server.name == "gateway-0"]
        load.times = Times()
        load.wait_for_calls(2)
    times = load.times = Times()
    with server.suspended():
        load.wait_for_calls(calls)
        if server.name != "nats":  # it has no twin here, so jobs wait for it
            load.wait_for_jobs()
    load.wait_for_jobs()
    return times
