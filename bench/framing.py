"""Counts the likely matches that clips keep when they get bars, a second eye, or far less light."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np

from bench.data import tasks_in
from tests import media
from vidence.client import Client

_FPS = 3


def _between(bars: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """In a frame of 16:9, as a portrait video is shown."""
    left = (bars.shape[1] - picture.shape[1]) // 2
    bars[:, left : left + picture.shape[1]] = picture
    return bars


# From a 320×240 picture.
ALTERATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "black bars": lambda it: _between(np.zeros((240, 760, 3), np.uint8), it),
    "blurred bars": lambda it: _between(cv2.GaussianBlur(cv2.resize(it, (760, 240)), (0, 0), 12), it),
    "stereo": lambda it: np.hstack([it, np.roll(it, 6, axis=1)]),
    "15% brightness": lambda it: (it * 0.15).astype(np.uint8),
}


def pictures_of(path: Path) -> list[np.ndarray]:
    pictures: list[np.ndarray] = []
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            if frame.time >= len(pictures) / _FPS:
                pictures.append(frame.to_ndarray(width=320, height=240, format="rgb24"))
    return pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/ and tasks/")
    parser.add_argument("library", type=Path, help="an index of its videos")
    parser.add_argument("--clips", type=int, default=24)
    arguments = parser.parse_args()
    tasks = [it for it in tasks_in(arguments.data) if it.name in {"everyday", "actions-text"}]
    with Client(arguments.library) as client:
        matches = [
            (hit.name, topic.text)
            for task in tasks
            for topic in task.topics
            for hit in client.search(topic.text, min_probability=0.5, limit=None)
            if task.judgments[topic.id].get(hit.name)
        ]
    drawn = dict(matches[it] for it in np.random.default_rng(0).permutation(len(matches))[: arguments.clips])
    originals = {name: pictures_of(arguments.data / "videos" / name) for name in drawn}
    for title, alter in ALTERATIONS.items():
        with tempfile.TemporaryDirectory() as scratch, Client(Path(scratch, "library")) as client:
            for name, pictures in originals.items():
                media.write_video(
                    Path(scratch, "videos", name), [(alter(it), 1 / _FPS) for it in pictures], fps=_FPS
                )
            client.index(Path(scratch, "videos"))
            kept = sum(bool(client.moments(text, video=name)) for name, text in drawn.items())
        print(f"{title}: {kept} of {len(drawn)} likely matches are kept", flush=True)


if __name__ == "__main__":
    main()
