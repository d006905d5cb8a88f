"""The baseline's rankings. Each kind of topic has two variants, and a task is given the better one."""

from collections.abc import Mapping

import numpy as np
from sklearn.svm import LinearSVC

from bench.baseline import TextTower, best_frame_scores
from bench.data import Task
from vidence.client.evaluation import Ranking
from vidence.client.tasks import Topic
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array


class BaselineRanker:
    def __init__(self, embeddings: Mapping[str, Array]) -> None:
        self._embeddings = embeddings
        self._names = list(embeddings)
        self._means = unit(np.array([rows.mean(axis=0) for rows in embeddings.values()]))
        self._text = TextTower()

    def mean_ap(self, task: Task) -> float:
        by_topic = [self._variants(topic) for topic in task.topics]
        ids = [topic.id for topic in task.topics]
        return max(
            task.mean_ap(dict(zip(ids, variant, strict=True))) for variant in zip(*by_topic, strict=True)
        )

    def _variants(self, topic: Topic) -> tuple[Ranking, Ranking]:
        if topic.text:
            query = self._text.embed(topic.text)
            return self._named(self._means @ query), best_frame_scores(self._embeddings, query)
        is_example = np.isin(self._names, topic.examples)
        svm = LinearSVC(C=1, class_weight="balanced", random_state=0).fit(self._means, is_example)
        cosines = self._means @ self._means[is_example].mean(axis=0)
        return self._named(cosines), self._named(svm.decision_function(self._means))

    def _named(self, scores: Array) -> Ranking:
        return dict(zip(self._names, scores.tolist(), strict=True))
