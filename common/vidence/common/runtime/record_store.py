"""Records in the blob store, with the cache in front."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

from vidence.common.errors import Damaged
from vidence.common.runtime import metrics
from vidence.common.storage.arrays import view_arrays
from vidence.common.storage.blobs import Blobs, FolderBlobs
from vidence.common.storage.cache import Cache
from vidence.common.storage.checksums import checksummed, verify_checksum
from vidence.common.tracks.records import PICTURE_LAYERS, Layer, Record


class RecordStore:
    def __init__(self, blobs: Blobs, cache: Cache) -> None:
        self._blobs = blobs
        self._cache = cache

    def save(self, key: str, layer: Layer) -> None:
        self._blobs.put(key, data := checksummed(layer))
        self._cache.put(key, data)

    def load(self, keys: Mapping[str, str]) -> Record:
        """Raise Damaged if the picture is gone or unreadable. Another such track is only left out."""
        (record,) = self.load_all([keys])
        if isinstance(record, Damaged):
            raise record
        return record

    def load_all(
        self, records: Sequence[Mapping[str, str]], pool: Executor | None = None
    ) -> list[Record | Damaged]:
        """Load records with one trip to the cache. The pool reads what the cache lacks side by side."""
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
                picture = Record.from_layers({name: read(layers[name]) for name in PICTURE_LAYERS})
            except Damaged as error:
                return error
            tracks, damage = {}, {}
            for name in layers.keys() - PICTURE_LAYERS:
                try:
                    tracks[name] = view_arrays(read(layers[name]))
                except Damaged as error:
                    damage[name] = str(error)
            return replace(picture, tracks=tracks, damage=damage) if tracks or damage else picture

        # Threads only get in each other's way unless there is a network to wait for.
        each = pool.map if pool and not isinstance(self._blobs, FolderBlobs) else map
        loaded = list(each(load, records))
        self._cache.put_many(fresh)
        return loaded
