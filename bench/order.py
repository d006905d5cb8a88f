"""Builds videos from two real clips in both orders, and counts how often the right order ranks first."""

import argparse
import itertools
import random
import tempfile
from pathlib import Path

import av

from bench.data import tasks_in
from tests.media import write_video
from vidence.client import Client, Example

_FPS, _FROM_SECONDS, _SECONDS = 6, 3, 4


def scenes(path: Path) -> list:
    found = []
    with av.open(str(path)) as clip:
        for frame in clip.decode(video=0):
            if frame.time >= _FROM_SECONDS + len(found) / _FPS:
                found.append((frame.to_ndarray(width=320, height=240, format="rgb24"), 1 / _FPS))
            if len(found) == _SECONDS * _FPS:
                break
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/ and tasks/")
    parser.add_argument("--task", default="actions-text", help="its topics are the classes")
    arguments = parser.parse_args()
    [task] = [it for it in tasks_in(arguments.data) if it.name == arguments.task]
    words, clips = {it.id: it.text for it in task.topics}, {}
    for topic in words:
        names = sorted(name for name, relevant in task.judgments[topic].items() if relevant)
        clips[topic] = [arguments.data / "videos" / it for it in random.Random(0).sample(names, len(names))]
    examples = {topic: Example(paths.pop()) for topic, paths in clips.items()}
    # No clip is in two pairs, for as long as there are enough of them.
    supplies = {topic: itertools.cycle(paths) for topic, paths in clips.items()}
    with tempfile.TemporaryDirectory() as scratch, Client(Path(scratch, "library")) as client:
        for pair in itertools.combinations(words, 2):
            footage = {topic: scenes(next(supplies[topic])) for topic in pair}
            for first, second in (pair, pair[::-1]):
                path = Path(scratch, "videos", f"{first}+{second}.mp4")
                write_video(path, footage[first] + footage[second], fps=_FPS)
        client.index(Path(scratch, "videos"))
        for kind in ("words", "one example a step"):
            orders, right, best = list(itertools.permutations(words, 2)), 0, 0
            for first, second in orders:
                query = {"like": examples[first], "then": examples[second]}
                if kind == "words":
                    query = {"text": words[first], "then": words[second]}
                ranking = [hit.name for hit in client.search(**query, within_seconds=60, limit=None)]
                wanted, reverse = f"{first}+{second}.mp4", f"{second}+{first}.mp4"
                right += next((it for it in ranking if it in {wanted, reverse}), None) == wanted
                best += ranking[0] == wanted
            print(f"{kind}: of {len(orders)}, {right} rank above their reverse, and {best} above all videos")


if __name__ == "__main__":
    main()
