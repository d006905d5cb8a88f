"""Copies clips as people do: encoded again, resized, cropped, mirrored, boxed, trimmed or compiled."""

import argparse
import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

KINDS = ("encoded", "resized", "cropped", "mirrored", "boxed", "trimmed", "compiled")
_RATE = 15
_LONGEST_SECONDS = 40


def frames_of(clip):
    """At one rate, so that every copy also has other frames than its original."""
    frames = []
    with av.open(str(clip)) as container:
        for frame in container.decode(video=0):
            while len(frames) <= frame.time * _RATE < _LONGEST_SECONDS * _RATE:
                frames.append(frame.to_ndarray(format="rgb24"))
    return frames


def write(path, frames, crf=26):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", _RATE, options={"preset": "ultrafast", "crf": str(crf)})
        stream.height, stream.width = (side // 2 * 2 for side in frames[0].shape[:2])
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, _RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def altered(kind, frames, random):
    """Return the copy's frames, and how many seconds later than in the original the footage comes in it."""
    height, width = frames[0].shape[:2]
    match kind:
        case "resized":
            return [
                cv2.resize(it, (width // 2, height // 2), interpolation=cv2.INTER_AREA) for it in frames
            ], 0
        case "cropped":
            share = random.uniform(0.05, 0.1)
            top, left = round(share * height), round(share * width)
            return [it[top:-top, left:-left] for it in frames], 0
        case "mirrored":
            return [it[:, ::-1] for it in frames], 0
        case "boxed":
            bars = [(height // 5,) * 2, (0, 0)] if random.random() < 0.5 else [(0, 0), (width // 5,) * 2]
            return [np.pad(it, [*bars, (0, 0)]) for it in frames], 0
        case "trimmed":
            first = round(random.uniform(0.1, 0.3) * len(frames))
            return frames[first : first + round(0.6 * len(frames))], -first / _RATE
        case "compiled":
            # Between slides of its own, which are copies of nothing.
            slides = [cv2.resize(random.integers(0, 256, (4, 5, 3), np.uint8), (width, height)) for _ in "ab"]
            before = int(random.integers(3 * _RATE, 12 * _RATE))
            return [*slides[:1] * before, *frames, *slides[1:] * 8 * _RATE], before / _RATE
    return frames, 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of videos")
    parser.add_argument("out", type=Path, help="a folder for the copies and their copies.json")
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random, made = np.random.default_rng(arguments.seed), {}
    arguments.out.mkdir(parents=True, exist_ok=True)
    clips = sorted(arguments.clips.rglob("*.mp4"))
    for number, choice in enumerate(random.permutation(len(clips))[: arguments.count]):
        kind, clip = KINDS[number % len(KINDS)], clips[choice]
        frames, later_seconds = altered(kind, frames_of(clip), random)
        write(
            arguments.out / (name := f"{kind}-{arguments.seed}-{clip.name}"),
            frames,
            35 if kind == "encoded" else 26,
        )
        made[name] = {"kind": kind, "original": clip.name, "later_seconds": later_seconds}
    (arguments.out / "copies.json").write_text(json.dumps(made))


if __name__ == "__main__":
    main()
