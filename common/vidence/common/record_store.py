"""Records in the blob store, with the cache in front."""

from collections.abc import Mapping

from vidence.common import metrics
from vidence.common.blobs import Blobs
from vidence.common.cache import Cache
from vidence.common.records import Record
from vidence.common.seals import check_seal, sealed


class RecordStore:
    def __init__(self, blobs: Blobs, cache: Cache) -> None:
        self._blobs = blobs
        self._cache = cache

    def save(self, keys: Mapping[str, str], record: Record) -> None:
        for layer, arrays in record.to_layers().items():
            data = b"".join(sealed([arrays]))
            self._blobs.put(keys[layer], data)
            self._cache.put(keys[layer], data)

    def load(self, keys: Mapping[str, str]) -> Record:
        """Raises Damaged if a layer is gone or unreadable."""
        return Record.from_layers({layer: self._read(key) for layer, key in keys.items()})

    def _read(self, key: str) -> bytes:
        data = self._cache.get(key)
        metrics.count_cache_lookup("record", hit=data is not None)
        if data is None:
            data = self._blobs.get(key)
            check_seal(data, key)
            self._cache.put(key, data)
        return data
