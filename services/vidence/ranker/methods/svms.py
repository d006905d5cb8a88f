"""The thesis's methods that train on examples: Can (2015), chapters 3 and 4."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import sparse, special

from vidence.common.errors import InvalidInput
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.storage.arrays import Array
from vidence.ranker.blocks import map_blocks
from vidence.ranker.methods import concept_mapping, descriptors, svm_training
from vidence.ranker.methods.descriptors import Vectors
from vidence.ranker.methods.intersection import Tables
from vidence.ranker.methods.method import Cost, Plan, ThesisMethod
from vidence.ranker.methods.pairwise import rank_weights
from vidence.ranker.methods.query import PreparingQuery

# How many background videos share the negative weight, in the global model and in an example's own.
SHARED_AMONG = 400
_SHARED_AMONG_FOR_ONE = 100
_DENSE_BACKGROUND = 1_000
_MAX_EXEMPLARS = 100
# So that the values of a block stay in the CPU's cache.
_VIDEOS_AT_ONCE = 4_096
_DENSE_VIDEOS_AT_ONCE = 256

# From vectors to (videos,) scores, on a scale that suits averaging.
Decide = Callable[[Vectors], Array]


@dataclass(frozen=True)
class TrainingSet:
    vectors: Vectors  # the examples, and then the background
    positive: Array
    judged: Array


class Trained(ThesisMethod):
    """Several descriptors, joined by "+", are fused late: each has a model, and their scores are averaged."""

    descriptor: str = "top-k"
    fusion: Literal["late", "early"] = "late"
    # PreparingQuery-dependent concepts: only this many, chosen by the query. Zero is the whole vocabulary.
    concepts: Annotated[int, Field(ge=0)] = 0
    cost: Cost = 1
    background: Annotated[int, Field(ge=1, le=5_000)] = 5_000

    @abstractmethod
    def train(self, training: TrainingSet) -> Plan: ...

    @abstractmethod
    def decider(self, model: Plan) -> Decide: ...

    @property
    def _descriptors(self) -> list[str]:
        names = list(dict.fromkeys(self.descriptor.split("+")))
        return names if self.fusion == "late" else ["+".join(names)]

    def prepare(self, query: PreparingQuery, vocabulary: Vocabulary) -> Plan:
        if query.text and not self.concepts:
            query.notes.append("This method uses the words only with the setting concepts=N.")
        plan = {"concepts": concept_mapping.of_query(query, vocabulary)}
        if self.concepts:
            choose = concept_mapping.of_words_or_note if query.text else concept_mapping.of_query
            plan["chosen"] = choose(query, vocabulary, self.concepts)
        for name in self._descriptors:
            for part in name.split("+"):
                descriptors.check(part)
            model = self.train(self._training_set(name, query, plan, vocabulary))
            plan |= {f"{name}/{part}": values for part, values in model.items()}
        return plan

    def _training_set(
        self, name: str, query: PreparingQuery, plan: Plan, vocabulary: Vocabulary
    ) -> TrainingSet:
        assert query.examples
        dense = len(descriptors.DENSE.intersection(name.split("+")))
        size = min(self.background, _DENSE_BACKGROUND // dense) if dense else self.background
        sample = query.library.remembered(f"{name} {size}", lambda: query.library.sample(name, size))
        examples = descriptors.describe(name, query.examples, np.arange(len(query.examples)), vocabulary)
        rows, positive = query.training_rows(sample)
        vectors = sparse.vstack([examples, *map(descriptors.from_arrays, sample.parts)], format="csr")[rows]
        if not vectors[positive].nnz:
            raise InvalidInput(f"'{name}' has nothing to go by: the examples are flat, or nothing moves.")
        vectors = _chosen(name, plan, vectors)
        if not vectors[positive].nnz:
            raise InvalidInput("The examples show none of the words' concepts: raise or drop concepts=N.")
        return TrainingSet(vectors, positive, rows < len(query.examples))

    def vectors(self, name: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        return descriptors.to_arrays(descriptors.describe(name, segment, videos, vocabulary))

    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        scores, videos = np.zeros(len(segment)), np.flatnonzero(wanted)

        def score_block(name: str, decide: Decide, block: Array) -> None:
            vectors = _chosen(name, plan, descriptors.describe(name, segment, block, vocabulary))
            scores[block] += decide(vectors) / len(self._descriptors)

        for name in self._descriptors:
            at_once = (
                _VIDEOS_AT_ONCE if descriptors.DENSE.isdisjoint(name.split("+")) else _DENSE_VIDEOS_AT_ONCE
            )
            map_blocks(
                partial(score_block, name, self.decider(_model(name, plan))), segment, "keys", videos, at_once
            )
        return scores


class Svm(Trained):
    """Eq. 3.5. Decision values are averaged as Platt's probabilities, which have one scale."""

    def train(self, training: TrainingSet) -> Plan:
        costs = self._costs(training)
        alphas, biases, decisions = svm_training.train(training.vectors, training.positive, costs)
        lines = [
            svm_training.platt(it[own], training.positive[own])
            for it, own in zip(decisions.T, costs.T > 0, strict=True)
        ]
        # The support vectors travel to the shards, because their tables are many times larger.
        support = alphas.any(axis=1)
        vectors = descriptors.to_arrays(training.vectors[support])
        return {**vectors, "alphas": alphas[support], "biases": biases, "sigmoids": np.array(lines).T}

    def _costs(self, training: TrainingSet) -> Array:
        return svm_training.costs_of(
            training.vectors, training.positive, training.judged, self.cost, SHARED_AMONG
        )[:, None]

    def decider(self, model: Plan) -> Decide:
        tables = Tables.of(descriptors.from_arrays(model), model["alphas"], model["biases"])
        return lambda vectors: self._scores(tables.decide(vectors), *model["sigmoids"])

    def _scores(self, decisions: Array, slopes: Array, offsets: Array) -> Array:
        """(videos,) from (videos, models) decision values."""
        scores: Array = special.expit(slopes * decisions + offsets) if self._descriptors[1:] else decisions
        return scores[:, 0]


