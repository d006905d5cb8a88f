"""Endless queries of each default kind for a generated library, none of which the cache has seen."""

import random
import time
from collections.abc import Callable

from bench.generate import WITH_RECORDS, video_id
from vidence.client import Client, Filter
from vidence.detector.concepts import built_in_concepts

_SETTINGS = [
    "",
    "at night",
    "indoors",
    "outdoors",
    "in slow motion",
    "seen from above",
    "in a home video",
    "close up",
]


class Queries:
    def __init__(self, videos: int) -> None:
        self._random = random.Random()
        self._videos = min(videos, WITH_RECORDS)
        self._texts = [
            f"{text} {setting}" for text in built_in_concepts().descriptions for setting in _SETTINGS
        ]
        self._random.shuffle(self._texts)

    def text(self) -> str:
        self._texts.append(self._texts.pop(0))
        return self._texts[-1]

    def video(self) -> str:
        return video_id(self._random.randrange(self._videos))

    def kinds(self, client: Client) -> dict[str, Callable[[], object]]:
        def tagged(name: str, values: int) -> Filter:
            return Filter(tags={name: str(self._random.randrange(values))})

        def mark(video: str) -> str:
            """At a microshot that was kept, because a generated video has no file to decode."""
            moment = client.microshots(video)[3]
            return f"{video}@{(moment.start_seconds + moment.end_seconds) / 2:.2f}"

        marks = [mark(self.video()) for _ in range(200)]
        return {
            "words": lambda: client.search(self.text()),
            "five examples": lambda: client.search(like=[self.video() for _ in range(5)]),
            "two marks": lambda: client.search(like=self._random.sample(marks, 2)),
            "two marks, by voting": lambda: client.search(
                like=self._random.sample(marks, 2), method="microshot"
            ),
            "words, a tenth pass a filter": lambda: client.search(self.text(), where=tagged("tenth", 1)),
            "words, a thousandth pass a new filter": lambda: client.search(
                self.text(), where=tagged("thousandth", 1000)
            ),
        }


def milliseconds(call: Callable[[], object], repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return times
