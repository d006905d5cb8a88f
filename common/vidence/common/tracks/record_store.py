"""Records in the blob store, with the cache in front."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

from vidence.common.errors import Damaged
from vidence.common.runtime import metrics
from vidence.common.storage.blobs import Blobs, FolderBlobs
from vidence.common.storage.cache import Cache
from vidence.common.storage.checksums import verify_checksum, with_checksum
from vidence.common.tracks.records import Record


class RecordStore:
    def __init__(self, blobs: Blobs, cache: Cache) -> None:
        self._blobs = blobs
        self._cache = cache

    def save(self, keys: Mapping[str, str], record: Record) -> None:
        for layer, arrays in record.to_layers().items():
            data = b"".join(with_checksum([arrays]))
            self._blobs.put(keys[layer], data)
            self._cache.put(keys[layer], data)

    def load(self, keys: Mapping[str, str]) -> Record:
        """Raises Damaged if a layer is gone or unreadable."""
        (record,) = self.load_all([keys])
        if isinstance(record, Damaged):
            raise record
        return record

    def load_all(
        self, records: Sequence[Mapping[str, str]], pool: Executor | None = None
    ) -> list[Record | Damaged]:
        """With one trip to the cache. The pool reads what the cache lacks side by side."""
        keys = [key for layers in records for key in layers.values()]
        cached = dict(zip(keys, self._cache.get_many(keys), strict=True))
        fresh: dict[str, bytes] = {}

        def read(key: str) -> bytes:
            metrics.count_cache_lookup("record", hit=cached[key] is not None)
            if (data := cached[key]) is None:
                verify_checksum(data := self._blobs.get(key), key)
                fresh[key] = data
            return data

        def load(layers: Mapping[str, str]) -> Record | Damaged:
            try:
                return Record.from_layers({layer: read(key) for layer, key in layers.items()})
            except Damaged as error:
                return error

        # Threads only get in each other's way unless there is a network to wait for.
        each = pool.map if pool and not isinstance(self._blobs, FolderBlobs) else map
        loaded = list(each(load, records))
        self._cache.put_many(fresh)
        return loaded
