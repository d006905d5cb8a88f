"""Prints the mean IoU of each video's first moment with the known span of an event.

Each line of SPANS has `video`, `start`, `end`, and `text` or a `topic` whose underscores stand for spaces.
"""

import argparse
import json
import statistics
from pathlib import Path

from vidence.client import Client, Hit


def overlap(start: float, end: float, event: dict) -> float:
    """The intersection over union of a span and the true one."""
    starts, ends = (start, event["start"]), (end, event["end"])
    return max(0, min(ends) - max(starts)) / (max(ends) - min(starts))


def of_first_moment(hit: Hit, event: dict) -> float:
    return overlap(hit.moments[0].start_seconds, hit.moments[0].end_seconds, event)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spans", type=Path)
    parser.add_argument("library", type=Path, help="an index of those videos")
    arguments = parser.parse_args()
    found, whole = [], []
    with Client(arguments.library) as client:
        for event in map(json.loads, arguments.spans.read_text().splitlines()):
            hits = client.search(event.get("text") or event["topic"].replace("_", " "), limit=None)
            [hit] = (it for it in hits if it.name == event["video"])
            found.append(of_first_moment(hit, event))
            whole.append(overlap(0, hit.duration_seconds, event))
    print(f"Mean IoU of {len(found)} spans: {statistics.fmean(found):.3f}")
    print(f"Of the whole video: {statistics.fmean(whole):.3f}")


if __name__ == "__main__":
    main()
