"""Topics to fit the probabilities on, judged by the clips' captions as the `everyday` task is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TOPICS = Path(__file__).with_name("topics")

_CAPTIONS_NEEDED = 3
# Another video whose captions have this share of a sentence's words may fit it too, and is not judged.
_SHARED_WORDS = 0.6
_FILLERS = set("a an and are at by for from his her in into is it of on some the there to while with".split())


@dataclass(frozen=True)
class WordTopic:
    kind: str
    group: str  # wordings of one thing, which must share a fold
    text: str
    judged: dict[str, bool]


def lines_of(name: str) -> list[str]:
    return [line for line in (TOPICS / name).read_text("utf-8").splitlines() if not line.startswith("#")]


def word_topics(data: Path, held_out: set[str]) -> list[WordTopic]:
    """`held_out` has the texts that must stay out of the fit."""
    rows = map(json.loads, (data / "captions.jsonl").read_text().splitlines())
    captions = {row["video"]: [it.lower() for it in row["captions"]] for row in rows}
    uncaptioned = [it.name for it in (data / "videos").iterdir() if it.name not in captions]
    topics = [*_written(captions, uncaptioned), *_sentences(captions, held_out)]
    assert held_out.isdisjoint(it.text for it in topics)
    return topics


def _written(captions: dict[str, list[str]], uncaptioned: list[str]) -> Iterator[WordTopic]:
    """What no caption names was written to be absent from the clips with no captions too."""
    for line in lines_of("fitting.tsv"):
        wordings, needed, kindred = line.split("\t")
        patterns = [re.compile(rf"\b({it})(s|es|ed|ing|ming|ning|ping)?\b") for it in needed.split("&")]
        related = re.compile(rf"\b({needed.split('&')[-1]}|{kindred})")
        judged = {}
        for video, own in captions.items():
            if sum(all(it.search(caption) for it in patterns) for caption in own) >= _CAPTIONS_NEEDED:
                judged[video] = True
            elif not any(map(related.search, own)):
                judged[video] = False
        if not any(judged.values()):
            judged |= dict.fromkeys(uncaptioned, False)
        for text in wordings.split("|"):
            yield WordTopic("kits" if text.startswith("Event name") else "plain", needed, text, judged)


def _sentences(captions: dict[str, list[str]], held_out: set[str]) -> Iterator[WordTopic]:
    """For each video, the caption whose words its other captions use most."""
    words = {
        video: [set(re.findall(r"[a-z]+", it)) - _FILLERS for it in own] for video, own in captions.items()
    }
    used = {video: set().union(*own) for video, own in words.items()}
    for video, own in words.items():
        agreement = [sum(len(it & other) for other in own) / (len(it) + 2) for it in own]
        best = max(
            (n for n, it in enumerate(captions[video]) if it not in held_out), key=agreement.__getitem__
        )
        unlike = (it for it in used if len(used[it] & own[best]) < _SHARED_WORDS * len(own[best]))
        yield WordTopic(
            "sentences", video, captions[video][best], dict.fromkeys(unlike, False) | {video: True}
        )
