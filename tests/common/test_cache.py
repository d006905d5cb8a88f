import uuid

import pytest

from deploy import servers
from deploy.processes import free_port
from tests.servers import running
from tests.waiting import until
from vidence.common.storage.cache import MemoryCache
from vidence.common.storage.redis_cache import RedisCache


@pytest.fixture(params=["memory", "redis"])
def cache(request, redis_url):
    return MemoryCache() if request.param == "memory" else RedisCache(redis_url, uuid.uuid4().hex)


def test_a_value_is_kept_until_it_is_replaced_or_forgotten(cache):
    assert cache.get("key") is None
    cache.put("key", b"old")
    cache.put("key", b"\0new")
    assert cache.get("key") == b"\0new"
    cache.forget([])
    cache.forget(["key", "unknown"])
    assert cache.get("key") is None


def test_a_full_memory_cache_drops_what_was_used_least_recently():
    cache = MemoryCache(max_bytes=8)
    cache.put("a", b"aaaa")
    cache.put("b", b"bbbb")
    cache.get("a")
    cache.put("c", b"cccc")
    assert [cache.get(key) for key in "abc"] == [b"aaaa", None, b"cccc"]


def test_with_redis_down_everything_is_a_miss():
    cache = RedisCache(f"redis://127.0.0.1:{free_port()}", "test")
    cache.put("key", b"value")
    assert cache.get("key") is None


def test_what_is_erased_while_redis_hangs_goes_when_it_is_back(tmp_path):
    server, url = servers.redis(tmp_path)
    with running(server):
        cache = RedisCache(url, "test")
        until(lambda: cache.put_many({"removed": b"x", "kept": b"y"}) or cache.get("removed"))
        with server.suspended():
            cache.get("kept")
            cache.forget(["removed"])
        until(lambda: cache.get("kept"))
        assert cache.get("removed") is None
        cache.close()
