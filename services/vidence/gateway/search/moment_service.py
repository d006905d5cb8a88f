"""MomentService on gRPC."""

import dataclasses
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.common.query.likely import LIKELY
from vidence.gateway import validation
from vidence.gateway.catalog import jobs, lookup
from vidence.gateway.context import Library
from vidence.gateway.search import pages, ranker_route
from vidence.gateway.search.copies.folding import Folder
from vidence.gateway.search.joined_moments import joined
from vidence.gateway.search.query import Page
from vidence.gateway.search.second_look import SecondLook
from vidence.gateway.search.service import SearchService, page_size_of, token_of
from vidence.internal.v1.ranker_pb2 import Candidate
from vidence.v1 import moments_pb2 as api
from vidence.v1.moments_pb2_grpc import MomentServiceServicer
from vidence.v1.video_pb2 import Filter

_DEFAULT_BUDGET_SECONDS = 20


class MomentService(MomentServiceServicer):
    def __init__(self, library: Library, search: SearchService) -> None:
        self._library = library
        self._search = search
        # All second looks share these threads, which bounds what they take from other queries. There is one
        # more than cores, so that no core waits while a tile passes from the decoder to the detector.
        self._threads = library.runtime.settings.workers + 1
        self._pool = library.runtime.on_close.enter_context(ThreadPoolExecutor(self._threads, "look"))

    def FindMoments(
        self, request: api.FindMomentsRequest, context: grpc.ServicerContext
    ) -> api.FindMomentsResponse:
        with self._library.pinned():
            return self._moments(request)

    def _moments(self, request: api.FindMomentsRequest) -> api.FindMomentsResponse:
        asked = request.search
        if asked.then:
            raise InvalidInput("A list of moments is of one event: use a search for events in order.")
        if not asked.HasField("min_probability"):
            asked.min_probability = LIKELY
        size, token = page_size_of(asked), token_of(asked)
        search = dataclasses.replace(self._search.read(asked, token), scores_only=False, every_moment=True)
        if request.video:
            prepared = ranker_route.for_scorer(self._library, search.steps, search.windows)
            candidates = self._candidates(request.video, asked.filter)
            page = pages.explained(search, Page(candidates, False, prepared, notes=prepared.notes))
        else:
            page = pages.page(search, token.after if asked.page_token else None, size)
        hits = self._search.response(search, page, token)
        moments = [api.FoundMoment(video=hit.video, moment=it) for hit in hits.hits for it in hit.moments]
        with self._library.catalog.reading() as connection:
            moments = joined(connection, moments)
        return api.FindMomentsResponse(
            moments=moments,
            next_page_token=hits.next_page_token,
            missing_shards=hits.missing_shards,
            notes=hits.notes,
            undated=hits.undated,
        )

    def LookCloser(
        self, request: api.LookCloserRequest, context: grpc.ServicerContext
    ) -> Iterator[api.LookCloserResponse]:
        budget = request.budget_seconds if request.HasField("budget_seconds") else _DEFAULT_BUDGET_SECONDS
        if not 0 < budget <= limits.LOOK_SECONDS:
            raise InvalidInput(
                f"The budget is {budget:g} seconds, and must be above 0 and at most {limits.LOOK_SECONDS}."
            )
        if request.search.page_token:
            raise InvalidInput("A second look has no later pages: ask for a larger first one.")
        deadline, token = time.monotonic() + budget, token_of(request.search)
        with self._library.pinned():
            search = self._search.read(request.search, token)
            look, stopping = SecondLook(search, page_size_of(request.search)), self._library.runtime.stopping
        for _ in look.run(
            self._pool, self._threads, deadline, lambda: context.is_active() and not stopping.is_set()
        ):
            page = look.page()
            if request.search.group_copies:
                folder = Folder(search)
                page = dataclasses.replace(
                    page, candidates=folder.fold(page.candidates), copies=folder.copies
                )
            yield api.LookCloserResponse(
                results=self._search.response(search, page, token),
                looked_at_seconds=look.looked_at_seconds(),
                exhausted=look.exhausted,
            )

    def _candidates(self, reference: str, wanted: Filter) -> list[Candidate]:
        """Return the named video, unless it lies outside the filter's dates."""
        validation.check_reference("video", reference)
        with self._library.catalog.reading() as connection:
            key = lookup.resolve(connection, reference)
            if not jobs.video_row(connection, key).microshots:
                raise NotReady(f"{reference} is not indexed, so it has no moments.")
            is_within = lookup.is_within_dates(connection, key, wanted)
        return [Candidate(video_key=key)] * is_within
