"""SearchService on gRPC."""

import base64
import hashlib
import math
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.message import DecodeError

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.common.query.likely import LIKELY
from vidence.gateway import validation
from vidence.gateway.catalog import edits, events, lookup
from vidence.gateway.catalog.schema import videos
from vidence.gateway.context import Library
from vidence.gateway.matching import pages
from vidence.gateway.matching.steps import Steps, requests_of, window_of
from vidence.gateway.search import example_files, examples, footage, methods
from vidence.gateway.search.query import Footage, Page, Query
from vidence.internal.v1.ranker_pb2 import Candidate, PageToken
from vidence.v1 import search_pb2 as api
from vidence.v1.search_pb2_grpc import SearchServiceServicer
from vidence.v1.video_pb2 import Filter, Moment, Video

_DEFAULT_PAGE_SIZE = 10


class SearchService(SearchServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library = library
        self._pool = library.runtime.on_close.enter_context(
            ThreadPoolExecutor(64 * library.runtime.settings.shards, "shard")
        )

    def Search(self, request: api.SearchRequest, context: grpc.ServicerContext) -> api.SearchResponse:
        with self._library.pinned():
            size, token = page_size_of(request), token_of(request)
            steps = self.steps(request, token)
            return self.response(
                steps, pages.page(steps, token.after if request.page_token else None, size), token
            )

    def steps(self, request: api.SearchRequest, token: PageToken) -> Steps:
        validation.check_filter("filter", request.filter)
        queries = [self._query(step, token) for step in requests_of(request)]
        return Steps(queries, window_of(request), request.min_probability)

    def response(self, steps: Steps, page: Page, token: PageToken) -> api.SearchResponse:
        if page.has_more:
            token.after.CopyFrom(page.candidates[-1].rank)
        with self._library.catalog.reading() as connection:
            # The candidates may be cached from an earlier page, and tags may have changed since.
            wanted = videos.c.key.in_([candidate.video_key for candidate in page.candidates])
            keys = lookup.keys_where(connection, wanted & lookup.visible(of_few=True))
            found = lookup.read_videos(connection, keys)
        names = self._library.model().concepts
        hits = [
            _hit(candidate, found[candidate.video_key], names, steps.first.like)
            for candidate in page.candidates
            if candidate.video_key in found
        ]
        return api.SearchResponse(
            hits=hits,
            no_likely_match=all(hit.HasField("probability") and hit.probability < LIKELY for hit in hits),
            next_page_token=base64.urlsafe_b64encode(token.SerializeToString()).decode() * page.has_more,
            missing_shards=sorted(page.missing_shards),
            notes=page.notes,
            concepts=[names[number] for number in page.concepts],
        )

    def _query(self, request: api.SearchRequest, token: PageToken) -> Query:
        library, text, specification = self._library, query_text(request.text), request.method
        judgments = examples.judgments(library, request.like, request.unlike)
        if request.event:
            with library.catalog.reading() as connection:
                event = events.get(connection, request.event)
                judgments = examples.revised(events.read_judgments(connection, event.key), judgments)
            text, specification = text or event.text, specification or event.method
        method, settings = methods.parse(specification)
        methods.check_fit(method, has_words=bool(text), has_examples=any(it.relevant for it in judgments))

        head = library.head()
        if request.page_token and token.vocabulary != head.vocabulary:
            raise NotReady("The library has been reindexed since the first page: search again.")
        token.vocabulary = head.vocabulary
        with library.catalog.reading() as connection:
            indexed = (videos.c.microshots > 0) & lookup.visible()
            if not lookup.keys_where(connection, indexed, limit=1):
                raise NotReady(
                    "The library has no searchable video yet: add some with 'vidence index FOLDER'."
                )
            visible = library.scopes.of(connection, head, Filter())
            scope = (
                library.scopes.of(connection, head, request.filter) if request.filter.ByteSize() else visible
            )
        edits.check_model(head.model, library.model().model)
        read = list(zip(judgments, footage.read_all(library, judgments), strict=True))
        # A token finds nothing in the cache for another query, or for another customer.
        same_search = repr(
            [token.search_id, events.owner(), text, specification, judgments, str(request.filter)]
        )
        return Query(
            library=library,
            pool=self._pool,
            method=method,
            settings=settings,
            text=text,
            like=[it for judgment, it in read if judgment.relevant],
            unlike=[it for judgment, it in read if not judgment.relevant],
            scope=scope,
            visible=visible,
            allow_partial=request.allow_partial,
            scores_only=request.scores_only,
            cache_key=f"search/{hashlib.sha256(same_search.encode()).hexdigest()}",
        )

    def UploadExample(
        self, request_iterator: Iterator[api.UploadExampleRequest], context: grpc.ServicerContext
    ) -> api.UploadExampleResponse:
        chunks = (request.chunk for request in request_iterator)
        return api.UploadExampleResponse(file_id=example_files.store(self._library, chunks))

    def ListMethods(
        self, request: api.ListMethodsRequest, context: grpc.ServicerContext
    ) -> api.ListMethodsResponse:
        return api.ListMethodsResponse(
            methods=[
                api.Method(
                    name=name,
                    description=it.description,
                    needs_words=it.needs_words,
                    needs_examples=it.needs_examples,
                )
                for name, it in methods.METHODS.items()
            ]
        )


def query_text(text: str) -> str:
    """Line breaks stay, because they part the sections of an event kit."""
    lines = [" ".join(line.split()) for line in text.splitlines()]
    validation.check_text("The query text", " ".join(lines), limits.QUERY_CHARACTERS)
    return "\n".join(lines).strip()


def _hit(candidate: Candidate, video: Video, names: Sequence[str], like: Sequence[Footage]) -> api.Hit:
    moments = [
        Moment(
            start_seconds=evidence.start_seconds,
            end_seconds=evidence.end_seconds,
            score=evidence.score,
            probability=evidence.probability if evidence.HasField("probability") else None,
            concepts=[names[number] for number in evidence.concepts],
            example=like[evidence.example].label if evidence.HasField("example") else "",
        )
        for evidence in candidate.evidence
    ]
    return api.Hit(
        video=video,
        score=candidate.rank.score,
        probability=candidate.probability if candidate.HasField("probability") else None,
        moments=moments,
        concepts=[names[number] for number in candidate.concepts],
        pairs=[
            api.ConceptPair(first=names[pair.first], second=names[pair.second], in_sequence=pair.in_sequence)
            for pair in candidate.pairs
        ],
        example=like[candidate.example].label if candidate.HasField("example") else "",
    )


def page_size_of(request: api.SearchRequest) -> int:
    return validation.page_size_or(_DEFAULT_PAGE_SIZE, request.page_size)


def token_of(request: api.SearchRequest) -> PageToken:
    if not request.page_token:
        return PageToken(search_id=uuid.uuid4().bytes)
    try:
        token = PageToken.FromString(base64.b64decode(request.page_token, b"-_", validate=True))
    except (ValueError, DecodeError):
        token = PageToken()
    if not (token.search_id and math.isfinite(token.after.score)):
        raise InvalidInput("page_token is not one that a search gave out.")
    return token
