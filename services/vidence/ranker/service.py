"""The ranker on gRPC."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.index.shard import Shard
from vidence.common.query import vocabulary
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.fan_out import FanOut
from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.common.storage.recent import RecentCache
from vidence.common.tracks.records import Record
from vidence.internal.v1 import ranker_pb2 as messages
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub
from vidence.internal.v1.feed_pb2 import Scope
from vidence.internal.v1.ranker_pb2_grpc import (
    RankerServiceServicer,
    RankerServiceStub,
    add_RankerServiceServicer_to_server,
)
from vidence.ranker import columns, evidence, ranking
from vidence.ranker.methods.method import Method, Plan, method_of
from vidence.ranker.methods.query import Query
from vidence.ranker.methods.snapshot import Snapshot, summed


class Ranker(RankerServiceServicer):
    def __init__(self, runtime: Runtime, shard: Shard) -> None:
        self._shard = shard
        self._peers = runtime.peers
        self._detector = runtime.peers.replicas("detector", DetectorServiceStub)
        self._vocabulary = functools.lru_cache(2)(functools.partial(vocabulary.fetch, self._detector))
        self._memory = RecentCache()
        self._pool = runtime.on_close.enter_context(ThreadPoolExecutor(64 * runtime.settings.shards, "peer"))
        self._segment_pool = runtime.on_close.enter_context(ThreadPoolExecutor(64, "segment"))

    def Prepare(
        self, request: messages.PrepareRequest, context: grpc.ServicerContext
    ) -> messages.PrepareResponse:
        method, examples = (
            method_of(request.plan.method, request.plan.settings),
            [*request.like, *request.unlike],
        )
        shards = self._peers.shards("ranker", RankerServiceStub)
        rankers = FanOut(shards, request.library, request.allow_partial, self._pool)
        query = Query(
            text=request.text,
            embed_texts=functools.partial(vocabulary.embed_texts, self._detector, request.plan.vocabulary),
            examples=Segment.of_videos(list(map(_rows_of_example, examples))) if examples else None,
            positive=np.arange(len(examples)) < len(request.like),
            marked=np.array([example.marked for example in examples], bool),
            library=Snapshot(rankers, request.plan, self._memory),
        )
        arrays = method.prepare(query, self._vocabulary(request.plan.vocabulary))
        means = query.examples["mean"][query.positive] if query.examples else np.zeros(0)
        plan = messages.Plan(arrays=dump_arrays({**arrays, "examples": means}))
        plan.MergeFrom(request.plan)
        return messages.PrepareResponse(
            plan=plan,
            candidates=method.candidates,
            notes=query.notes,
            concepts=arrays["concepts"].tolist(),
            missing_shards=rankers.missing,
        )

    def Score(self, request: messages.ScoreRequest, context: grpc.ServicerContext) -> messages.ScoreResponse:
        (method, plan), concepts = _unpacked(request.plan), self._vocabulary(request.plan.vocabulary)
        searched = list(self._segments(request.scope))
        segments, wanted = [it for it, _ in searched], [it for _, it in searched]
        if request.with_features:
            shortlists = method.shortlist(plan, segments, wanted, request.limit)
            featured = [
                {
                    **_rows(segment, videos[order], scores[order]),
                    **method.features(plan, segment, videos[order], concepts),
                }
                for segment, (videos, scores) in zip(segments, shortlists, strict=True)
                if len(order := np.argsort(videos))
            ]
            return messages.ScoreResponse(features=dump_arrays(ranking.merged(featured, request.limit)))

        def score_all(segment: Segment, wanted: Array) -> tuple[Array, Array]:
            return np.flatnonzero(wanted), method.score(plan, segment, wanted, concepts)[wanted]

        def best(segment: Segment, scored: tuple[Array, Array]) -> ranking.Rows:
            rows = _rows(segment, *scored)
            kept = ~np.isin(rows["keys"], request.except_keys)
            if request.HasField("after"):
                kept &= ranking.below(request.after, rows["scores"], rows["tie_breaks"])
            return ranking.merged([{name: values[kept] for name, values in rows.items()}], request.limit)

        if request.may_miss and method.candidates:
            scored = method.shortlist(plan, segments, wanted, request.limit + len(request.except_keys))
        else:
            # Only large segments repay a thread.
            each = self._segment_pool.map if any(segment.ivf_indexes for segment in segments) else map
            scored = list(each(score_all, segments, wanted))
        parts = list(map(best, segments, scored))
        return messages.ScoreResponse(ranking=ranking.to_message(ranking.merged(parts, request.limit)))

    def Finish(
        self, request: messages.FinishRequest, context: grpc.ServicerContext
    ) -> messages.FinishResponse:
        method, plan = _unpacked(request.plan)
        parts = [rows for shard in request.shards if (rows := view_arrays(shard.features))]
        best = ranking.merged(parts, method.candidates)
        if not best:
            return messages.FinishResponse()
        reranked = {
            "keys": best["keys"],
            "tie_breaks": best["tie_breaks"],
            "scores": method.rerank(plan, best),
        }
        return messages.FinishResponse(
            ranking=ranking.to_message(ranking.merged([reranked], method.candidates)),
            has_rest=sum(len(part["keys"]) for part in parts) > method.candidates,
        )

    def Explain(
        self, request: messages.ExplainRequest, context: grpc.ServicerContext
    ) -> messages.ExplainResponse:
        (method, plan), concepts = _unpacked(request.plan), self._vocabulary(request.plan.vocabulary)
        return messages.ExplainResponse(
            candidates=[
                evidence.candidate(
                    segment, video, method.explain(plan, segment, video, concepts), plan["examples"]
                )
                for segment in self._shard.view(request.scope).segments
                for video in segment.locate(np.array(request.video_keys, np.int64)).tolist()
            ]
        )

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

    def _segments(self, scope: Scope) -> Iterator[tuple[Segment, Array]]:
        """Each segment that has videos in the scope, with a (videos,) mask of those."""
        for segment in self._shard.view(scope).segments:
            if (wanted := segment.within(scope)).any():
                yield segment, wanted


def _rows(segment: Segment, videos: Array, scores: Array) -> ranking.Rows:
    ids = {name: segment[name][videos] for name in ("keys", "tie_breaks")}
    return {**ids, "scores": scores.astype(np.float64)}


def _unpacked(plan: messages.Plan) -> tuple[Method, Plan]:
    return method_of(plan.method, plan.settings), view_arrays(plan.arrays)


def _rows_of_example(example: messages.ExampleRecord) -> dict[str, Array]:
    return {"keys": np.array([example.video_key]), **columns.columns(Record.from_layers(example.layers))}


def start(runtime: Runtime, server: grpc.Server) -> None:
    shard = Shard(runtime, "ranker", columns.columns, columns.VERSION, neighbour_columns=["embeddings"])
    add_RankerServiceServicer_to_server(Ranker(runtime, shard), server)
    shard.follow()