class Fusion(Svm):
    """Section 4.2.2."""

    descriptor: str = "top-k+deep"


class OneExemplar(Svm):
    """Eq. 4.2, in logs: the global model's probability times the sum of those of the examples' own models."""

    def _costs(self, training: TrainingSet) -> Array:
        exemplars, costs = np.flatnonzero(training.positive), super()._costs(training)
        if len(exemplars) > _MAX_EXEMPLARS:
            raise InvalidInput(
                f"One-exemplar models take {_MAX_EXEMPLARS} positive examples at most: use 'svm'."
            )
        one = svm_training.costs_of(
            training.vectors, training.positive, training.judged, self.cost, _SHARED_AMONG_FOR_ONE
        )
        own = np.repeat(one[:, None], len(exemplars), axis=1)
        own[exemplars] *= np.eye(len(exemplars)) * len(exemplars)
        return np.hstack([costs, own])

    def _scores(self, decisions: Array, slopes: Array, offsets: Array) -> Array:
        logs = special.log_expit(slopes * decisions + offsets)
        scores: Array = logs[:, 0] + np.logaddexp.reduce(logs[:, 1:], axis=1)
        return scores


class SvmRank(Trained):
    """Eq. 3.6."""

    def train(self, training: TrainingSet) -> Plan:
        vectors, positive = training.vectors, training.positive
        mean_square = max(float(vectors.power(2).sum()) / len(positive), 1e-12)
        return {"weights": rank_weights(vectors[positive], vectors[~positive], self.cost / mean_square)}

    def decider(self, model: Plan) -> Decide:
        return lambda vectors: vectors @ model["weights"]


def _chosen(name: str, plan: Plan, vectors: Vectors) -> Vectors:
    """With only the query-dependent concepts, if there are any: section 3.4.1."""
    if "chosen" not in plan or name not in descriptors.OF_CONCEPTS:
        return vectors
    chosen = vectors.copy()
    chosen.data *= np.isin(chosen.indices, plan["chosen"])
    chosen.eliminate_zeros()
    return chosen


def _model(name: str, plan: Plan) -> Plan:
    return {part.removeprefix(f"{name}/"): it for part, it in plan.items() if part.startswith(f"{name}/")}
