"""The Markov random field over concepts, and the bag of concepts: Can (2015), chapter 5."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vidence.common.arrays import Array
from vidence.common.index.segment import Segment
from vidence.common.vocabulary import Vocabulary
from vidence.ranker import concept_mapping
from vidence.ranker.columns import rows_of
from vidence.ranker.frequencies import confidence, frequencies, presence, videos_with
from vidence.ranker.method import Cost, Method, Plan, Reasons
from vidence.ranker.pairwise import rank_weights
from vidence.ranker.query import Query

Weight = Annotated[float, Field(ge=0, le=1_000)]
Seconds = Annotated[float, Field(gt=0, le=600)]

# Collection frequencies are summed in whole ticks, so that the order of summing cannot change them.
_TICKS = 2**26
_MICROSHOTS_AT_ONCE = 2_048
_BACKGROUND_VIDEOS = 1_000


class Mrf(Method):
    """Eq. 5.7. A form's terms are the concepts, then the pairs in one frame, then the ordered pairs."""

    form: Literal["boolean", "scored", "hybrid"] = "hybrid"
    concepts: Annotated[int, Field(ge=1, le=20)] = 10
    alpha: Annotated[float, Field(ge=1e-6, lt=1)] = 0.1
    independent: Weight = 1
    spatial: Weight = 1
    temporal: Weight = 1
    window_seconds: Seconds = 12
    # The scored form pairs a unit with the next only.
    unit_seconds: Seconds = 3
    # Which of a pair's two scores counts. Eq. 5.12 takes the larger.
    pair: Literal["max", "min"] = "max"
    # A pair needs both scores above zero, which a softmax always is. So it needs this many times chance.
    floor: Weight = 10

    @property
    def _forms(self) -> list[str]:
        return ["boolean", "scored"] if self.form == "hybrid" else [self.form]

    def prepare(self, query: Query, vocabulary: Vocabulary) -> Plan:
        if query.examples:
            query.notes.append("This method uses no examples. 'learned-mrf' and 'learned-bag' do.")
        return self._plan(query, concept_mapping.of_words_or_note(query, vocabulary, self.concepts))

    def _plan(self, query: Query, concepts: Array) -> dict[str, Array]:
        pairs = np.array(np.triu_indices(len(concepts) if self.spatial or self.temporal else 0, 1))
        plan = {"concepts": concepts, "pairs": pairs}
        totals, sizes = query.library.totals(plan), [len(concepts), pairs.shape[1], pairs.size]
        empty = np.zeros(sum(sizes) + 1)
        collection = [_shares(totals.get(form, empty)[None], len(concepts))[0] for form in self._forms]
        if not np.any(collection):
            query.notes.append(
                "No video shows a concept of this query, so all have the same score. Try 'auto'."
            )
        lambdas = np.repeat([self.independent, self.spatial, self.temporal], sizes) / len(self._forms)
        return plan | {
            "collection": np.concatenate(collection),
            "weights": np.tile(lambdas, len(self._forms)),
        }

    def _values(
        self, form: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary
    ) -> Array:
        rows, _ = rows_of(segment, "embeddings", videos)
        if form == "boolean":
            return presence(segment, rows, plan["concepts"])
        return confidence(segment, rows, plan["concepts"], vocabulary)

    def _frequencies(
        self, form: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary
    ) -> Array:
        """(videos, terms + 1). The last is the sum over the whole vocabulary, which Eq. 5.8 divides by."""
        boolean, values = form == "boolean", self._values(form, plan, segment, videos, vocabulary)
        pair = np.maximum if self.pair == "max" else np.minimum
        window = self.window_seconds if boolean else self.unit_seconds
        floor = 0 if boolean else self.floor / len(vocabulary)
        terms = frequencies(segment, videos, values, pair, floor, window, plan["pairs"])
        return np.column_stack([*terms, _everything(form, segment, videos)])

    def _blocks(self, form: str, plan: Plan, segment: Segment, wanted: Array) -> Iterator[Array]:
        """The videos in which any frequency is above zero."""
        videos = np.flatnonzero(
            wanted & videos_with(segment, plan["concepts"]) if form == "boolean" else wanted
        )
        blocks = np.cumsum(np.diff(segment.offsets("seconds"))[videos]) // _MICROSHOTS_AT_ONCE
        return filter(len, np.split(videos, np.flatnonzero(np.diff(blocks)) + 1))

    def count(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Plan:
        totals = {}
        for form in self._forms:
            total = totals[form] = np.zeros(len(plan["concepts"]) + 3 * plan["pairs"].shape[1] + 1, np.int64)
            for videos in self._blocks(form, plan, segment, wanted):
                total += _ticks(self._frequencies(form, plan, segment, videos, vocabulary))
            total[-1] = _ticks(_everything(form, segment, np.flatnonzero(wanted)))
        return totals

    def _gains(self, form: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Array:
        """(videos, terms) the log probabilities, less those of a video that has none of the concepts."""
        shares = _shares(self._frequencies(form, plan, segment, videos, vocabulary), len(plan["concepts"]))
        gains: Array = np.log1p(
            (1 - self.alpha) * _ratio(shares, self.alpha * self._of(form, plan["collection"]))
        )
        return gains

    def _all_gains(self, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Array:
        return np.hstack([self._gains(form, plan, segment, videos, vocabulary) for form in self._forms])

    def _of(self, form: str, by_term: Array) -> Array:
        own: Array = by_term.reshape(len(self._forms), -1)[self._forms.index(form)]
        return own

    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        # A term that no video has would add log 0 to every score alike, and is left out.
        seen = plan["collection"] > 0
        scores = np.full(
            len(segment), (plan["weights"][seen] * np.log(self.alpha * plan["collection"][seen])).sum()
        )
        for form in self._forms:
            for videos in self._blocks(form, plan, segment, wanted):
                gains = self._gains(form, plan, segment, videos, vocabulary)
                scores[videos] += (gains * self._of(form, plan["weights"])).sum(axis=1)
        return scores

    def explain(self, plan: Plan, segment: Segment, video: int, vocabulary: Vocabulary) -> Reasons:
        videos, concepts = np.array([video]), plan["concepts"]
        added = (self._all_gains(plan, segment, videos, vocabulary)[0] * plan["weights"]).reshape(
            len(self._forms), -1
        )
        alone, paired = np.split(added.sum(axis=0), [len(concepts)])
        pairs = concepts[plan["pairs"]].T.tolist()
        terms = (
            [(a, b, False) for a, b in pairs]
            + [(a, b, True) for a, b in pairs]
            + [(b, a, True) for a, b in pairs]
        )
        # Softmax scores are never zero, so a reason is given only for concepts that a frame really shows.
        shown = set(segment.rows("frame_concepts", video).ravel().tolist())
        return Reasons(
            self._values(self._forms[-1], plan, segment, videos, vocabulary) @ np.maximum(alone, 0),
            [it for it in concepts[concept_mapping.best(alone, len(alone))].tolist() if it in shown],
            [
                terms[it]
                for it in concept_mapping.best(paired, len(paired))
                if shown.issuperset(terms[it][:2])
            ],
        )


class Bag(Mrf):
    spatial: Weight = 0
    temporal: Weight = 0


class LearnedMrf(Mrf):
    """Section 5.3.4, which names no learner. SVM-rank learns a weight for each concept and each pair."""

    cost: Cost = 1

    def prepare(self, query: Query, vocabulary: Vocabulary) -> Plan:
        assert query.examples
        plan = self._plan(query, concept_mapping.of_query(query, vocabulary, self.concepts))
        sample = query.library.sample("gains", _BACKGROUND_VIDEOS, plan)
        examples = self._all_gains(plan, query.examples, np.arange(len(query.examples)), vocabulary)
        rows, positive = query.training_rows(sample)
        # There are far more pairs than concepts, so each kind of term is scaled to the same total variance.
        gains = np.vstack([examples, *(part["gains"] for part in sample.parts)])[rows]
        sizes = [len(plan["concepts"]), plan["pairs"].shape[1], plan["pairs"].size] * len(self._forms)
        kinds = np.repeat(np.arange(len(sizes)), sizes)
        scales = _ratio(plan["weights"], np.sqrt(np.bincount(kinds, gains.var(axis=0)))[kinds])
        scaled = gains * scales
        cost = self.cost / max(scaled.var(axis=0).sum(), 1e-12)
        return plan | {"weights": rank_weights(scaled[positive], scaled[~positive], cost) * scales}

    def vectors(self, name: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        return {"gains": self._all_gains(plan, segment, videos, vocabulary)}


class LearnedBag(LearnedMrf):
    spatial: Weight = 0
    temporal: Weight = 0


def _everything(form: str, segment: Segment, videos: Array) -> Array:
    """A frame has k Boolean concepts, and its scores sum to 1."""
    rows, starts = rows_of(segment, "seconds", videos)
    seconds = np.add.reduceat(segment["seconds"][rows].astype(np.float64), starts[:-1])
    return seconds * segment["frame_concepts"].shape[1] if form == "boolean" else seconds


def _shares(frequencies: Array, concepts: int) -> Array:
    """Eq. 5.8 divides by the sum over all concepts, and Eq. 5.9 and 5.10 by that over the selected pairs."""
    pairs = (frequencies.shape[1] - concepts - 1) // 3
    alone, together, following, everything = np.split(frequencies, [concepts, concepts + pairs, -1], axis=1)
    of_pairs = (_ratio(it, it.sum(axis=1, keepdims=True, dtype=float)) for it in (together, following))
    return np.hstack([_ratio(alone, everything), *of_pairs])


def _ratio(part: Array, whole: Array) -> Array:
    """Zero where the whole is."""
    ratio: Array = part / np.where(whole > 0, whole, np.inf)
    return ratio


def _ticks(frequencies: Array) -> Array:
    total: Array = np.ceil(frequencies * _TICKS).astype(np.int64).sum(axis=0)
    return total
