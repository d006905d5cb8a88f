"""What a service is given to run with, whether embedded or in a process of its own."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from vidence.common.errors import VidenceError
from vidence.common.runtime.bus import Bus, Topic
from vidence.common.runtime.gate import Gate
from vidence.common.runtime.peers import Peers
from vidence.common.runtime.record_store import RecordStore
from vidence.common.settings import Settings
from vidence.common.storage.blobs import Blobs
from vidence.common.storage.cache import Cache

log = logging.getLogger(__name__)


@dataclass
class Runtime:
    settings: Settings
    blobs: Blobs
    bus: Bus
    cache: Cache
    peers: Peers
    gate: Gate
    # An embedded host starts no work that its caller did not ask for, so that a search stays quick.
    embedded: bool
    all_in_one: bool = True
    # Which of `settings.shards` this is, for a sharded service.
    shard: int = 0
    # The shards of the index that this process follows, by number.
    shards: dict[int, Any] = field(default_factory=dict)
    stopping: threading.Event = field(default_factory=threading.Event)
    # Runs as soon as `stopping` is set, to break threads out of their waits.
    on_stop: ExitStack = field(default_factory=ExitStack)
    # Runs when all threads and calls have ended.
    on_close: ExitStack = field(default_factory=ExitStack)
    threads: list[threading.Thread] = field(default_factory=list)
    # Health says SERVING while all of these hold.
    readiness: list[Callable[[], object]] = field(default_factory=list)
    # Where the host can be reached: "grpc", "web" and "metrics". `vidence serve` prints these.
    listening: dict[str, str] = field(default_factory=dict)

    def is_ready(self) -> bool:
        try:
            return all(check() for check in self.readiness)
        except VidenceError:
            return False

    @property
    def records(self) -> RecordStore:
        return RecordStore(self.blobs, self.cache)

    def repeat(self, name: str, step: Callable[[], object]) -> None:
        """Call `step` in a thread of its own until the host stops. It must do its own waiting."""

        def run() -> None:
            while not self.stopping.is_set():
                try:
                    step()
                except Exception as error:
                    if not self.stopping.is_set():
                        expected = isinstance(error, VidenceError)
                        log.warning("%s will try again: %s", name, error, exc_info=not expected)
                    self.stopping.wait(0.5)

        thread = threading.Thread(target=run, name=name, daemon=True)
        self.threads.append(thread)
        thread.start()

    def repeat_every(
        self, name: str, step: Callable[[], object], seconds: float, on_change: bool = False
    ) -> None:
        """Call `step` now and at intervals, and with `on_change` also whenever the change log grows."""
        woken = threading.Event()
        self.on_stop.callback(woken.set)

        def step_and_wait() -> None:
            step()
            woken.wait(seconds)
            woken.clear()

        if on_change:
            self.bus.listen(Topic.CHANGED, lambda _: woken.set())
        self.repeat(name, step_and_wait)
