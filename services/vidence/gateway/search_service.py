"""SearchService on gRPC."""

import base64
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.message import DecodeError

from vidence.common import limits
from vidence.common.access import caller
from vidence.common.errors import InvalidInput, NotReady
from vidence.gateway import validation
from vidence.gateway.catalog import edits, lookup
from vidence.gateway.catalog.schema import videos
from vidence.gateway.library import Library
from vidence.gateway.shards import FanOut, scope_of
from vidence.internal.v1.detector_pb2 import EmbedTextRequest
from vidence.internal.v1.ranker_pb2 import Candidate, Rank, ScoreRequest
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceStub
from vidence.v1.search_pb2 import Hit, SearchRequest, SearchResponse
from vidence.v1.search_pb2_grpc import SearchServiceServicer
from vidence.v1.video_pb2 import Moment, Video

_DEFAULT_PAGE_SIZE = 10


class SearchService(SearchServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library = library
        self._rankers = library.runtime.peers.shards("ranker", RankerServiceStub)
        self._pool = library.runtime.on_close.enter_context(
            ThreadPoolExecutor(64 * len(self._rankers), "shard")
        )

    def Search(self, request: SearchRequest, context: grpc.ServicerContext) -> SearchResponse:
        text = " ".join(request.text.split())
        if not text:
            raise InvalidInput("The query text is empty: say in words what to look for.")
        validation.check_text("The query text", text, limits.QUERY_CHARACTERS)
        validation.check_filter("filter", request.filter)
        size, after = (
            validation.page_size_or(_DEFAULT_PAGE_SIZE, request.page_size),
            _rank_of(request.page_token),
        )

        library, head = self._library, self._library.catalog.head()
        with library.catalog.reading() as connection:
            indexed = (videos.c.microshots > 0) & lookup.tagged(caller.get().confined_to)
            if not lookup.keys_where(connection, indexed, limit=1):
                raise NotReady(
                    "The library has no searchable video yet: add some with 'vidence index FOLDER'."
                )
            scope = scope_of(connection, head, request.filter)
        edits.check_model(head.model, library.model().model)
        embedding = library.detector.call(lambda stub: stub.EmbedText, EmbedTextRequest(text=text)).embedding

        rankers = FanOut(self._rankers, scope, request.allow_partial, self._pool)
        answers = rankers.ask(
            lambda ranker, scope: ranker.call(
                lambda stub: stub.Score,
                ScoreRequest(scope=scope, text_embedding=embedding, limit=size + 1, after=after),
            )
        )
        merged = sorted(
            (candidate for answer in answers for candidate in answer.candidates),
            key=lambda candidate: (-candidate.rank.score, candidate.rank.tie_break),
        )
        page = merged[:size]
        with library.catalog.reading() as connection:
            found = lookup.read_videos(connection, [candidate.video_key for candidate in page])
        return SearchResponse(
            hits=[
                self._hit(candidate, found[candidate.video_key])
                for candidate in page
                if candidate.video_key in found
            ],
            next_page_token=_token_of(page[-1].rank) if merged[size:] else "",
            missing_shards=sorted(rankers.missing),
        )

    def _hit(self, candidate: Candidate, video: Video) -> Hit:
        names = self._library.model().concepts
        moments = [
            Moment(
                start_seconds=evidence.start_seconds,
                end_seconds=evidence.end_seconds,
                score=evidence.score,
                concepts=[names[number] for number in evidence.concepts],
            )
            for evidence in candidate.evidence
        ]
        return Hit(video=video, score=candidate.rank.score, moments=moments)


def _token_of(rank: Rank) -> str:
    return base64.urlsafe_b64encode(rank.SerializeToString()).decode()


def _rank_of(token: str) -> Rank | None:
    try:
        return Rank.FromString(base64.b64decode(token, b"-_", validate=True)) if token else None
    except (ValueError, DecodeError):
        raise InvalidInput("page_token is not one that a search gave out.") from None
