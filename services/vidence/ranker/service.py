"""The ranker on gRPC."""

import functools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.index.shard import Shard, followed_shard
from vidence.common.query import conditions, vocabulary
from vidence.common.query.likely import LIKELY
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.fan_out import FanOut
from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.common.storage.recent import RecentCache
from vidence.internal.v1 import ranker_pb2 as messages
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub
from vidence.internal.v1.feed_pb2 import Scope
from vidence.internal.v1.ranker_pb2_grpc import (
    RankerServiceServicer,
    RankerServiceStub,
    add_RankerServiceServicer_to_server,
)
from vidence.ranker import ranking
from vidence.ranker.methods import concept_mapping
from vidence.ranker.methods.auto import Auto
from vidence.ranker.methods.method import Plan, RankingMethod, ThesisMethod, method_of
from vidence.ranker.methods.query import PreparingQuery
from vidence.ranker.methods.snapshot import Snapshot, summed
from vidence.ranker.scoring import hits
from vidence.ranker.scoring.calibration import Calibration
from vidence.ranker.scoring.description import Description, segment_of
from vidence.ranker.scoring.event_model import event_model
from vidence.ranker.scoring.other_tracks import Clauses
from vidence.ranker.scoring.reasons import clear_concepts
from vidence.ranker.scoring.scorer import Scorer
from vidence.ranker.sound_descriptions import SoundDescriptions

_NOT_CALIBRATED = "No calibration is fitted for this library's model, so the probabilities are only rough."
_PAIRS_PER_HIT = 3


