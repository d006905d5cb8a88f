"""The bus: work queues between the stages, and notifications that wake readers.

Nothing on it is the truth. The gateway queues a job again from the catalog if the bus loses it.
"""

import threading
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class Queue(StrEnum):
    DECODE = "decode"
    DETECT = "detect"
    ENCODE = "encode"
    EXTRACT = "extract"  # the one stage of a track other than the picture
    COMMIT = "commit"


class Topic(StrEnum):
    CHANGED = "changed"  # no payload: the change log has grown
    PROGRESS = "progress"  # a vidence.v1.Progress
    SEARCHABLE = "events.searchable"  # a vidence.v1.Change as JSON, for other programs
    MATCHED = "events.matched"  # a vidence.v1.Match, likewise


@dataclass(frozen=True)
class Delivery:
    """A message that is leased to one worker until it calls `done` or `again`."""

    payload: bytes
    attempt: int  # from 1
    done: Callable[[], None]
    again: Callable[[float], None]  # deliver it anew after so many seconds


class Bus(Protocol):
    """Each method raises Unavailable while the bus is down, except `announce`, which is best effort."""

    def submit(self, queue: Queue, payload: bytes) -> None: ...

    def take(self, queue: Queue, timeout_seconds: float) -> Delivery | None: ...

    def waiting(self, queue: Queue) -> int: ...

    def epoch(self) -> str:
        """Return a name that changes when the bus has lost all that it held."""

    def held(self) -> list[bytes]:
        """Return the messages that wait or are leased, even one that changes its queue meanwhile."""

    def announce(self, topic: Topic, payload: bytes = b"") -> None: ...

    def publish(self, topic: Topic, payload: bytes, message_id: str) -> None:
        """Announce on a topic under "events", and keep the message for readers that come later."""

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        """The callback must return at once."""

    def stop_taking(self) -> None:
        """From now on, `take` gives nothing."""

    def close(self) -> None: ...


class MemoryBus:
    def __init__(self) -> None:
        self._epoch = uuid.uuid4().hex
        self._lock = threading.Lock()
        self._arrived = {queue: threading.Condition(self._lock) for queue in Queue}
        self._waiting: dict[Queue, deque[tuple[bytes, int]]] = {queue: deque() for queue in Queue}
        self._unfinished: Counter[bytes] = Counter()
        self._listeners: defaultdict[Topic, list[Callable[[bytes], None]]] = defaultdict(list)
        self._closed = False

    def submit(self, queue: Queue, payload: bytes) -> None:
        with self._lock:
            self._unfinished[payload] += 1
        self._offer(queue, payload, 1)

    def _offer(self, queue: Queue, payload: bytes, attempt: int) -> None:
        with self._lock:
            self._waiting[queue].append((payload, attempt))
            self._arrived[queue].notify()

    def take(self, queue: Queue, timeout_seconds: float) -> Delivery | None:
        with self._lock:
            self._arrived[queue].wait_for(lambda: self._closed or self._waiting[queue], timeout_seconds)
            if self._closed or not self._waiting[queue]:
                return None
            payload, attempt = self._waiting[queue].popleft()

        def done() -> None:
            with self._lock:
                self._unfinished -= Counter([payload])

        def again(delay_seconds: float) -> None:
            timer = threading.Timer(delay_seconds, self._offer, (queue, payload, attempt + 1))
            timer.daemon = True
            timer.start()

        return Delivery(payload, attempt, done, again)

    def waiting(self, queue: Queue) -> int:
        return len(self._waiting[queue])

    def epoch(self) -> str:
        return self._epoch

    def held(self) -> list[bytes]:
        with self._lock:
            return list(self._unfinished.elements())

    def announce(self, topic: Topic, payload: bytes = b"") -> None:
        for callback in self._listeners[topic]:
            callback(payload)

    def publish(self, topic: Topic, payload: bytes, message_id: str) -> None:
        self.announce(topic, payload)

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        self._listeners[topic].append(callback)

    def close(self) -> None:
        self._listeners.clear()

    def stop_taking(self) -> None:
        with self._lock:
            self._closed = True
            for arrived in self._arrived.values():
                arrived.notify_all()
