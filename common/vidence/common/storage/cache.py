"""The cache: a miss is slower, never wrong."""

import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence


class Cache(ABC):
    @abstractmethod
    def get_many(self, keys: Sequence[str]) -> list[bytes | None]: ...

    @abstractmethod
    def put_many(self, values: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def forget(self, keys: Iterable[str]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def get(self, key: str) -> bytes | None:
        return self.get_many([key])[0]

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})


class MemoryCache(Cache):
    """Drops what was used least recently."""

    def __init__(self, max_bytes: int = 32 * 2**20) -> None:
        self._free_bytes = max_bytes
        self._values: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.RLock()

    def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._lock:
            for key in filter(self._values.__contains__, keys):
                self._values.move_to_end(key)
            return [self._values.get(key) for key in keys]

    def put_many(self, values: Mapping[str, bytes]) -> None:
        with self._lock:
            self.forget(values)
            self._values.update(values)
            self._free_bytes -= sum(map(len, values.values()))
            while self._free_bytes < 0:
                self.forget([next(iter(self._values))])

    def forget(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._free_bytes += len(self._values.pop(key, b""))

    def close(self) -> None:
        self.forget(list(self._values))
