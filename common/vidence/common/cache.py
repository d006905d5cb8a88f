"""The cache: a miss is slower, never wrong."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from typing import Protocol


class Cache(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...

    def forget(self, keys: Iterable[str]) -> None: ...

    def close(self) -> None: ...


class MemoryCache:
    """Drops what was used least recently."""

    def __init__(self, max_bytes: int = 32 * 2**20) -> None:
        self._free_bytes = max_bytes
        self._values: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self.forget([key])
            self._values[key] = value
            self._free_bytes -= len(value)
            while self._free_bytes < 0:
                self.forget([next(iter(self._values))])

    def forget(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._free_bytes += len(self._values.pop(key, b""))

    def close(self) -> None:
        self.forget(list(self._values))
