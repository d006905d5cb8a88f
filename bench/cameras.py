"""Plays cameras live to `vidence serve`, and measures its alerts, lag, CPU time and memory.

`alerts` plays one video as it is. `load` plays many mostly still 1080p cameras that are made from it, and
`baseline` gives the CPU time that the tuned baseline takes for their still footage.
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from bench.processes import VIDENCE
from deploy.processes import Server, free_port, is_listening, stop
from deploy.rtsp import Publisher, RtspServer
from vidence.client import Client, Filter, Match

_RATE, _SIZE, _NOISE_LEVELS = 25, (1920, 1080), 2
_X264 = {
    "preset": "veryfast",
    "b": "2M",
    "maxrate": "4M",
    "bufsize": "8M",
    "g": "50",
    "bf": "0",
    "sc_threshold": "0",
}
_STILL_SECONDS = 4
_QUERIES = ("a person", "an empty room", "someone carrying a box", "a dog")


def _span(text: str) -> tuple[float, float]:
    start, end = text.split("-")
    return float(start), float(end)


class Rig:
    """An RTSP server, and a library's server with the event "a person"."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack, self.folder, port = (
            stack,
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            free_port(),
        )
        command = [
            VIDENCE,
            "serve",
            "--library",
            self.folder / "library",
            "--listen",
            f"127.0.0.1:{port}",
            "--http",
            "127.0.0.1:0",
        ]
        self.rtsp = RtspServer(self.folder)
        self.server = Server(
            "vidence",
            command,
            self.folder / "log",
            lambda: is_listening(port),
            {"VIDENCE_ALLOWED_HOSTS": "127.0.0.1"},
        )
        for server in (self.rtsp, self.server):
            server.start()
            stack.callback(stop, [server.process])
            server.wait_until_ready(1800)
        self.client = stack.enter_context(Client(server=f"127.0.0.1:{port}"))
        self.client.save_event("person", "a person")
        self.alerts: list[tuple[float, Match]] = []
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        with suppress(Exception):  # the client is closed at the end
            for match in self.client.follow(cursor=0):
                self.alerts.append((time.time(), match))

    def start(self, count: int, file: Path, **limits: str) -> list[Publisher]:
        publishers = [self.stack.enter_context(Publisher(self.rtsp, f"c{it}", file)) for it in range(count)]
        for number in range(count):
            self.client.add_camera(f"c{number}", self.rtsp.url(f"c{number}"), check=False, **limits)
        while any(it.state != "recording" or it.lag_seconds > 1 for it in self.client.cameras()):
            time.sleep(1)
        return publishers

    def usage(self) -> tuple[float, int]:
        """The CPU seconds and the proportional set size of the server and its children."""
        seconds, size = 0.0, 0
        for process in [self.server.process, *self.server.process.children(recursive=True)]:
            with suppress(psutil.Error):
                seconds, size = seconds + sum(process.cpu_times()[:4]), size + process.memory_full_info().pss
        return seconds, size

    def delays(self, camera: str, visits: Sequence[tuple[float, float]]) -> Iterator[list[float]]:
        """For each visit in Unix seconds, how long after its start each of its alerts came."""
        own = [(at, it.clock_time.timestamp()) for at, it in self.alerts if it.tags["camera"] == camera]
        for start, end in visits:
            yield [at - start for at, began in own if start - 1.5 < began < end]


def alerts(rig: Rig, video: Path, visits: Sequence[tuple[float, float]]) -> None:
    empty = rig.folder / "empty.mp4"
    with av.open(str(video)) as source, av.open(str(empty), "w") as output:
        track, length = (
            output.add_stream_from_template(source.streams.video[0]),
            source.duration / av.time_base,
        )
        for packet in source.demux(video=0):
            if packet.is_keyframe and packet.pts * packet.time_base > visits[0][0] / 2:
                break
            packet.stream = track
            output.mux(packet)
    (publisher,) = rig.start(1, empty)
    publisher.play(video).wait()
    zero, cpu_before = publisher.file_started_at, rig.usage()[0]
    time.sleep(length + 10)
    delays = list(rig.delays("c0", [(zero + start, zero + end) for start, end in visits]))
    for (start, end), own in zip(visits, delays, strict=True):
        print(f"visit {start:g}-{end:g} s: alerts after {', '.join(f'{it:.1f} s' for it in own) or 'none'}")
    print(f"{len(rig.alerts) - sum(map(len, delays))} other alerts")
    for it in rig.client.moments("a person", where=Filter(recorded_after="today")):
        start = it.clock_time.timestamp() - zero
        print(
            f"moment {it.clock_time:%H:%M:%S}, {start:.1f}-{start + it.end_seconds - it.start_seconds:.1f} s"
        )
    cores = (rig.usage()[0] - cpu_before) / (time.time() - zero)
    print(f"{cores:.2f} cores, at a load of {os.getloadavg()[0]:.1f}")


