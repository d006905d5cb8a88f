"""The cache on Redis. Any error is a miss."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from vidence.common.storage.cache import Cache

_TIMEOUT_SECONDS = 0.25
# After an error Redis is left alone for this long, so that a server that hangs costs few timeouts.
_REST_SECONDS = 2
# Bounds the life of what a process could not erase, because Redis was down until it ended.
_KEEP_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


class RedisCache(Cache):
    def __init__(self, url: str, namespace: str) -> None:
        self._prefix = f"{namespace}:"
        self._redis = redis.Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._resting_until = 0.0
        self._unwanted: set[str] = set()

    def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        values = self._try(lambda: self._redis.mget([self._prefix + key for key in keys])) if keys else None
        return values or [None] * len(keys)

    def put_many(self, values: Mapping[str, bytes]) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        for key, value in values.items():
            pipeline.set(self._prefix + key, value, ex=_KEEP_SECONDS)
        self._try(pipeline.execute)

    def forget(self, keys: Iterable[str]) -> None:
        """What cannot be erased now goes before the next command that gets through."""
        self._unwanted.update([self._prefix + key for key in keys])
        self._try(lambda: None)

    def close(self) -> None:
        self._redis.close()

    def _try(self, command: Callable[[], Any]) -> Any:
        if time.monotonic() < self._resting_until:
            return None
        try:
            if names := self._unwanted.copy():
                self._redis.delete(*names)
                self._unwanted -= names
            return command()
        except redis.RedisError as error:
            log.warning("Redis is passed over for now: %s", error)
            self._resting_until = time.monotonic() + _REST_SECONDS
            return None
