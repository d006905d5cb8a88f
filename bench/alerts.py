"""Measures ingest with and without standing events, up to the moment at which the last match is logged."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from bench.data import videos_in
from vidence.client import Client
from vidence.detector.concepts import built_in_concepts

_WARM_UP_VIDEOS = 2


def videos_per_second(library: Path, videos: list[Path]) -> tuple[float, int]:
    """And how many matches were logged."""
    with Client(library) as client:
        client.index(*videos[:_WARM_UP_VIDEOS])
        started = time.perf_counter()
        indexed = client.index(*videos[_WARM_UP_VIDEOS:]).indexed
        matches = list(client.matches(min_probability=0.2))
        return len(indexed) / (time.perf_counter() - started), len(matches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/")
    parser.add_argument("library", type=Path, help="where to keep the events between runs")
    parser.add_argument("--events", type=int, default=1_000)
    parser.add_argument("--videos", type=int, default=80, help="how many to use, evenly spread")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    everything = videos_in(arguments.data)
    videos = everything[:: max(1, len(everything) // arguments.videos)]
    with Client(arguments.library) as client:
        texts = built_in_concepts().descriptions[: arguments.events]
        for number, text in list(enumerate(texts))[len(client.events()) :]:
            client.save_event(f"event {number}", text)
    for number in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            libraries = [Path(scratch, "none"), shutil.copytree(arguments.library, Path(scratch, "events"))]
            # Turning the order round cancels any drift in the machine's speed.
            results = {it: videos_per_second(it, videos) for it in libraries[:: (-1) ** number]}
        (without, _), (standing, matches) = (results[it] for it in libraries)
        print(
            f"{without:.2f} videos a second with no events, and {standing:.2f} with {len(texts):,} "
            f"({matches} matches): {standing / without:.1%}"
        )


if __name__ == "__main__":
    main()
