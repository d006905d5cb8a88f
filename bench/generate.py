"""Makes a library of any size, with 8 microshots a video, by mixing and perturbing a real one's embeddings.

The first 10,000 videos have records of their own, which the real shards index. Writing and reading records
for a million would take an hour. So each later video is a fresh mix of two of those, put straight into the
index, and for all but its embeddings it shares the record of the first of the two. `--records` raises that
number. `--hours` adds videos of an hour, each with a record, which the shards index when they next start.
"""

import argparse
import functools
import hashlib
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from sqlalchemy import select

from vidence.client import Client
from vidence.common.index import compaction
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.segment import Segment
from vidence.common.index.shard import tie_break_of
from vidence.common.index.view import View
from vidence.common.runtime.record_store import RecordStore
from vidence.common.settings import load_settings
from vidence.common.similarity import quantised, unit
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array
from vidence.common.storage.blobs import FolderBlobs
from vidence.common.storage.cache import MemoryCache
from vidence.common.tracks.records import Detections, Record, Timeline
from vidence.detector import siglip
from vidence.detector.concepts import built_in_concepts, concept_embeddings
from vidence.detector.model import load_model
from vidence.encoder.encode import encode
from vidence.gateway.catalog import schema
from vidence.gateway.catalog.database import Catalog
from vidence.v1.library_pb2 import CHANGE_KIND_SEARCHABLE
from vidence.v1.video_pb2 import QUALITY_DEFAULT, STATE_SEARCHABLE

MICROSHOTS = 8
WITH_RECORDS = 10_000
_NOISE = 0.15  # as a length, beside embeddings of length 1
_BATCH = 100  # videos, whose embeddings stay in the CPU's cache
_CLIPS_PER_HOUR = 108
# A growing index is never one segment. These are the shares at which its segments end.
_SEGMENT_ENDS = (0.75, 0.95, 0.999)
_YEAR_SECONDS = 365.25 * 86_400


def video_id(number: int) -> str:
    return f"generated-{number}"


class Mixer:
    def __init__(self, videos: Array, seed: int) -> None:
        """`videos` is (videos, 8, D)."""
        self.random = np.random.default_rng(seed)
        self._mean = videos.mean(axis=(0, 1), dtype=np.float32)
        self._centred = videos.astype(np.float32) - self._mean
        noise = self.random.standard_normal((20_000, videos.shape[2]), np.float32)
        self._noise = _NOISE * unit(noise) + self._mean

    def __len__(self) -> int:
        return len(self._centred)

    def mixed(self, firsts: Array) -> Array:
        """(videos, 8, D): mostly like these videos, and partly like others, at the same spread."""
        others = self.random.integers(len(self._centred), size=len(firsts))
        angles = self.random.uniform(0.3, np.pi / 4, (len(firsts), 1, 1)).astype(np.float32)
        mix = np.cos(angles) * self._centred[firsts]
        mix += np.sin(angles) * self._centred[others]
        mix += self._noise[self.random.integers(len(self._noise), size=mix.shape[:2])]
        return unit(mix)


def real_videos(library: Path) -> Array:
    records, catalog = RecordStore(FolderBlobs(library / "blobs"), MemoryCache()), _catalog(library)
    with catalog.reading() as connection:
        layers = connection.scalars(
            select(schema.videos.c.record).where(schema.videos.c.microshots > 0)
        ).all()
    return with_eight([records.load(keys).microshots.embeddings for keys in layers])


