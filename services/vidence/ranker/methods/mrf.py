"""The Markov random field over concepts, and the bag of concepts: Can (2015), chapter 5."""

import hashlib
import uuid
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vidence.common.index.columns import rows_of
from vidence.common.index.neighbours import take
from vidence.common.index.segment import Segment
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.runtime.cores import Result
from vidence.common.storage.arrays import Array
from vidence.common.storage.cache import MemoryCache
from vidence.internal.v1.ranker_pb2 import Pair
from vidence.ranker.blocks import map_blocks
from vidence.ranker.methods import concept_mapping
from vidence.ranker.methods.detections import confidence, presence, videos_with
from vidence.ranker.methods.frequencies import Terms, frequencies
from vidence.ranker.methods.method import Cost, Plan, ThesisMethod
from vidence.ranker.methods.pairwise import rank_weights
from vidence.ranker.methods.query import PreparingQuery

Weight = Annotated[float, Field(ge=0, le=1_000)]
Seconds = Annotated[float, Field(gt=0, le=600)]

# Collection frequencies are summed in whole ticks, so that the order of summing cannot change them.
_TICKS = 2**26
# With up to ten concepts. More have more pairs, and so get smaller blocks.
_MICROSHOTS_AT_ONCE = 16_384
_BACKGROUND_VIDEOS = 1_000
_CLEAREST = 3

# Counting the collection finds each video's shares, and keeping them spares scoring a second reading.
_counted = MemoryCache(128 * 2**20)