class Ranker(RankerServiceServicer):
    def __init__(self, runtime: Runtime, shard: Shard) -> None:
        self._shard = shard
        self._peers = runtime.peers
        self._detector = runtime.peers.replicas("detector", DetectorServiceStub)
        self._vocabulary = functools.lru_cache(2)(functools.partial(vocabulary.fetch, self._detector))
        self._memory = RecentCache()
        self._pool = runtime.on_close.enter_context(ThreadPoolExecutor(64 * runtime.settings.shards, "peer"))
        self._segment_pool = runtime.on_close.enter_context(ThreadPoolExecutor(64, "segment"))
        self._sounds = SoundDescriptions(self._detector, self._pool)

    def Prepare(
        self, request: messages.PrepareRequest, context: grpc.ServicerContext
    ) -> messages.PrepareResponse:
        for step in request.steps:
            self._begin_sounds(step.asked)
        concepts, plan = self._vocabulary(request.plan.vocabulary), request.plan
        embed_texts = functools.partial(vocabulary.embed_texts, self._detector, plan.vocabulary)
        steps = [Description.of(step, embed_texts) for step in request.steps]
        plan.events.extend(event_model(step, concepts).to_bytes() for step in steps)
        notes = [] if Calibration.is_fitted(concepts.model) else [_NOT_CALIBRATED]
        if not plan.method:
            return messages.PrepareResponse(plan=plan, notes=notes)
        method, first = method_of(plan.method, plan.settings), steps[0]
        shards = self._peers.shards("ranker", RankerServiceStub)
        rankers = FanOut(shards, request.library, request.allow_partial, self._pool)
        bare = messages.Plan(method=plan.method, settings=plan.settings, vocabulary=plan.vocabulary)
        snapshot = Snapshot(rankers, bare, self._memory)
        query = PreparingQuery(first.text, first.words, first.examples, first.positive, snapshot)
        # The library can inform only the order of one event that has examples and no conditions.
        by_probability = isinstance(method, Auto) and bool(
            steps[1:] or len(first.without) or conditions.read(first.asked)[1] or not first.positive.any()
        )
        if by_probability:
            arrays: Plan = {"concepts": concept_mapping.of_query(query, concepts)}
        else:
            arrays = method.prepare(query, concepts)
        plan.arrays = dump_arrays(arrays)
        return messages.PrepareResponse(
            plan=plan,
            candidates=method.candidates if isinstance(method, Auto) else 0,
            notes=[*query.notes, *notes],
            concepts=arrays["concepts"].tolist(),
            missing_shards=rankers.missing,
            by_probability=by_probability,
        )

    def Score(self, request: messages.ScoreRequest, context: grpc.ServicerContext) -> messages.ScoreResponse:
        (method, plan), concepts = _unpacked(request.plan), self._vocabulary(request.plan.vocabulary)
        searched = list(self._segments(request.scope))
        after = request.after if request.HasField("after") else None
        if isinstance(method, Auto):
            scorer = self._scorer(request.plan)
            if request.with_features:
                rows, steps_seen = method.retrieve(plan, scorer, searched, request.limit)
                return messages.ScoreResponse(features=dump_arrays(rows), steps_seen=steps_seen)
            rows = method.rest(scorer, searched, np.array(request.except_keys), after, request.limit)
            return messages.ScoreResponse(ranking=ranking.to_message(rows))

        def best(segment: Segment, wanted: Array) -> ranking.Rows:
            assert isinstance(method, ThesisMethod)
            videos = np.flatnonzero(wanted & ~np.isin(segment["keys"], request.except_keys))
            scores = method.score(plan, segment, wanted, concepts)[videos]
            return ranking.page(segment, videos, scores, after, request.limit)

        # Only large segments repay a thread.
        each = self._segment_pool.map if any(segment.ivf_indexes for segment, _ in searched) else map
        parts = list(each(lambda it: best(*it), searched))
        return messages.ScoreResponse(ranking=ranking.to_message(ranking.merged(parts, request.limit)))

    def Finish(
        self, request: messages.FinishRequest, context: grpc.ServicerContext
    ) -> messages.FinishResponse:
        method, plan = _unpacked(request.plan)
        assert isinstance(method, Auto)
        parts = [rows for shard in request.shards if (rows := view_arrays(shard.features))]
        if not parts:
            return messages.FinishResponse()
        ranked = method.rerank(
            plan, ranking.merged(parts, method.candidates), self._vocabulary(request.plan.vocabulary)
        )
        steps_seen = np.any([it.steps_seen for it in request.shards if it.steps_seen], axis=0)
        no_chain = len(request.plan.events) > 1 and not (ranked["scores"] >= LIKELY).any()
        return messages.FinishResponse(
            ranking=ranking.to_message(ranked),
            has_rest=sum(len(part["keys"]) for part in parts) > len(ranked["keys"]),
            steps_seen=steps_seen.tolist() if no_chain else [],
        )

    def Explain(
        self, request: messages.ExplainRequest, context: grpc.ServicerContext
    ) -> messages.ExplainResponse:
        scorer, response = self._scorer(request.plan), messages.ExplainResponse()
        method, plan = _unpacked(request.plan) if request.plan.method else (None, {})
        for segment in self._shard.view(request.scope).segments:
            videos = np.sort(segment.locate(np.array(request.video_keys, np.int64)))
            for curves in scorer.curves(segment, videos):
                hit = hits.of_steps(
                    scorer, curves, request.min_probability, every_moment=request.every_moment
                )
                if method and hit.evidence and not request.every_moment:
                    hit.pairs.extend(
                        method.pairs(plan, segment, curves.video, scorer.vocabulary)[:_PAIRS_PER_HIT]
                    )
                response.candidates.append(hit)
        return response

    def Assess(
        self, request: messages.AssessRequest, context: grpc.ServicerContext
    ) -> messages.AssessResponse:
        scorer, response = self._scorer(request.plan), messages.AssessResponse()
        segment = segment_of(request.records)
        for curves in scorer.curves(segment, np.arange(len(segment))):
            if request.HasField("each_event_from"):
                every = segment["keys"][curves.video] in request.every_moment_of
                for event, hit in hits.of_each_event(
                    scorer, curves, request.each_event_from, every_moment=every
                ):
                    response.assessments.add(candidate=hit, event=event)
            elif (hit := hits.of_steps(scorer, curves)).evidence:
                starts = curves.runs.starts_seconds[np.argsort(-curves.log_odds.max(axis=1), kind="stable")]
                uncut = np.searchsorted(segment.rows("run_starts_seconds", curves.video), starts, "right") - 1
                response.assessments.add(candidate=hit, best_runs=dict.fromkeys(uncut.tolist()))
        return response

    def NameConcepts(
        self, request: messages.NameConceptsRequest, context: grpc.ServicerContext
    ) -> messages.NameConceptsResponse:
        concepts, segment = self._vocabulary(request.vocabulary), segment_of([request.record])
        clear = (clear_concepts(concepts, segment, row) for row in range(len(segment["embeddings"])))
        return messages.NameConceptsResponse(microshots=[messages.Evidence(concepts=it) for it in clear])

    def Sample(
        self, request: messages.SampleRequest, context: grpc.ServicerContext
    ) -> messages.SampleResponse:
        (method, plan), concepts = _unpacked(request.plan), self._vocabulary(request.plan.vocabulary)
        segments, response = list(self._segments(request.scope)), messages.SampleResponse()
        if not segments:
            return response
        ties = np.concatenate([segment["tie_breaks"][wanted] for segment, wanted in segments])
        last = (
            np.partition(ties, request.size - 1)[request.size - 1] if len(ties) > request.size else ties.max()
        )
        if request.HasField("max_tie_break"):
            last = min(last, request.max_tie_break)
        for segment, wanted in segments:
            videos = np.flatnonzero(wanted & (segment["tie_breaks"] <= last))
            response.video_keys.extend(segment["keys"][videos].tolist())
            response.tie_breaks.extend(segment["tie_breaks"][videos].tolist())
            if request.descriptor_name and len(videos):
                vectors = method.vectors(request.descriptor_name, plan, segment, videos, concepts)
                response.vectors.append(dump_arrays(vectors))
        return response

    def Count(self, request: messages.CountRequest, context: grpc.ServicerContext) -> messages.CountResponse:
        (method, plan), concepts = _unpacked(request.plan), self._vocabulary(request.plan.vocabulary)
        parts = (
            method.count(plan, segment, wanted, concepts) for segment, wanted in self._segments(request.scope)
        )
        return messages.CountResponse(totals=dump_arrays(summed(parts)))

    def _scorer(self, plan: messages.Plan) -> Scorer:
        within_seconds = plan.within_seconds if plan.HasField("within_seconds") else math.inf
        return Scorer(
            plan.events,
            self._vocabulary(plan.vocabulary),
            within_seconds,
            self._sounds.embedding,
            plan.windows,
        )

    def _begin_sounds(self, asked: str) -> None:
        """A library with no sounds never loads their model."""
        for clause in Clauses.of(asked, False, self._sounds.embedding).each():
            columns = (track.sound_column for track in clause.tracks if track.sound_column)
            if clause.question.sound and any(map(self._shard.has_rows, columns)):
                self._sounds.begin(clause.question.sound)

    def _segments(self, scope: Scope) -> Iterator[tuple[Segment, Array]]:
        """Each segment that has videos in the scope, with a (videos,) mask of those."""
        for segment in self._shard.view(scope).segments:
            if (wanted := segment.within(scope)).any():
                yield segment, wanted


def _unpacked(plan: messages.Plan) -> tuple[RankingMethod, Plan]:
    return method_of(plan.method, plan.settings), view_arrays(plan.arrays)


def start(runtime: Runtime, server: grpc.Server) -> None:
    add_RankerServiceServicer_to_server(Ranker(runtime, followed_shard(runtime, "ranker")), server)