def with_eight(videos: list[Array]) -> Array:
    """(videos, 8, D), each video's microshots repeated or thinned to 8."""
    return np.stack([rows[np.arange(MICROSHOTS) * len(rows) // MICROSHOTS] for rows in videos])


@functools.cache
def _concepts() -> tuple[float, Array]:
    model = load_model(load_settings())
    return model.manifest.logit_scale, concept_embeddings(model, built_in_concepts()).astype(np.float32)


def records_of(embeddings: Array, random: np.random.Generator) -> Iterator[Record]:
    logit_scale, concepts = _concepts()
    microshots = embeddings.shape[1]
    for batch in np.array_split(embeddings, 1 + len(embeddings) * microshots // 4_000):
        logits = logit_scale * (batch.reshape(-1, batch.shape[2]) @ concepts.T)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True)).reshape(*batch.shape[:2], -1)
        # The encoder keeps only the best few, and sorts far quicker when the rest are equal.
        scores = odds / odds.sum(axis=2, keepdims=True) * (odds >= np.partition(odds, -16)[..., -16, None])
        for rows, frame_scores in zip(batch.astype(np.float16), scores, strict=True):
            bounds = np.cumsum([0, *random.uniform(1.5, 6, microshots)], dtype=np.float32)
            runs, interest = np.arange(microshots, dtype=np.int32), np.ones(microshots, np.float32)
            timeline = Timeline((bounds[:-1] + bounds[1:]) / 2, interest, bounds, runs)
            yield encode(timeline, [Detections(rows, frame_scores)])


def store(library: Path, records: Iterator[Record], first: int = 0) -> list[dict]:
    """Return each video's columns in the catalog."""
    rows, vocabulary = [], built_in_concepts().fingerprint(siglip.DEFAULT.name)
    for number, record in enumerate(records, first):
        content_hash, keys = hashlib.sha256(video_id(number).encode()).hexdigest(), {}
        for layer, data in record.to_layers().items():
            keys[layer] = blob_keys.record_layer(content_hash, layer, "generated", vocabulary)
            FolderBlobs(library / "blobs").put(keys[layer], data, durable=False)
        seconds = float(record.microshots.run_bounds_seconds[-1])
        rows.append({"content_hash": content_hash, "record": keys, "duration_seconds": seconds})
        rows[-1]["microshots"] = len(record.microshots.key_seconds)
    return rows


def enter(catalog: Catalog, numbers: range, rows: list[dict], random: np.random.Generator) -> None:
    """Each video gets a date in twenty years, and the tags tenth=0…9 and thousandth=0…999."""
    same = {"generation": 1, "size_bytes": 1, "state": STATE_SEARCHABLE, "upload": "generated"}
    same |= {"quality": QUALITY_DEFAULT, "width": 1280, "height": 720}
    dates = (random.uniform(35, 55, len(numbers)) * _YEAR_SECONDS).tolist()
    videos = [
        {
            "key": n + 1,
            "video_id": video_id(n),
            "name": f"{video_id(n)}.mp4",
            "recorded_at": date,
            **same,
            **row,
        }
        for n, row, date in zip(numbers, rows, dates, strict=True)
    ]
    tags = [
        {"video_key": n + 1, "name": name, "value": str(n % count)}
        for n in numbers
        for name, count in [("tenth", 10), ("thousandth", 1000)]
    ]
    searchable = {"kind": CHANGE_KIND_SEARCHABLE, "generation": 1}
    changes = [{"cursor": n + 1, "video_key": n + 1, "video_id": video_id(n), **searchable} for n in numbers]
    with catalog.writing() as connection:
        for table, values in [(schema.videos, videos), (schema.tags, tags), (schema.changes, changes)]:
            connection.execute(table.insert(), values)
        connection.execute(schema.library.update().values(cursor=numbers.stop))


class Index:
    """The index, which grows by copies of its first videos."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._layout = json.loads((folder / "manifest.json").read_text())["layout"]
        self._checkpoints = Checkpoints(folder, self._layout)
        view = self._checkpoints.load()
        self._library_id, self._first = view.library_id, Segment.merged(view.segments)
        self._checkpoints.discard()
        self._place_of_number = np.argsort(self._first["keys"])
        self._segments: list[Segment] = []

    def add(self, start: int, firsts: Array, fresh: dict[str, Array], *, compact: bool) -> None:
        """`fresh` has the columns that are not copied."""
        numbers, videos, arrays = range(start, start + len(firsts)), self._place_of_number[firsts], {}
        for column in self._first.columns:
            counts, values = np.diff(self._first.offsets(column))[videos], self._first[column]
            arrays[column] = (
                fresh[column] if column in fresh else values[self._first.row_numbers(column, videos)]
            )
            arrays[f"{column}.offsets"] = np.concatenate([[0], np.cumsum(counts)])
        arrays["keys"] = arrays["stamps"] = np.array(numbers) + 1
        arrays["tie_breaks"] = np.array([tie_break_of(video_id(n)) for n in numbers])
        segment = Segment(arrays, np.ones(len(firsts), bool))
        if compact and segment.nbytes >= compaction.MIN_BYTES:
            segment = compaction.compact([segment], ["embeddings"], self._folder)
        self._segments.append(segment)

    def save(self, cursor: int) -> None:
        self._checkpoints.save(View(self._library_id, cursor, tuple(self._segments)))


def generate(real: Path, library: Path, videos: int, records: int, hours: int) -> None:
    settings, catalog = load_settings(), _catalog(library)
    manifest = load_model(settings).manifest
    with catalog.writing() as connection:
        connection.execute(
            schema.library.update().values(model=manifest.model, image_size=manifest.image_size)
        )
    sources = real_videos(real)
    mixer = Mixer(sources, seed=0)
    originals = mixer.mixed(mixer.random.integers(len(sources), size=min(videos, records)))
    rows = store(library, records_of(originals, mixer.random))
    enter(catalog, range(len(rows)), rows, mixer.random)
    with Client(library) as client:  # a search makes the shard catch up
        client.search(like=[video_id(0)])

    index, mixer = Index(library / "indexes/ranker-0"), Mixer(originals, seed=1)
    firsts = np.concatenate([np.arange(len(rows)), mixer.random.integers(len(rows), size=videos - len(rows))])
    width = quantised(originals[0]).shape[1]
    for start, end in pairwise([0, *(round(share * videos) for share in _SEGMENT_ENDS), videos]):
        embeddings = np.empty((end - start, MICROSHOTS, width), np.int8)
        means = np.empty_like(embeddings[:, 0])
        for at in range(start, end, _BATCH):
            numbers = np.arange(at, min(at + _BATCH, end))
            batch, own = mixer.mixed(firsts[numbers]), numbers < len(rows)
            batch[own] = originals[numbers[own]]
            embeddings[numbers - start] = quantised(np.concatenate(batch)).reshape(-1, MICROSHOTS, width)
            means[numbers - start] = quantised(unit(batch.sum(axis=1)))
        fresh = {"embeddings": embeddings.reshape(-1, width), "mean": means}
        index.add(start, firsts[start:end], fresh, compact=end < videos)
    for start in range(len(rows), videos, 50_000):
        numbers = range(start, min(start + 50_000, videos))
        enter(catalog, numbers, [rows[first] for first in firsts[numbers]], mixer.random)
    index.save(videos)
    for number in range(videos, videos + hours):
        hour = np.concatenate(mixer.mixed(mixer.random.integers(len(mixer), size=_CLIPS_PER_HOUR)))
        rows = store(library, records_of(hour[None], mixer.random), first=number)
        enter(catalog, range(number, number + 1), rows, mixer.random)


def _catalog(library: Path) -> Catalog:
    return Catalog(library, None, lambda: None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path, help="a library of real videos")
    parser.add_argument("library", type=Path, help="a new folder. A million videos take 12 GB.")
    parser.add_argument("--videos", type=int, default=10_000)
    parser.add_argument("--records", type=int, default=WITH_RECORDS)
    parser.add_argument("--hours", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.library.exists():
        parser.error(f"{arguments.library} exists already")
    generate(arguments.real, arguments.library, arguments.videos, arguments.records, arguments.hours)


if __name__ == "__main__":
    main()
