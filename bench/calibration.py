"""Fits the probabilities' weights, and checks them on topics that the fit did not see.

Words are fitted on bench/topics/fitting.tsv and on one caption of each clip, and are checked on the data's
own tasks. Each fifth of the topics by example is scored with weights fitted on the others.
"""

import argparse
import dataclasses
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from bench.data import tasks_in
from bench.fitting_topics import lines_of, word_topics
from vidence.common.query import vocabulary
from vidence.common.query.kits import visual_parts
from vidence.common.query.likely import LIKELY
from vidence.common.settings import load_settings
from vidence.common.similarity import dequantised
from vidence.common.tracks.records import Record
from vidence.gateway.catalog import jobs
from vidence.gateway.context import Library
from vidence.host.host import Host
from vidence.internal.v1.ranker_pb2 import ExampleRecord
from vidence.ranker.scoring import frames
from vidence.ranker.scoring.calibration import Calibration, Features, example_features, probability
from vidence.ranker.scoring.description import segment_of

_FOLDS = 5
_ROUNDS = 3
# A sentence has one video judged relevant, however many it fits, so it counts for little.
_SENTENCE_WEIGHT = 0.1
# A topic counts for no more than this many relevant videos, or "a man" would decide the fit.
_MAX_RELEVANT = 10
# The prior's standard deviations, in log-odds: along any direction of a text's embedding, and for the rest.
_TEXT_DEVIATION, _FREE = 1.2, 300
_COMPONENTS = 256
_BANDS = [(0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)]


@dataclass(frozen=True)
class Topic:
    task: str
    group: str
    features: Features
    relevant: np.ndarray  # (videos,) 1, 0, or -1 where it is not judged


class Clips:
    """A library's key frames, and topics about them."""

    def __init__(
        self,
        records: Mapping[str, Record],
        concepts: vocabulary.Vocabulary,
        embed: Callable[[str], np.ndarray],
    ) -> None:
        self._names, self._concepts, self._embed = list(records), concepts, embed
        bank = concepts.reference.embeddings - concepts.reference.mean
        components = np.linalg.svd(bank, full_matrices=False)[2][:_COMPONENTS].astype(np.float16)
        self.blank = Calibration(components, np.zeros(0), np.zeros(0))
        segment = segment_of([ExampleRecord(layers=it.to_layers()) for it in records.values()])
        self._frames = frames.Frames(segment, np.arange(len(segment)))

    def in_words(self, task: str, group: str, text: str, judged: Mapping[str, int], rest: int = -1) -> Topic:
        embedding = sum(weight * self._embed(part) for part, weight in visual_parts(text))
        return Topic(
            task, group, self.blank.word_features(embedding, self._concepts), self._labels(judged, rest)
        )

    def by_example(self, task: str, group: str, examples: Sequence[str], judged: Mapping[str, int]) -> Topic:
        means = dequantised(self._frames.segment["mean"][[self._names.index(it) for it in examples]])
        return Topic(task, group, example_features(means, self._concepts), self._labels(judged, -1))

    def _labels(self, judged: Mapping[str, int], rest: int) -> np.ndarray:
        return np.array([int(judged.get(name, rest)) for name in self._names])

    def log_odds(self, topic: Topic, weights: np.ndarray) -> np.ndarray:
        return self._frames.best(self._frames.log_odds(topic.features.probe(weights)[None]))[:, 0]

    def fit(self, topics: Sequence[Topic]) -> np.ndarray:
        """A video is as probable as its best frame, so this picks frames and fits weights in turn."""
        products = [self._frames.products(it.features.directions) for it in topics]
        ends = self._frames.segment.offsets("embeddings")
        owners = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        constants = np.array([it.features.constants for it in topics])
        count = len(topics[0].features.directions)
        # The last constants of words are their embedding, whose strongest directions are enough.
        embedded = constants.shape[1] > 2 and topics[0].features.directions.shape[1]
        free = count + constants.shape[1] - embedded
        deviations = np.repeat([_FREE, _TEXT_DEVIATION], [free, embedded])
        basis = np.eye(len(deviations))[:, :free]
        if embedded:
            strongest = np.linalg.svd(constants[:, -embedded:], full_matrices=False)[2][:120].T
            basis = np.hstack([basis, np.pad(strongest, [(free, 0), (0, 0)])])
        basis *= deviations[:, None]
        weights, random = np.eye(len(deviations))[0], np.random.default_rng(0)
        for _ in range(_ROUNDS):
            rows, labels, importance = [], [], []
            for topic, (scenes, pulls), constant in zip(topics, products, constants, strict=True):
                drops = np.maximum(-pulls @ weights[:count], 1e-9)
                by_frame = (
                    scenes + np.minimum(frames.CLIP_SHARE, frames.MAX_CLIP_DROP / drops)[:, None] * pulls
                )
                best = by_frame[np.lexsort((by_frame @ weights[:count], owners))[ends[1:] - 1]]
                # Most videos are far from a topic. A twentieth of those stands for them all.
                near = best @ weights[:count] >= np.quantile(best @ weights[:count], 0.85)
                chance = np.where(near | (topic.relevant > 0), 1, 0.05)
                kept = (topic.relevant >= 0) & (random.random(len(best)) < chance)
                rows.append(best[kept] @ basis[:count] + constant @ basis[count:])
                labels.append(topic.relevant[kept])
                importance.append(_weight_of(topic) / chance[kept])
            model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
            model.fit(np.concatenate(rows), np.concatenate(labels), np.concatenate(importance))
            weights = basis @ model.coef_[0]
        return weights


