"""Reads a log in the catalog page by page, with a cursor for each subscriber.

The logs are those of changes and of matches. A caller keeps its own cursor, and the catalog the gateway's.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from vidence.common.errors import Unavailable
from vidence.gateway.catalog import changes
from vidence.gateway.catalog.database import Connection
from vidence.gateway.context import Library

Entry = TypeVar("Entry")
# Gives the wanted entries of the page after a cursor, and the cursor after that page.
Read = Callable[[Connection, int], tuple[Sequence[Entry], int]]

# Notifications are best effort, and never come from another embedded process.
_POLL_SECONDS = 0.5
_REST_SECONDS = 0.2


def follow(
    library: Library,
    read: Read[Entry],
    cursor: int,
    is_active: Callable[[], bool],
    woken: threading.Event | None = None,
) -> Iterator[tuple[Sequence[Entry], int]]:
    """Yield each page, even an empty one, with the cursor after it. A slow caller holds nothing back."""
    woken = woken or threading.Event()
    while is_active():
        if library.runtime.stopping.is_set():
            raise Unavailable("The gateway is stopping: follow again from the last cursor.")
        woken.clear()
        with library.catalog.reading() as connection:
            page, end = read(connection, cursor)
        yield page, end
        if end == cursor:
            woken.wait(_POLL_SECONDS)
        cursor = end


@dataclass
class Subscriber(Generic[Entry]):
    """Hands each entry to `handle` at least once and in order. Several gateways may repeat each other."""

    library: Library
    name: str
    read: Read[Entry]
    # What this returns is run in the transaction that advances the cursor, so no crash parts the two.
    handle: Callable[[Sequence[Entry]], Callable[[Connection], None] | None]
    on_stored: Callable[[], None] = lambda: None
    _starting: threading.Lock = field(default_factory=threading.Lock)
    _reading: threading.Lock = field(default_factory=threading.Lock)

    def start(self) -> None:
        """Keep up with the log from now on, if that has not begun."""

        def step() -> None:
            if self.catch_up():  # under a stream of changes, a rest gathers several into each transaction
                self.library.runtime.stopping.wait(_REST_SECONDS)

        if self._starting.acquire(blocking=False):
            self.library.runtime.repeat_every(self.name, step, _POLL_SECONDS, on_change=True)

    def catch_up(self) -> int:
        """Handle all that is in the log now, and return how far the cursor advanced."""
        advanced = 0
        with self._reading:
            while not self.library.runtime.stopping.is_set():
                with self.library.pinned():
                    advanced += (step := self._consume_page())
                if step < changes.PAGE_SIZE:
                    break
        return advanced

    def _consume_page(self) -> int:
        with self.library.catalog.reading() as connection:
            cursor = changes.reader_cursor(connection, self.name)
            page, end = self.read(connection, cursor)
        if end > cursor:
            store = self.handle(page) or (lambda _: None)
            with self.library.catalog.writing() as connection:
                # After a reindex or a restore the page is read again, because it may have changed.
                if changes.library_row(connection).library_id == self.library.head().library_id:
                    store(connection)
                    changes.advance_reader(connection, self.name, end)
            if page:
                self.on_stored()
        return end - cursor
