"""The microshot service on gRPC."""

import hashlib
from concurrent.futures import Executor, ThreadPoolExecutor

import grpc
import numpy as np

from vidence.common.errors import NotReady
from vidence.common.index.neighbours import nearest
from vidence.common.index.segment import Segment
from vidence.common.index.shard import Shard, followed_shard
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.fan_out import FanOut
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.storage.recent import RecentCache
from vidence.common.tracks.records import Record
from vidence.internal.v1 import microshot_pb2 as messages
from vidence.internal.v1 import microshot_pb2_grpc as rpc
from vidence.internal.v1.feed_pb2 import Scope
from vidence.internal.v1.ranker_pb2 import Evidence
from vidence.microshot import quick_rejection, sketches
from vidence.microshot.background import Sample
from vidence.microshot.columns import EMBEDDING, by_descriptor
from vidence.microshot.knn_search import KnnSearch, negatives_of, read_examples
from vidence.microshot.matches import Matcher
from vidence.microshot.options import Options


class Microshot(rpc.MicroshotServiceServicer):
    def __init__(self, runtime: Runtime, shard: Shard) -> None:
        self._runtime, self._shard = runtime, shard
        self._samples = RecentCache()
        # A match waits for a sample, so the two must not share threads.
        self._match_pool, self._sample_pool = (
            runtime.on_close.enter_context(ThreadPoolExecutor(64 * runtime.settings.shards, name))
            for name in ("match", "sample")
        )

    def Vote(self, request: messages.VoteRequest, context: grpc.ServicerContext) -> messages.VoteResponse:
        around = request.context
        shards = self._shards(request.scope, around, self._match_pool)
        return KnnSearch(request, shards, lambda name: self._sample(around, name, set())).result()

    def Cluster(
        self, request: messages.ClusterRequest, context: grpc.ServicerContext
    ) -> messages.ClusterResponse:
        unlike = read_examples(request.unlike)
        moments = negatives_of(unlike)
        vectors = np.stack([unlike[example][EMBEDDING][row] for example, row in moments])
        centred = self._sample(request.context, EMBEDDING, set()).centred(vectors)
        records, members = [Record.from_layers(it.layers) for it in request.unlike], []
        for example, row in moments:
            start, end = records[example].microshots.spans_seconds[row]
            concepts = records[example].concepts.frame_concepts[row, :1]
            members.append(Evidence(start_seconds=start, end_seconds=end, concepts=concepts, example=example))
        groups = quick_rejection.cluster(centred, Options.parse("microshot", request.settings).clusters)
        return messages.ClusterResponse(
            groups=[messages.Group(members=[members[n] for n in it]) for it in groups]
        )

    def Match(self, request: messages.MatchRequest, context: grpc.ServicerContext) -> messages.MatchResponse:
        options, marks = Options.parse("microshot", request.settings), view_arrays(request.marks)
        segments = self._segments(request.scope)
        allowed = [segment.within(request.scope) for segment in segments]
        videos = sum(map(np.count_nonzero, allowed))
        if request.rejector:
            rejected = (self._rejected(segment, request.rejector, options.reject) for segment in segments)
            allowed = [wanted & ~dropped for wanted, dropped in zip(allowed, rejected, strict=True)]
        missing: set[int] = set()
        samples = {name: self._sample(request.context, name, missing) for name in marks}
        matcher = Matcher(dict(sorted(marks.items())), samples, options)
        if request.HasField("unvoted"):
            matches = matcher.unvoted(segments, allowed, request.unvoted)
        else:
            matches = matcher.nearest(segments, allowed)
        return messages.MatchResponse(
            matches=matches.to_bytes(),
            videos=int(videos),
            rejected=int(videos - sum(map(np.count_nonzero, allowed))),
            missing_shards=missing,
        )

    def SampleMicroshots(
        self, request: messages.SampleMicroshotsRequest, context: grpc.ServicerContext
    ) -> messages.SampleMicroshotsResponse:
        segments = self._segments(request.scope)
        sample = Sample.of_shard(
            segments, [it.within(request.scope) for it in segments], request.descriptor_name
        )
        return messages.SampleMicroshotsResponse(sample=sample.to_bytes() if sample else b"")

    def Sketch(
        self, request: messages.SketchRequest, context: grpc.ServicerContext
    ) -> messages.SketchResponse:
        return sketches.sketch(self._segments(request.scope), request)

    def NearestVideos(
        self, request: messages.NearestVideosRequest, context: grpc.ServicerContext
    ) -> messages.NearestVideosResponse:
        segments, response = self._segments(request.scope), messages.NearestVideosResponse()
        allowed = [segment.within(request.scope) for segment in segments]
        for frame in view_arrays(request.frames)["frames"]:
            found = nearest(segments, allowed, EMBEDDING, frame, request.count, one_per_video=True)
            for number, video, cosine in zip(found.segments, found.videos, found.scores, strict=True):
                key = int(segments[number]["keys"][video])
                response.cosines[key] = max(response.cosines[key], cosine)
        return response

    def _segments(self, scope: Scope) -> list[Segment]:
        return list(map(by_descriptor, self._shard.view(scope).segments))

    def _rejected(self, segment: Segment, rejector: bytes, tested: int) -> Array:
        """A segment never changes, so an event's later searches need not test its videos again."""
        key = f"rejected/{segment.name}/{tested}/{hashlib.sha256(rejector).hexdigest()}"
        if (bits := self._runtime.cache.get(key)) is None:
            bits = np.packbits(
                quick_rejection.Rejector.from_bytes(rejector).rejected(segment, tested)
            ).tobytes()
            self._runtime.cache.put(key, bits)
        return np.unpackbits(np.frombuffer(bits, np.uint8), count=len(segment)).view(bool)

    def _sample(self, around: messages.QueryContext, descriptor: str, missing: set[int]) -> Sample:
        """Adds the shards that it had to do without to `missing`."""
        key = (hashlib.sha256(around.library.SerializeToString()).digest(), descriptor)
        sample: Sample | None = self._samples.get(key)
        if sample is None:
            shards = self._shards(around.library, around, self._sample_pool)
            request = messages.SampleMicroshotsRequest(descriptor_name=descriptor)
            answers = shards.send(lambda stub: stub.SampleMicroshots, request)
            if not (parts := [Sample.from_bytes(answer.sample) for answer in answers if answer.sample]):
                raise NotReady(
                    f"No searchable video has the descriptor '{descriptor}': run 'vidence describe'."
                )
            sample = Sample.merged(parts)
            missing |= shards.missing
            if not shards.missing:
                self._samples.put(key, sample)
        return sample

    def _shards(
        self, scope: Scope, around: messages.QueryContext, pool: Executor
    ) -> FanOut[rpc.MicroshotServiceStub]:
        replicas = self._runtime.peers.shards("microshot", rpc.MicroshotServiceStub)
        return FanOut(replicas, scope, around.allow_partial, pool)


def start(runtime: Runtime, server: grpc.Server) -> None:
    shard = followed_shard(runtime, "microshot")
    rpc.add_MicroshotServiceServicer_to_server(Microshot(runtime, shard), server)
