"""How well the speech, text and sound tracks answer: `python -m bench.tracks LIBRARY FOLDER…`.

Each folder has videos/, and said.jsonl, written.jsonl or heard.jsonl with `text`, `video` and, where the
time matters, `start` and `end`. They are indexed with all tracks into the one library.
For a folder with tasks/, the picture's tasks by words are run on the library as it is.
"""

import json
import statistics
import sys
from pathlib import Path

from bench.data import tasks_in
from bench.fitting_topics import lines_of
from vidence.client import Client, Filter, Hits, evaluation
from vidence.common.tracks.letters import letters_of

_EARLY_SECONDS, _LATE_SECONDS = 2, 1


def is_right(hits: Hits, topic: dict) -> bool:
    if not hits or hits[0].name != topic["video"]:
        return False
    start = hits[0].moments[0].start_seconds
    return "start" not in topic or topic["start"] - _EARLY_SECONDS <= start <= topic["end"] + _LATE_SECONDS


def phrases(client: Client, where: Filter, option: str, topics: list[dict]) -> None:
    for name in (f"--{option}", "plain"):
        found = [
            client.search(where=where, limit=1, **{"text" if name == "plain" else option: it["text"]})
            for it in topics
        ]
        right = [hits for hits, topic in zip(found, topics, strict=True) if is_right(hits, topic)]
        print(f"  {name}: {len(right)} of {len(topics)} first, {sum(it[0].likely for it in right)} likely")
    track = "speech" if option == "said" else "text"
    whole = {
        it["video"]: " ".join(line.text for line in client.transcript(it["video"], track=track))
        for it in topics
    }
    exact = sum(letters_of(it["text"]) in letters_of(whole[it["video"]]) for it in topics)
    print(f"  letter for letter: {exact}")


def sounds(client: Client, where: Filter, topics: list[dict]) -> None:
    kinds = {it["text"]: {other["video"] for other in topics if other["text"] == it["text"]} for it in topics}
    for name, argument in (("--heard", "heard"), ("plain", "text")):
        precisions, true, false = [], 0, 0
        for kind, relevant in kinds.items():
            hits = client.search(where=where, limit=None, **{argument: kind})
            ranks = [rank for rank, hit in enumerate(hits, 1) if hit.name in relevant]
            precisions.append(sum(number / rank for number, rank in enumerate(ranks, 1)) / len(relevant))
            true += sum(hit.likely for hit in hits if hit.name in relevant)
            false += sum(hit.likely for hit in hits if hit.name not in relevant)
        print(f"  {name}: mAP {statistics.fmean(precisions):.3f}, likely {true} right and {false} wrong")


def picture_tasks(client: Client, data: Path) -> None:
    """Run this on a library with the picture alone too, to see what the other tracks change."""
    for task in (it for it in tasks_in(data) if not it.has_examples):
        print(
            f"  {task.name}: {task.mean_ap({it.id: evaluation.rank(client, it) for it in task.topics}):.1f}"
        )
    matched = [it for it in lines_of("absent_events.txt") if not client.search(it, limit=1).no_likely_match]
    print(f"  absent events with a likely match: {len(matched)} ({'; '.join(matched)})")


def main() -> None:
    with Client(sys.argv[1]) as client:
        for folder in map(Path, sys.argv[2:]):
            print(folder.name, flush=True)
            if (folder / "tasks").exists():
                picture_tasks(client, folder)
                continue
            client.index(folder / "videos", tracks="speech,text,sound")
            [path], where = folder.glob("*.jsonl"), Filter(under=folder)
            topics = [json.loads(line) for line in path.read_text().splitlines()]
            sounds(client, where, topics) if path.stem == "heard" else phrases(
                client, where, path.stem, topics
            )


if __name__ == "__main__":
    main()
