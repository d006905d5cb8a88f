"""Times finding all groups of copies in libraries. With the answers, it also says how right they are."""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from vidence.client import Client


def score(groups, made):
    """`made` is what bench.altered_copies says of each copy."""
    found, errors = Counter(), []
    for name, copy in made.items():
        for group in groups:
            videos = {it.name: it for it in group.videos}
            if name in videos and copy["original"] in videos:
                ours, theirs = (
                    it.start_seconds - it.reference_start_seconds
                    for it in map(videos.get, (name, copy["original"]))
                )
                errors.append(abs(ours - theirs - copy["later_seconds"]))
                found[copy["kind"]] += 1
                break
        else:
            print(f"Missed: {name}")
    for kind, count in Counter(it["kind"] for it in made.values()).items():
        print(f"{kind}: {found[kind]} of {count}")
    print(f"Grouped: {len(errors)} of {len(made)}")
    print(
        f"Spans are out by {statistics.median(errors):.2f} s in the median, and {max(errors):.2f} s at most."
    )
    for group in groups:
        if len({made.get(it.name, {}).get("original", it.name) for it in group.videos}) > 1:
            print(
                "To look at:", *(f"{it.name}@{it.start_seconds:g}-{it.end_seconds:g}" for it in group.videos)
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--answers", type=Path, help="the copies.json of bench.altered_copies")
    arguments = parser.parse_args()
    for library in arguments.libraries:
        with Client(library) as client:
            client.duplicates(next(client.videos()).video_id)  # brings the index up to date
            started, cpu_started = time.monotonic(), time.process_time()
            groups = client.duplicates()
            seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
            print(f"{client.status().searchable:,} videos, {len(groups):,} groups: ", end="")
            print(f"{seconds:.1f} s, and {cpu_seconds:.1f} s of CPU without the decoder's")
        if arguments.answers:
            score(groups, json.loads(arguments.answers.read_text()))


if __name__ == "__main__":
    main()
