"""Fits the probabilities' weights, and checks them on topics that the fit did not see.

Each fifth of the topics is scored with weights fitted on the others. Topics of one class stay together.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sqlalchemy import select

from bench.data import tasks_in
from vidence.common.query import vocabulary
from vidence.common.query.kits import visual_parts
from vidence.common.query.likely import LIKELY
from vidence.common.settings import load_settings
from vidence.gateway.catalog.schema import videos
from vidence.gateway.context import Library
from vidence.gateway.matching import reading
from vidence.gateway.matching.probes import Calibration, Probes, example_features, probability, word_features
from vidence.gateway.matching.views import View
from vidence.host.host import Host

ABSENT = Path(__file__).with_name("absent_events.txt")

_FOLDS = 5
_ROUNDS = 3
_DRAWS = 10
# A caption has one video judged relevant, however many it fits, so the fully judged classes count for more.
_CLASS_WEIGHT = 2


@dataclasses.dataclass(frozen=True)
class Topic:
    task: str
    group: str
    frames: list[np.ndarray]  # each video's (N, features)
    relevant: np.ndarray  # (videos,)
    weight: float = 1

    def best_frames(self, weights: np.ndarray) -> np.ndarray:
        return np.array([frames[(frames @ weights).argmax()] for frames in self.frames])


def read_topics(library: Library, data: Path) -> tuple[list[Topic], list[Topic]]:
    """Those in words, and those by example."""
    concepts = reading.vocabulary_of(library)
    with library.catalog.reading() as connection:
        rows = connection.execute(select(videos.c.name, videos.c.record)).all()
    views: dict[str, View] = {row.name: reading.view_of(library, row.record, concepts) for row in rows}

    def of_words(text: str) -> Probes:
        parts = visual_parts(text)
        embeddings = vocabulary.embed_texts(
            library.detector, library.model().vocabulary, [it for it, _ in parts]
        )
        return word_features(parts, embeddings, concepts)

    def topic(task: str, name: str, features: Probes, judged: dict[str, int], weight: float = 1) -> Topic:
        frames = [features.of_frames(views[video]) for video in judged]
        return Topic(task, name.split(".")[0], frames, np.array(list(judged.values())) > 0, weight)

    in_words, by_example, none = [], [], dict.fromkeys(views, 0)
    for task in tasks_in(data):
        for it in task.topics:
            judged = dict(task.judgments[it.id])
            if it.examples:
                features = example_features([views[name] for name in it.examples], concepts)
                by_example.append(topic(task.name, it.id, features, judged))
            else:
                weight = _CLASS_WEIGHT if sum(judged.values()) > 1 else 1
                in_words.append(topic(task.name, it.id, of_words(it.text), none | judged, weight))
    for text in ABSENT.read_text().splitlines()[1:]:
        in_words.append(topic("absent", text, of_words(text), none))
    return in_words, by_example


def fit(topics: list[Topic]) -> np.ndarray:
    """A video is as probable as its best frame, so this picks frames and fits weights in turn."""
    weights = np.eye(topics[0].frames[0].shape[1])[0]
    relevant = np.concatenate([it.relevant for it in topics])
    importance = np.concatenate([np.full(len(it.relevant), it.weight) for it in topics])
    for _ in range(_ROUNDS):
        # The last feature is the constant.
        rows = np.concatenate([it.best_frames(weights) for it in topics])[:, :-1]
        scaler = StandardScaler().fit(rows)
        model = LogisticRegression(C=100, tol=1e-7, solver="newton-cholesky")
        model.fit(scaler.transform(rows), relevant, importance)
        slopes = model.coef_[0] / scaler.scale_
        weights = np.append(slopes, model.intercept_[0] - slopes @ scaler.mean_)
    return weights


def held_out(topics: list[Topic]) -> list[np.ndarray]:
    """Each topic's (videos,) log-odds."""
    folds = {group: number % _FOLDS for number, group in enumerate(dict.fromkeys(it.group for it in topics))}
    fits = [fit([it for it in topics if folds[it.group] != fold]) for fold in range(_FOLDS)]
    return [it.best_frames(weights := fits[folds[it.group]]) @ weights for it in topics]


def in_small_libraries(
    topics: list[Topic], log_odds: list[np.ndarray], calibration: Calibration, size: int
) -> tuple[list[Topic], list[np.ndarray]]:
    """Random libraries of so many videos. Each holds an answer, if its topic has any."""
    random, drawn, lifted = np.random.default_rng(0), [], []
    for topic, found in [*zip(topics, log_odds, strict=True)] * _DRAWS:
        kept = random.permutation(len(found))[:size]
        if topic.relevant.any() and not topic.relevant[kept].any():
            kept[0] = random.choice(np.flatnonzero(topic.relevant))
        drawn.append(dataclasses.replace(topic, relevant=topic.relevant[kept]))
        lifted.append(found[kept] + calibration.lift(sum(len(topic.frames[it]) for it in kept)))
    return drawn, lifted


def report(title: str, topics: list[Topic], log_odds: list[np.ndarray]) -> None:
    print(title)
    probabilities = list(map(probability, log_odds))
    chances, relevant = np.concatenate(probabilities), np.concatenate([it.relevant for it in topics])
    for low, high in [(0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1)]:
        band = (low <= chances) & (chances <= high)
        print(f"  {low}-{high}: {relevant[band].mean():.0%} of {band.sum()} hits are relevant")
    for task in dict.fromkeys(it.task for it in topics):
        own = [
            (it.relevant, found) for it, found in zip(topics, probabilities, strict=True) if it.task == task
        ]
        wanted, found = map(np.concatenate, zip(*own, strict=True))
        line = (
            f"  {task}: {sum(it.max() >= LIKELY for _, it in own)} of {len(own)} topics have a likely match"
        )
        if wanted.any():
            likely, band = found >= LIKELY, (found >= 0.7) & (found <= 0.9)
            line += f", precision {wanted[likely].mean():.0%}, recall {likely[wanted].mean():.0%}"
            line += f", and {wanted[band].sum()} of {band.sum()} at 0.7-0.9 are relevant"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tasks/")
    parser.add_argument("library", type=Path, help="an index of its videos")
    parser.add_argument("--write", action="store_true", help="fit on all topics, and keep the weights")
    arguments = parser.parse_args()
    host = Host(load_settings(library=arguments.library))
    try:
        library = Library(host.runtime)
        model, kinds = library.model().model, read_topics(library, arguments.data)
    finally:
        host.close()
    in_words, by_example = kinds
    weights = (fit(topics).round(3).tolist() for topics in kinds)
    calibration = Calibration(*weights, microshots=sum(map(len, in_words[-1].frames)))
    report("Words", in_words, log_odds := held_out(in_words))
    for size in (3, 30):
        report(f"Words, {size} videos", *in_small_libraries(in_words, log_odds, calibration, size))
    report("Examples", by_example, held_out(by_example))
    if arguments.write:
        calibration.save(model)


if __name__ == "__main__":
    main()
