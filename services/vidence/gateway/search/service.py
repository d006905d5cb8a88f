"""SearchService on gRPC."""

import base64
import functools
import hashlib
import itertools
import math
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
from google.protobuf.message import DecodeError

from vidence.common import limits
from vidence.common.errors import Cancelled, InvalidInput, NotReady, VidenceError
from vidence.common.query import conditions, methods, vocabulary
from vidence.common.query.kits import visual_parts
from vidence.common.query.likely import LIKELY
from vidence.common.runtime.access import Access, caller
from vidence.common.runtime.fan_out import FanOut
from vidence.common.similarity import unit
from vidence.common.timestamps import clock_time, notes_on_undated
from vidence.gateway import validation
from vidence.gateway.catalog import dates, edits, events, lookup, tracks
from vidence.gateway.catalog.database import Connection
from vidence.gateway.context import Library
from vidence.gateway.search import example_files, examples, pages, presence, steps
from vidence.gateway.search.copies import finding
from vidence.gateway.search.copies.comparing import copy_of
from vidence.gateway.search.copies.folding import MOST_GROUPS, Folder
from vidence.gateway.search.query import Footage, Page, SearchQuery
from vidence.internal.v1.microshot_pb2_grpc import MicroshotServiceStub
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
            search, after = self.read(request, token), token.after if request.page_token else None
            if not request.group_copies:
                return self.response(search, pages.page(search, after, size), token)
            with self._library.catalog.reading() as connection:
                # The caller could have put any keys into the token.
                shown = list(lookup.read_visible(connection, token.shown_keys[:MOST_GROUPS]))
            page = Folder(search, shown).page(functools.partial(pages.page, search), after, size)
            token.shown_keys[:] = [*shown, *(it.video_key for it in page.candidates)][:MOST_GROUPS]
            return self.response(search, page, token)

    def FindCopies(
        self, request: api.FindCopiesRequest, context: grpc.ServicerContext
    ) -> Iterator[api.FindCopiesResponse]:
        def check_wanted() -> None:
            if not context.is_active() or library.runtime.stopping.is_set():
                raise Cancelled("The caller went away.")

        library = self._library
        validation.check_filter("filter", request.filter)
        if request.of.HasField("start_seconds") or request.of.HasField("end_seconds"):
            raise InvalidInput("Copies are found of a whole video, so it may have no times.")
        with library.catalog.reading() as connection:
            if not lookup.any_searchable(connection):
                return
            scope = library.scopes.of(connection, library.head(), request.filter)
        shards = FanOut(
            library.runtime.peers.shards("microshot", MicroshotServiceStub), scope, False, self._pool
        )
        if request.HasField("of"):
            yield from finding.of_one(library, shards, *examples.judgments(library, [request.of], []))
        else:
            yield from finding.of_all(library, shards, check_wanted)

    def response(self, search: SearchQuery, page: Page, token: PageToken) -> api.SearchResponse:
        if page.has_more:
            token.after.CopyFrom(page.candidates[-1].rank)
        with self._library.catalog.reading() as connection:
            # The candidates may be cached from an earlier page, and tags may have changed since.
            keys = [candidate.video_key for candidate in page.candidates]
            found = lookup.read_visible(
                connection, [*keys, *(it for key in keys for it in page.copies.get(key, ()))]
            )
        presence.mark_missing(found.values())
        names = self._library.model().concepts
        hits = [
            _hit(candidate, found[candidate.video_key], names, search.like)
            for candidate in page.candidates
            if candidate.video_key in found
        ]
        for key, hit in zip((it for it in keys if it in found), hits, strict=True):
            copies = page.copies.get(key, {}).items()
            hit.copies.extend(copy_of(found[other], overlap) for other, overlap in copies if other in found)
        return api.SearchResponse(
            hits=hits,
            no_likely_match=all(hit.HasField("probability") and hit.probability < LIKELY for hit in hits),
            next_page_token=base64.urlsafe_b64encode(token.SerializeToString()).decode() * page.has_more,
            missing_shards=sorted(page.missing_shards),
            notes=[*search.notes, *page.notes],
            undated=search.undated,
            concepts=[names[number] for number in page.prepared.concepts],
        )

    def read(self, request: api.SearchRequest, token: PageToken) -> SearchQuery:
        validation.check_filter("filter", request.filter)
        library, wishes = self._library, steps.wishes_of(self._library, request)
        # Events in order are ranked by the scorer alone.
        method, settings = methods.parse("" if request.then else wishes[0].method)
        head = library.head()
        if request.page_token and token.vocabulary != head.vocabulary:
            raise NotReady("The library has been reindexed since the first page: search again.")
        token.vocabulary = head.vocabulary
        with library.catalog.reading() as connection:
            if not lookup.any_searchable(connection):
                raise NotReady(
                    "The library has no searchable video yet: add some with 'vidence index FOLDER'."
                )
            visible = library.scopes.of(connection, head, Filter())
            scope = library.scopes.of(connection, head, request.filter, of_hits=True)
            windows = dates.windows(connection, request.filter)
            undated = library.scopes.count_undated(connection, head, request.filter)
            lacking = list(_lacking_tracks(connection, [it.text for it in wishes]))
        edits.check_model(head.model, library.model().model)
        first, *later = read = [wish.read(library) for wish in wishes]
        # A token finds nothing in the cache for another query, or for another customer.
        same_search = repr(
            [token.search_id, events.owner(), wishes, request.within_seconds, str(request.filter)]
        )
        return SearchQuery(
            **vars(first),
            then=later,
            within_seconds=request.within_seconds or None,
            library=library,
            pool=self._pool,
            method=method,
            settings=settings,
            scope=scope,
            visible=visible,
            allow_partial=request.allow_partial,
            scores_only=request.scores_only,
            min_probability=request.min_probability,
            windows=windows,
            undated=undated,
            notes=[*steps.notes_on(read), *notes_on_undated(undated), *lacking, *self._model_advice()],
            cache_key=f"search/{hashlib.sha256(same_search.encode()).hexdigest()}",
        )

    def _model_advice(self) -> list[str]:
        """Tell the owner of a library with an earlier default model, once, how to move."""
        library, asking = self._library, caller.get()
        if library.head().model_advised or not library.model().is_superseded:
            return []
        if asking.confined_to or asking.access < Access.WRITE:
            return []
        with suppress(VidenceError, OSError), library.catalog.writing() as connection:
            edits.note_model_advice(connection)
        return [
            "This library keeps the model that it was indexed with. A newer one finds more, and reads more "
            "languages: 'vidence reindex --model default' moves to it, and searches go on meanwhile."
        ]

    def UploadExample(
        self, request_iterator: Iterator[api.UploadExampleRequest], context: grpc.ServicerContext
    ) -> api.UploadExampleResponse:
        first = next(request_iterator, api.UploadExampleRequest())
        chunks = (request.chunk for request in itertools.chain([first], request_iterator))
        return api.UploadExampleResponse(file_id=example_files.store(self._library, chunks, first.size_bytes))

    def EmbedText(
        self, request: api.EmbedTextRequest, context: grpc.ServicerContext
    ) -> api.EmbedTextResponse:
        validation.check_text("text", " ".join(request.text.split()), limits.QUERY_CHARACTERS, required=True)
        if not (parts := visual_parts(request.text)):
            raise InvalidInput("The text has no words for anything that can be seen.")
        texts, weights = zip(*parts, strict=True)
        embeddings = vocabulary.embed_texts(self._library.detector, self._library.model().vocabulary, texts)
        return api.EmbedTextResponse(embedding=unit(weights @ embeddings).tolist())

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


def _lacking_tracks(connection: Connection, texts: Sequence[str]) -> Iterator[str]:
    """Finding nothing must not pass for proof that nothing was said."""
    for name in sorted({it for text in texts for asked in conditions.read(text)[1] for it in asked.tracks}):
        if tracks.any_lacks(connection, name):
            yield f"Some videos have no {name} track yet: 'vidence retry --tracks {name}' adds it."


def _hit(candidate: Candidate, video: Video, names: Sequence[str], like: Sequence[Footage]) -> api.Hit:
    moments = [
        Moment(
            start_seconds=evidence.start_seconds,
            end_seconds=evidence.end_seconds,
            peak_seconds=evidence.peak_seconds,
            clock_time=clock_time(video, evidence.start_seconds),
            score=evidence.score,
            track=evidence.track,
            text=evidence.text,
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
