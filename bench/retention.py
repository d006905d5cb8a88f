"""Records days of made-up footage on a simulated clock, and shows what the library holds as they pass.

Recordings enter by the gateway's own calls, and leave by its own sweep. Their segments are random bytes, and
their embeddings random directions, so no video is decoded.
"""

import argparse
import secrets
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidence.client import Client
from vidence.common.settings import load_settings
from vidence.common.similarity import unit
from vidence.common.storage import blob_keys, segments
from vidence.common.tracks.records import Detections, Timeline
from vidence.encoder.encode import encode
from vidence.gateway.cameras.recording_service import RecordingService
from vidence.gateway.catalog import cameras
from vidence.gateway.context import Library
from vidence.gateway.maintenance.retention import sweep
from vidence.host.host import Host
from vidence.internal.v1.media_pb2 import Facts
from vidence.internal.v1.recording_pb2 import AppendRequest

DAY_SECONDS = 24 * 3600
_SEGMENT_BYTES = 20_000
_DAYS_A_ROW = 5


@dataclass
class Simulation:
    library: Library
    client: Client
    random: np.random.Generator

    def record(
        self,
        camera: str,
        started_at: float,
        seconds: float,
        embeddings: np.ndarray | None = None,
        **more: bool,
    ) -> str:
        """Enter a whole recording, whose scenes are equally long, and return its id."""
        runtime, head, content_hash = self.library.runtime, self.library.head(), secrets.token_hex(32)
        if embeddings is None:
            embeddings = np.stack([unit(it) for it in self.random.normal(size=(8, 768))])
        count, folder = len(embeddings), segments.folder_of(content_hash)
        bounds = np.linspace(0, seconds, count + 1, dtype=np.float32)
        timeline = Timeline(bounds[:-1], np.ones(count, np.float32), bounds, np.arange(count, dtype=np.int32))
        record = encode(
            timeline,
            [Detections(embeddings.astype(np.float16), self.random.random((count, 100), np.float32))],
        )
        with self.library.catalog.reading() as connection:
            (key,) = (it.key for it in cameras.with_removed(connection) if it.name == camera)
        request = AppendRequest(
            camera_key=key,
            content_hash=content_hash,
            facts=Facts(duration_seconds=seconds, width=1920, height=1080, microshots=count),
            size_bytes=_SEGMENT_BYTES,
            vocabulary=head.vocabulary,
            started_at=started_at,
            indexed_seconds=seconds,
            **{"is_last": True} | more,
        )
        for name, layer in record.layers().items():
            request.record.layers[name] = blob_keys.record_layer(content_hash, name, head.vocabulary)
            runtime.records.save(request.record.layers[name], layer)
        runtime.blobs.put(blob_keys.upload(folder), self.random.bytes(_SEGMENT_BYTES), durable=False)
        RecordingService(self.library).Append(request, None)
        return content_hash[:16]

    def add_camera(self, name: str, **options: object) -> None:
        """An embedded library never connects to it."""
        self.client.add_camera(name, "rtsp://127.0.0.1/simulated", check=False, **options)

    def sweep(self, now: float) -> None:
        sweep(self.library, now)


@contextmanager
def simulation(folder: Path) -> Iterator[Simulation]:
    with (
        closing(Host(load_settings(library=folder))) as host,
        Client(server=host.sockets["gateway"][0]) as client,
    ):
        yield Simulation(Library(host.runtime), client, np.random.default_rng(0))


def size_of(folder: Path, pattern: str) -> int:
    return sum(it.stat().st_size for it in folder.glob(pattern) if it.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--keep", default="14d")
    parser.add_argument("--recordings", type=int, default=144, help="a day")
    arguments = parser.parse_args()
    seconds, start = DAY_SECONDS / arguments.recordings, time.time() - arguments.days * DAY_SECONDS
    print("day  videos    blobs MB  catalog MB  indexes MB  search ms  CPU ms")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for day in range(0, arguments.days, _DAYS_A_ROW):
            # Closing the library saves its indexes, which a server does every few seconds.
            with simulation(folder) as simulated:
                if not day:
                    simulated.add_camera("door", keep=arguments.keep)
                for number in range(day * arguments.recordings, (day + _DAYS_A_ROW) * arguments.recordings):
                    simulated.record("door", start + number * seconds, seconds)
                    if number % 6 == 5:
                        simulated.sweep(start + (number + 1) * seconds)
                times, videos = [], simulated.client.status().searchable
                for _ in range(21):
                    before = time.perf_counter(), time.process_time()
                    simulated.client.search("a person")
                    times.append((time.perf_counter() - before[0], time.process_time() - before[1]))
            sizes = [size_of(folder, it) / 1e6 for it in ("blobs/**/*", "catalog.sqlite*", "indexes/**/*")]
            wall, cpu = (1000 * statistics.median(it) for it in zip(*times, strict=True))
            held = "".join(f"{it:12.2f}" for it in sizes)
            print(f"{day + _DAYS_A_ROW:3}{videos:8}{held}{wall:11.1f}{cpu:8.1f}", flush=True)


if __name__ == "__main__":
    main()
