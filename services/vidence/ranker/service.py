"""The ranker on gRPC."""

import grpc
import numpy as np

from vidence.common.index.shard import Shard
from vidence.common.records import TextEmbedding
from vidence.common.runtime import Runtime
from vidence.internal.v1.ranker_pb2 import Candidate, Rank, ScoreRequest, ScoreResponse
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceServicer, add_RankerServiceServicer_to_server
from vidence.ranker import columns, dense
from vidence.ranker.evidence import best_moments


class Ranker(RankerServiceServicer):
    def __init__(self, shard: Shard) -> None:
        self._shard = shard

    def Score(self, request: ScoreRequest, context: grpc.ServicerContext) -> ScoreResponse:
        scope, after = request.scope, request.after
        query = TextEmbedding.from_bytes(request.text_embedding).vector
        best = []
        for segment in self._shard.view(scope).segments:
            scores, ties = dense.score_videos(segment, query), segment["tie_breaks"]
            wanted = segment.allowed(scope.allowed_keys if scope.HasField("allowed_keys") else None)
            if request.HasField("after"):
                wanted = wanted & (
                    (scores < after.score) | ((scores == after.score) & (ties > after.tie_break))
                )
            videos = np.flatnonzero(wanted)
            for video in videos[np.lexsort((ties[videos], -scores[videos]))[: request.limit]]:
                best.append((Rank(score=scores[video], tie_break=ties[video]), segment, video))
        best.sort(key=lambda found: (-found[0].score, found[0].tie_break))
        return ScoreResponse(
            candidates=[
                Candidate(
                    video_key=segment["keys"][video],
                    rank=rank,
                    evidence=best_moments(segment, video, dense.score_microshots(segment, video, query)),
                )
                for rank, segment, video in best[: request.limit]
            ]
        )


def start(runtime: Runtime, server: grpc.Server) -> None:
    shard = Shard(runtime, "ranker", columns.columns, columns.VERSION)
    add_RankerServiceServicer_to_server(Ranker(shard), server)
    shard.follow()
