"""What a large or long library costs: `python -m bench.library rescan|memory SCRATCH_FOLDER`.

The inputs are made in the scratch folder on the first run, and kept.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av

from bench.processes import VIDENCE, run
from tests import media
from vidence.client import Client

_FILES, _FILES_PER_FOLDER, _CONTENTS = 50_000, 100, 20


def rescan(scratch: Path) -> None:
    videos, library = scratch / "videos", scratch / "library"
    if not videos.exists():
        originals = media.write_patterns(scratch / "originals", _CONTENTS)
        for number in range(_FILES):
            (folder := videos / str(number // _FILES_PER_FOLDER)).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(originals[number % _CONTENTS], folder / f"{number}.mp4")

    def stat_all() -> None:
        for folder, _, names in os.walk(videos):
            for name in names:
                os.stat(os.path.join(folder, name))

    with Client(library) as client:
        client.index(videos)
        opened: list[object] = []
        sys.addaudithook(lambda event, arguments: opened.append(arguments[0]) if event == "open" else None)
        assert client.index(videos).unchanged == _FILES
        print(f"files opened: {sum('.mp4' in str(path) for path in opened)}")
        plain, call = _median_seconds(stat_all), _median_seconds(lambda: client.index(videos))
    command = _median_seconds(lambda: run(VIDENCE, "index", videos, "--library", library))
    start_up = _median_seconds(lambda: run(VIDENCE, "status", "--library", library))
    print(f"os.walk and os.stat: {plain:.2f} s")
    print(f"Client.index: {call:.2f} s ({call / plain:.1f}×)")
    print(f"vidence index: {command:.2f} s ({command / plain:.1f}×); vidence status: {start_up:.2f} s")


def _median_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def memory(scratch: Path) -> None:
    """Each long video has a new scene every 30 seconds."""
    inputs: dict[str, Callable[[Path], object]] = {
        "12-minutes.mp4": lambda path: _scenes(path, 24, 30, (192, 144), fps=3),
        "2-hours.mp4": lambda path: _scenes(path, 240, 30, (192, 144), fps=3),
        "4k.mp4": lambda path: _scenes(path, 8, 1, (3840, 2160), fps=10),
    }
    for name, write in inputs.items():
        if not (scratch / name).exists():
            write(scratch / name)
    for path in [*(scratch / name for name in inputs), *map(Path, sys.argv[3:])]:
        with tempfile.TemporaryDirectory() as library:
            cost = run(VIDENCE, "index", path, "--library", library)
        print(f"{path.name}: {cost.peak_bytes / 1e6:,.0f} MB, {cost.seconds:.0f} s")


def _scenes(path: Path, count: int, seconds: int, size: tuple[int, int], fps: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", rate=fps, options={"preset": "ultrafast", "bf": "3", "refs": "4"}
        )
        stream.width, stream.height = size
        for scene in range(count):
            frame = av.VideoFrame.from_ndarray(media.pattern(scene, size), "rgb24").reformat(format="yuv420p")
            for number in range(seconds * fps):
                frame.pts = scene * seconds * fps + number
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


if __name__ == "__main__":
    {"rescan": rescan, "memory": memory}[sys.argv[1]](Path(sys.argv[2]).absolute())
