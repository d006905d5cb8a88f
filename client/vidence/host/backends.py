"""Chooses what stands behind the services. Each server's library is imported only if it is used."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from vidence.common.runtime.bus import Bus, MemoryBus
from vidence.common.settings import Settings
from vidence.common.storage.blobs import Blobs, FolderBlobs
from vidence.common.storage.cache import Cache, MemoryCache


def open_blobs(settings: Settings) -> Blobs:
    if settings.blobs_url is None:
        return FolderBlobs(settings.library / "blobs")
    if settings.blobs_url.startswith("file:"):
        return FolderBlobs(Path(unquote(urlsplit(settings.blobs_url).path)))
    from vidence.common.storage.s3_blobs import S3Blobs

    return S3Blobs(settings.blobs_url)


def open_bus(settings: Settings) -> Bus:
    if settings.nats_url is None:
        return MemoryBus()
    from vidence.common.runtime.nats_bus import NatsBus

    return NatsBus(settings)


def open_cache(settings: Settings) -> Cache:
    if settings.redis_url is None:
        return MemoryCache()
    from vidence.common.storage.redis_cache import RedisCache

    return RedisCache(settings.redis_url, settings.namespace)
