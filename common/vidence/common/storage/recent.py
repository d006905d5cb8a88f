"""Keeps what is costly to make from a snapshot of the library."""

import threading
from collections.abc import Hashable
from typing import Any

_REMEMBERED = 8


class RecentCache:
    """The few things that were made from snapshots most recently."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        return self._values.get(key)

    def put(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._values = dict([*self._values.items(), (key, value)][-_REMEMBERED:])