def _weight_of(topic: Topic) -> float:
    share = min(1, _MAX_RELEVANT / max(1, (topic.relevant > 0).sum()))
    return share * (_SENTENCE_WEIGHT if topic.task == "sentences" else 1)


def read_topics(clips: Clips, data: Path) -> tuple[list[Topic], list[Topic], list[Topic]]:
    """Those in words to fit on, those in words to check on, and those by example."""
    tasks, absent = tasks_in(data), lines_of("absent_events.txt")
    languages, *rows = (line.split("\t") for line in lines_of("everyday_translations.tsv"))
    translations = {row[0]: dict(zip(languages[1:], row[1:], strict=True)) for row in rows}
    checked, by_example = [clips.in_words("absent", it, it, {}, rest=0) for it in absent], []
    for task in tasks:
        for it in task.topics:
            judged = task.judgments[it.id]
            if it.examples:
                by_example.append(clips.by_example(task.name, it.id.partition(".")[0], it.examples, judged))
                continue
            checked.append(clips.in_words(task.name, it.id, it.text, judged, -1 if task.judged_only else 0))
            for language, text in translations.get(it.text, {}).items():
                checked.append(clips.in_words(f"{task.name}, {language}", it.id, text, judged))
    held_out = {*absent, "a person", *(it.text for task in tasks for it in task.topics)}
    fitted = [clips.in_words(it.kind, it.group, it.text, it.judged) for it in word_topics(data, held_out)]
    return fitted, checked, by_example


def cross_validated(clips: Clips, topics: Sequence[Topic]) -> list[np.ndarray]:
    folds = [zlib.crc32(it.group.encode()) % _FOLDS for it in topics]
    fits = [
        clips.fit([it for it, own in zip(topics, folds, strict=True) if own != fold])
        for fold in range(_FOLDS)
    ]
    return [clips.log_odds(it, fits[fold]) for it, fold in zip(topics, folds, strict=True)]


def report(topics: Sequence[Topic], log_odds: Sequence[np.ndarray]) -> None:
    for task in dict.fromkeys(it.task for it in topics):
        own = [(it.relevant, found) for it, found in zip(topics, log_odds, strict=True) if it.task == task]
        own = [(relevant[relevant >= 0] > 0, probability(found[relevant >= 0])) for relevant, found in own]
        relevant, chances = map(np.concatenate, zip(*own, strict=True))
        if not relevant.any():
            print(f"{task}: {sum(it.max() >= LIKELY for _, it in own)} of {len(own)} have a likely match")
            continue
        likely, answered = chances >= LIKELY, sum((wanted & (it >= LIKELY)).any() for wanted, it in own)
        mean_ap = np.mean([average_precision_score(*it) for it in own if it[0].any()])
        bands = ((low <= chances) & (chances < high) for low, high in _BANDS)
        print(
            f"{task}: {answered} of {len(own)} have a likely true match, "
            f"recall {likely[relevant].mean():.2f}, "
            f"precision {relevant[likely].mean():.2f}, mAP {100 * mean_ap:.1f}; relevant by band:",
            ", ".join(f"{relevant[it].sum() / max(1, it.sum()):.0%} of {it.sum()}" for it in bands),
        )


def calibrate(clips: Clips, data: Path) -> Calibration:
    fitted, checked, by_example = read_topics(clips, data)
    words = clips.fit(fitted)
    report(checked, [clips.log_odds(it, words) for it in checked])
    report(by_example, cross_validated(clips, by_example))
    return dataclasses.replace(clips.blank, words=words, examples=clips.fit(by_example))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tasks/ and captions.jsonl")
    parser.add_argument("library", type=Path, help="an index of its videos")
    parser.add_argument("--write", action="store_true", help="keep the weights for the library's model")
    arguments = parser.parse_args()
    host = Host(load_settings(library=arguments.library))
    try:
        library = Library(host.runtime)
        with library.catalog.reading() as connection:
            videos = sorted((it for it, _ in jobs.sample(connection, 10**6)), key=lambda it: it.name)
        model = library.model()
        clips = Clips(
            {it.name: host.runtime.records.load(it.record) for it in videos},
            vocabulary.fetch(library.detector, model.vocabulary),
            lambda text: vocabulary.embed_texts(library.detector, model.vocabulary, [text])[0],
        )
        fit = calibrate(clips, arguments.data)
    finally:
        host.close()
    if arguments.write:
        Calibration.path_of(model.model).write_bytes(fit.to_bytes())


if __name__ == "__main__":
    main()
