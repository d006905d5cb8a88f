"""Chooses what stands behind the services. Each server's library is imported only if it is used."""

from vidence.common.runtime.bus import Bus, MemoryBus
from vidence.common.settings import Settings
from vidence.common.storage.blobs import Blobs, FolderBlobs
from vidence.common.storage.cache import Cache, MemoryCache


def open_blobs(settings: Settings) -> Blobs:
    if folder := settings.blobs_folder:
        return FolderBlobs(folder)
    from vidence.common.storage.s3_blobs import S3Blobs

    return S3Blobs(str(settings.blobs_url))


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