class Mrf(ThesisMethod):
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

    def prepare(self, query: PreparingQuery, vocabulary: Vocabulary) -> Plan:
        if query.examples:
            query.notes.append("This method uses no examples. 'learned-mrf' and 'learned-bag' do.")
        return self._plan(query, concept_mapping.of_words_or_note(query, vocabulary, self.concepts))

    def _plan(self, query: PreparingQuery, concepts: Array) -> dict[str, Array]:
        pairs = np.array(np.triu_indices(len(concepts) if self.spatial or self.temporal else 0, 1))
        kinds = np.repeat([0, 1, 2], [len(concepts), pairs.shape[1], pairs.size])
        search_id = np.frombuffer(uuid.uuid4().bytes, np.uint8)
        plan = {"concepts": concepts, "pairs": pairs, "kinds": kinds, "id": search_id}
        totals, collection = query.library.totals(plan), []
        for form in self._forms:
            total = totals.get(form, np.zeros(len(kinds) + 1))
            as_one_video = Terms(np.zeros_like(kinds), np.arange(len(kinds)), total[:-1])
            collection.append(_shares(as_one_video, kinds, total[-1:]))
        if not np.any(collection):
            query.notes.append(
                "No video shows a concept of this query, so all have the same score. Try 'auto'."
            )
        lambdas = np.array([self.independent, self.spatial, self.temporal])[kinds] / len(self._forms)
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

    def _read(
        self, form: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary
    ) -> tuple[Terms, Terms]:
        """The videos' frequencies, and their shares in types that are small enough to keep."""
        boolean, values = form == "boolean", self._values(form, plan, segment, videos, vocabulary)
        pair = np.maximum if self.pair == "max" else np.minimum
        window = self.window_seconds if boolean else self.unit_seconds
        floor = 0 if boolean else self.floor / len(vocabulary)
        found = frequencies(segment, videos, values, pair, floor, window, plan["pairs"])
        shares = _shares(found, plan["kinds"], _everything(form, segment, videos))
        return found, Terms(
            found.videos.astype(np.uint16), found.terms.astype(np.uint16), shares.astype(np.float32)
        )

    def count(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Plan:
        """Each form's terms, and then the sum over the whole vocabulary, which Eq. 5.8 divides by."""

        def count_block(form: str, videos: Array) -> Array:
            found, shares = self._read(form, plan, segment, videos, vocabulary)
            _counted.put(_key(form, plan, segment, videos), shares.to_bytes())
            total = np.zeros(len(plan["kinds"]), np.int64)
            np.add.at(total, found.terms, _ticks(found.values))
            return total

        return {
            form: np.append(
                sum(_map_blocks(count_block, form, plan, segment, wanted), np.zeros_like(plan["kinds"])),
                _ticks(_everything(form, segment, np.flatnonzero(wanted))).sum(),
            )
            for form in self._forms
        }

    def _gains(self, form: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Terms:
        """The log probabilities, less those of a video that has none of the concepts."""
        kept = _counted.get(_key(form, plan, segment, videos))
        shares = Terms.from_bytes(kept) if kept else self._read(form, plan, segment, videos, vocabulary)[1]
        scales = _ratio(np.array(1 - self.alpha), self.alpha * self._of(form, plan["collection"]))
        return Terms(shares.videos, shares.terms, np.log1p(shares.values * scales.take(shares.terms)))

    def _all_gains(self, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Array:
        """(videos, the terms of every form)"""

        def of_block(block: Array) -> Array:
            table = np.zeros((len(block), len(self._forms), len(plan["kinds"])))
            for number, form in enumerate(self._forms):
                gains = self._gains(form, plan, segment, block, vocabulary)
                table[gains.videos, number, gains.terms] = gains.values
            return table.reshape(len(block), -1)

        return np.vstack(map_blocks(of_block, segment, "seconds", videos, _at_once(plan)))

    def _of(self, form: str, by_term: Array) -> Array:
        own: Array = by_term.reshape(len(self._forms), -1)[self._forms.index(form)]
        return own

    def score(self, plan: Plan, segment: Segment, wanted: Array, vocabulary: Vocabulary) -> Array:
        # A term that no video has would add log 0 to every score alike, and is left out.
        seen = plan["collection"] > 0
        scores = np.full(
            len(segment), (plan["weights"][seen] * np.log(self.alpha * plan["collection"][seen])).sum()
        )

        def score_block(form: str, videos: Array) -> None:
            gains = self._gains(form, plan, segment, videos, vocabulary)
            weighted = gains.values * self._of(form, plan["weights"]).take(gains.terms)
            scores[videos] += np.bincount(gains.videos, weighted, len(videos))

        for form in self._forms:
            _map_blocks(score_block, form, plan, segment, wanted)
        return scores

    def pairs(self, plan: Plan, segment: Segment, video: int, vocabulary: Vocabulary) -> list[Pair]:
        added = self._all_gains(plan, segment, np.array([video]), vocabulary)[0] * plan["weights"]
        paired = added.reshape(len(self._forms), -1).sum(axis=0)[len(plan["concepts"]) :]
        pairs = plan["concepts"][plan["pairs"]].T.tolist()
        terms = [(a, b, False) for a, b in pairs] + [(a, b, True) for a, b in pairs]
        terms += [(b, a, True) for a, b in pairs]
        # Softmax scores are never zero, so a pair is given only if both are among some frame's clearest.
        shown = set(segment.rows("frame_concepts", video)[:, :_CLEAREST].ravel().tolist())
        best = (terms[it] for it in concept_mapping.best(paired, len(paired)))
        return [Pair(first=a, second=b, in_sequence=after) for a, b, after in best if {a, b} <= shown]


class Bag(Mrf):
    spatial: Weight = 0
    temporal: Weight = 0


class LearnedMrf(Mrf):
    """Section 5.3.4, which names no learner. SVM-rank learns a weight for each concept and each pair."""

    cost: Cost = 1

    def prepare(self, query: PreparingQuery, vocabulary: Vocabulary) -> Plan:
        assert query.examples
        plan = self._plan(query, concept_mapping.of_query(query, vocabulary, self.concepts))
        sample = query.library.sample("gains", _BACKGROUND_VIDEOS, plan)
        examples = self._all_gains(plan, query.examples, np.arange(len(query.examples)), vocabulary)
        rows, positive = query.training_rows(sample)
        # There are far more pairs than concepts, so each kind of term is scaled to the same total variance.
        gains = np.vstack([examples, *(part["gains"] for part in sample.parts)])[rows]
        kinds = np.concatenate([plan["kinds"] + 3 * number for number in range(len(self._forms))])
        scales = _ratio(plan["weights"], np.sqrt(np.bincount(kinds, gains.var(axis=0)))[kinds])
        scaled = gains * scales
        cost = self.cost / max(scaled.var(axis=0).sum(), 1e-12)
        return plan | {"weights": rank_weights(scaled[positive], scaled[~positive], cost) * scales}

    def vectors(self, name: str, plan: Plan, segment: Segment, videos: Array, vocabulary: Vocabulary) -> Plan:
        return {"gains": self._all_gains(plan, segment, videos, vocabulary)}


class LearnedBag(LearnedMrf):
    spatial: Weight = 0
    temporal: Weight = 0


def _map_blocks(
    work: Callable[[str, Array], Result], form: str, plan: Plan, segment: Segment, wanted: Array
) -> list[Result]:
    """Over the videos in which any frequency is above zero."""
    videos = np.flatnonzero(wanted & videos_with(segment, plan["concepts"]) if form == "boolean" else wanted)
    return map_blocks(partial(work, form), segment, "seconds", videos, _at_once(plan))


def _at_once(plan: Plan) -> int:
    return _MICROSHOTS_AT_ONCE * 10**2 // max(10, len(plan["concepts"])) ** 2


def _key(form: str, plan: Plan, segment: Segment, videos: Array) -> str:
    return (
        f"{plan['id'].tobytes().hex()}/{form}/{segment.name}/{hashlib.sha256(videos.tobytes()).hexdigest()}"
    )


def _everything(form: str, segment: Segment, videos: Array) -> Array:
    """A frame has k Boolean concepts, and its scores sum to 1."""
    rows, starts = rows_of(segment, "seconds", videos)
    seconds = np.add.reduceat(take(segment["seconds"], rows), starts[:-1], dtype=np.float64)
    return seconds * segment["frame_concepts"].shape[1] if form == "boolean" else seconds


def _shares(found: Terms, kinds: Array, everything: Array) -> Array:
    """Eq. 5.8 divides by the sum over all concepts, and Eq. 5.9 and 5.10 by that over the selected pairs."""
    groups = 3 * found.videos + kinds[found.terms]
    wholes = np.bincount(groups, found.values, 3 * len(everything))
    wholes[::3] = everything
    return _ratio(found.values, wholes[groups])


def _ratio(part: Array, whole: Array) -> Array:
    """Zero where the whole is."""
    ratio: Array = part / np.where(whole > 0, whole, np.inf)
    return ratio


def _ticks(frequencies: Array) -> Array:
    ticks: Array = np.ceil(frequencies * _TICKS).astype(np.int64)
    return ticks
