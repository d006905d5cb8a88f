"""Random records, and a library of them with no servers."""

import numpy as np
from scipy.special import softmax

from vidence.common.index.columns import columns
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dot, quantised, unit
from vidence.common.tracks.records import Detections, Timeline
from vidence.encoder.encode import encode
from vidence.ranker.methods.query import PreparingQuery
from vidence.ranker.methods.snapshot import Sample


class Library:
    """Stands in for a `Snapshot`. Runs last whole seconds, and a scene may return."""

    def __init__(self, seed, videos=14, concepts=40):
        random = self.random = np.random.default_rng(seed)
        self.vocabulary = Vocabulary(unit(random.normal(size=(concepts, 16))).astype(np.float16), 4.0)
        self.records, self.scores, self.regions = [], [], []
        for _ in range(videos):
            count = random.integers(1, 5)
            runs = np.concatenate([np.arange(count), random.integers(0, count, random.integers(0, 3))])
            bounds = np.cumsum([0, *random.integers(1, 9, len(runs))]).astype(np.float32)
            timeline = Timeline(bounds[:count] + 0.5, np.ones(count), bounds, runs.astype(np.int32))
            embeddings = unit(random.normal(size=(count, 16))).astype(np.float16)
            cosines = dot(quantised(embeddings), self.vocabulary.embeddings)  # as the index has them
            scores = softmax(4 * cosines, axis=1).astype(np.float32)
            self.regions.append(random.random((count, 21, concepts)).argsort()[..., :10])
            self.records.append(encode(timeline, [Detections(embeddings, scores, self.regions[-1])]))
            self.scores.append(scores.astype(float))
        self.segment, self.everything = self._segment(videos), np.ones(videos, bool)

    def _segment(self, videos):
        records = enumerate(self.records[:videos], 1)
        return Segment.of_videos([{"keys": np.array([key]), **columns(it)} for key, it in records])

    def plan(self, method, *, examples=0, words=False):
        """The first videos are the positive examples."""
        self.method, self.words = method, unit(self.random.normal(size=(1, 16)))
        positive = np.ones(examples, bool)
        segment = self._segment(examples) if examples else None
        query = PreparingQuery("words" * words, (self.words, np.ones(1)), segment, positive, self)
        return method.prepare(query, self.vocabulary)

    def rank(self, method, **query):
        """The plan and every video's score."""
        plan = self.plan(method, **query)
        return plan, method.score(plan, self.segment, self.everything, self.vocabulary)

    def remembered(self, name, make):
        return make()

    def sample(self, name, size, arrays=None):
        videos = np.arange(min(size, len(self.segment)))
        return Sample(
            videos + 1, [self.method.vectors(name, arrays, self.segment, videos, self.vocabulary)], videos
        )

    def totals(self, plan):
        return self.method.count(plan, self.segment, self.everything, self.vocabulary)