def write_1080p(path: Path, pictures: Sequence[np.ndarray]) -> None:
    """With a sensor's noise, which enlarging would otherwise leave out."""
    noise = np.random.default_rng(0).normal(0, _NOISE_LEVELS, (_SIZE[1] + 64, _SIZE[0] + 64)).astype(np.int16)
    shifts = np.random.default_rng(1).integers(0, 64, (len(pictures), 2))
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", _RATE, options=_X264, width=_SIZE[0], height=_SIZE[1])
        for number, (picture, (down, across)) in enumerate(zip(pictures, shifts, strict=True)):
            planes = cv2.cvtColor(
                cv2.resize(picture, _SIZE, interpolation=cv2.INTER_CUBIC), cv2.COLOR_RGB2YUV_I420
            )
            luma = planes[: _SIZE[1]]
            luma[:] = cv2.add(
                luma, noise[down : down + _SIZE[1], across : across + _SIZE[0]], dtype=cv2.CV_8U
            )
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, _RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def footage(video: Path, visit: tuple[float, float], folder: Path) -> tuple[Path, Path, float]:
    """Make the empty scene and the visit once. Also return when the visitor comes into the second."""
    still, busy, first = folder / "still.mp4", folder / "visit.mp4", visit[0] - 2
    if not busy.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with av.open(str(video)) as source:
            rate = float(source.streams.video[0].average_rate)
            count = round((visit[1] + 2) * rate) + 1
            frames = [
                it.to_ndarray(format="rgb24")
                for _, it in zip(range(count), source.decode(video=0), strict=False)
            ]
        write_1080p(still, frames[:1] * (_STILL_SECONDS * _RATE))
        times = np.arange(first, visit[1] + 2, 1 / _RATE)
        write_1080p(busy, [frames[int(it * rate)] for it in times])
    return still, busy, visit[0] - first


def load(
    rig: Rig, files: tuple[Path, Path, float], visit_seconds: float, arguments: argparse.Namespace
) -> None:
    still, busy, entry_seconds = files
    publishers = rig.start(arguments.cameras, still, max_size="400MB")
    visits: list[list[tuple[float, float]]] = [[] for _ in publishers]
    started, (cpu_before, _) = time.time(), rig.usage()
    end = started + 60 * arguments.minutes

    def visit_now_and_then(number: int) -> None:
        for due in np.arange(started + arguments.every * number / len(publishers), end - 60, arguments.every):
            time.sleep(max(0, due - time.time()))
            publishers[number].play(busy).wait()
            entry = publishers[number].file_started_at + entry_seconds
            visits[number].append((entry, entry + visit_seconds))

    for number in range(len(publishers)):
        threading.Thread(target=visit_now_and_then, args=[number], daemon=True).start()
    searches, lags, report_at = [], [], started + 60
    while time.time() < end:
        time.sleep(arguments.query_seconds)
        before = time.perf_counter()
        rig.client.search(_QUERIES[len(searches) % len(_QUERIES)])
        searches.append(time.perf_counter() - before)
        cameras = rig.client.cameras()
        lags.append(max(it.lag_seconds for it in cameras))
        if time.time() > report_at:
            (cpu, size), report_at = rig.usage(), report_at + 60
            print(
                f"{(time.time() - started) / 60:4.0f} min  {size / 1e6:5.0f} MB  "
                f"{cpu - cpu_before:6.0f} CPU s  lag {lags[-1]:4.1f} s  "
                f"{sum(it.state == 'recording' for it in cameras)} recording  load {os.getloadavg()[0]:.1f}",
                flush=True,
            )
    seconds, cpu = time.time() - started, rig.usage()[0] - cpu_before
    delays = [own for number, it in enumerate(visits) for own in rig.delays(f"c{number}", it)]
    firsts = [own[0] for own in delays if own]
    timelines = [rig.client.camera_timeline(f"c{number}") for number in range(len(publishers))]
    gaps = [(gap.end_time - gap.start_time).total_seconds() for it in timelines for gap in it.gaps]
    cores = cpu / seconds
    print(f"{cores:.2f} cores, or {cores / len(publishers):.4f} CPU seconds for each second of footage")
    print(f"{len(firsts)} of {len(delays)} visits raised an alert, of {len(rig.alerts)} in all")
    for name, values in [("alert delay", firsts), ("worst camera's lag", lags), ("search", searches)]:
        middle, high, most = np.percentile(values, [50, 95, 100])
        print(f"{name}: median {middle:.2f} s, 95% {high:.2f} s, most {most:.2f} s")
    print(f"{len(gaps)} gaps, of {sum(gaps):.0f} s in all")


def baseline(still: Path) -> None:
    from bench.tuned_baseline import TunedImageTower  # which needs bench/requirements.txt

    tower, before = TunedImageTower(), time.process_time()
    tower.index([still] * 3)
    cost = (time.process_time() - before) / (3 * _STILL_SECONDS)
    print(f"{cost:.3f} CPU seconds for each second of footage, or {2 / cost:.1f} cameras on two cores")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["alerts", "load", "baseline"])
    parser.add_argument("video", type=Path, help="of a fixed camera, which starts on its empty scene")
    parser.add_argument(
        "visits", type=_span, nargs="+", help="when people are in view, as START-END in seconds"
    )
    parser.add_argument(
        "--footage", type=Path, default=Path(".run/camera-footage"), help="keeps the 1080p files"
    )
    parser.add_argument("--cameras", type=int, default=32)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--every", type=float, default=600, help="seconds between two visits to one camera")
    parser.add_argument("--query-seconds", type=float, default=2)
    arguments = parser.parse_args()
    video, first = arguments.video, arguments.visits[0]
    files = footage(video, first, arguments.footage) if arguments.mode != "alerts" else None
    with ExitStack() as stack:
        if files and arguments.mode == "baseline":
            baseline(files[0])
        elif files:
            load(Rig(stack), files, first[1] - first[0], arguments)
        else:
            alerts(Rig(stack), video, arguments.visits)


if __name__ == "__main__":
    main()
