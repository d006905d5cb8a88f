"""LibraryService on gRPC."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.common.runtime.access import caller
from vidence.common.timestamps import on_clock
from vidence.common.tracks.records import Record
from vidence.common.tracks.registry import chosen_tracks
from vidence.gateway import validation
from vidence.gateway.catalog import (
    changes,
    dates,
    dependents,
    edits,
    erasure,
    events,
    finding,
    jobs,
    lookup,
    rounds,
    unwanted,
)
from vidence.gateway.catalog.database import Connection
from vidence.gateway.context import Library
from vidence.gateway.ingest import upload
from vidence.gateway.ingest.dispatcher import Ingest
from vidence.gateway.ingest.scan import Scan
from vidence.gateway.ingest.source_roots import permitted_sources
from vidence.gateway.library import features
from vidence.gateway.library.transcripts import transcript
from vidence.gateway.library.watch import Watchers
from vidence.internal.v1.ranker_pb2 import ExampleRecord, NameConceptsRequest
from vidence.v1 import library_pb2 as api
from vidence.v1.library_pb2_grpc import LibraryServiceServicer
from vidence.v1.video_pb2 import Filter, Moment

_DEFAULT_PAGE_SIZE = 100

# Copies what events have judged in some videos, and returns what makes the events refer to the copies.
KeepExamples = Callable[[Library, list[int]], Callable[[Connection], None]]


class LibraryService(LibraryServiceServicer):
    def __init__(self, library: Library, ingest: Ingest, keep_examples: KeepExamples) -> None:
        self._keep_examples = keep_examples
        self._library = library
        self._catalog = library.catalog
        self._ingest = ingest
        self._watchers = Watchers(library)

    def RegisterFiles(
        self, request: api.RegisterFilesRequest, context: grpc.ServicerContext
    ) -> Iterator[api.RegisterFilesResponse]:
        if not request.paths:
            raise InvalidInput("paths is empty.")
        for path in request.paths:
            validation.check_path("Each of paths", path)
        validation.check_tags("tags", request.tags)
        for glob in (*request.exclude, *request.forget_exclude):
            validation.check_text("A glob to exclude", glob, limits.NAME_CHARACTERS, required=True)
        request.quality = validation.quality_or_default("quality", request.quality)
        sources = permitted_sources(self._library.runtime, request.paths)
        scan = Scan(self._library, sources, request, self._tracks(request.tracks))
        yield from scan.run(self._start_indexing)

    def _tracks(self, asked: Sequence[str]) -> list[str]:
        return chosen_tracks(asked or self._library.runtime.settings.tracks)

    def _start_indexing(self) -> None:
        self._library.pin_model()
        self._ingest.start()

    def UploadVideo(
        self, request_iterator: Iterator[api.UploadVideoRequest], context: grpc.ServicerContext
    ) -> api.UploadVideoResponse:
        header = upload.read_header(request_iterator, self._library.runtime.settings.max_upload_bytes)
        caller.get().check_keeps_own_tags(header.tags)
        header.tracks[:] = self._tracks(header.tracks)
        header.tags.update(caller.get().confined_to)
        self._start_indexing()
        return upload.receive(self._library, header, request_iterator)

    def GetVideo(self, request: api.GetVideoRequest, context: grpc.ServicerContext) -> api.GetVideoResponse:
        validation.check_reference("video", request.video)
        with self._catalog.reading() as connection:
            key = lookup.resolve(connection, request.video)
            found, layers = lookup.read_videos(connection, [key]), jobs.video_row(connection, key).record
        response = api.GetVideoResponse(video=found[key])
        if request.with_microshots and layers:
            record = self._library.runtime.records.load(layers)
            runs = zip(
                record.microshots.run_bounds_seconds[:-1], record.microshots.run_microshots, strict=True
            )
            response.microshots.extend(on_clock(it, found[key]) for it in self._microshots(record))
            response.runs.extend(api.Run(start_seconds=start, microshot=number) for start, number in runs)
        return response

    def GetTranscript(
        self, request: api.GetTranscriptRequest, context: grpc.ServicerContext
    ) -> api.GetTranscriptResponse:
        return transcript(self._library, request)

    def _microshots(self, record: Record) -> list[Moment]:
        model, picture = self._library.model(), Record(record.microshots, record.concepts)
        request = NameConceptsRequest(
            vocabulary=model.vocabulary, record=ExampleRecord(layers=picture.to_layers())
        )
        named = self._library.ranker.call(lambda stub: stub.NameConcepts, request).microshots
        return [
            Moment(
                start_seconds=start, end_seconds=end, concepts=[model.concepts[it] for it in seen.concepts]
            )
            for (start, end), seen in zip(record.microshots.spans_seconds, named, strict=True)
        ]

    def ListVideos(
        self, request: api.ListVideosRequest, context: grpc.ServicerContext
    ) -> api.ListVideosResponse:
        validation.check_filter("filter", request.filter)
        validation.check_text("name_contains", request.name_contains, limits.NAME_CHARACTERS)
        validation.check_text("matching", request.matching, limits.TAG_VALUE_CHARACTERS)
        size, token = (
            validation.page_size_or(_DEFAULT_PAGE_SIZE, request.page_size),
            request.page_token or "0",
        )
        if not (token.isascii() and token.isdigit() and len(token) < 10):
            raise InvalidInput("page_token is not one that this call gave out.")
        with self._catalog.reading() as connection:
            cursor = changes.head(connection)
            keys = finding.listing(connection, request, int(token), size + 1)
            found = lookup.read_videos(connection, keys[:size])
            undated = self._undated(connection, request.filter)
        return api.ListVideosResponse(
            videos=[found[key] for key in keys if key in found],
            next_page_token=str(keys[size - 1]) if keys[size:] else "",
            cursor=cursor,
            undated=undated,
        )

    def _undated(self, connection: Connection, wanted: Filter) -> int:
        return self._library.scopes.count_undated(connection, changes.library_row(connection), wanted)

    def ExportFeatures(
        self, request: api.ExportFeaturesRequest, context: grpc.ServicerContext
    ) -> Iterator[api.ExportFeaturesResponse]:
        validation.check_selection(request.selection, may_be_everything=True)
        yield from features.export(self._library, request.selection)

    def ListLabels(
        self, request: api.ListLabelsRequest, context: grpc.ServicerContext
    ) -> api.ListLabelsResponse:
        validation.check_text("event", request.event, limits.NAME_CHARACTERS, required=True)
        with self._catalog.reading() as connection:
            labels = rounds.imported_labels(connection, events.key_of(connection, request.event), Filter())
            ids = lookup.ids_of(connection, labels)
        return api.ListLabelsResponse(labels={video_id: labels[key] for key, video_id in ids.items()})

    def TagVideos(
        self, request: api.TagVideosRequest, context: grpc.ServicerContext
    ) -> api.TagVideosResponse:
        validation.check_selection(request.selection, may_be_everything=False)
        validation.check_tags("set_tags", request.set_tags)
        caller.get().check_keeps_own_tags(request.set_tags, list(request.remove_tags))
        with self._catalog.writing() as connection:
            keys = lookup.keys_where(connection, lookup.selected(connection, request.selection))
            for key in keys:
                edits.tag_video(connection, key, request.set_tags, request.remove_tags)
            lookup.check_ids_differ(connection, request.set_tags)
        return api.TagVideosResponse(count=len(keys))

    def DateVideos(
        self, request: api.DateVideosRequest, context: grpc.ServicerContext
    ) -> api.DateVideosResponse:
        validation.check_selection(request.selection, may_be_everything=False)
        validation.check_timestamp("date.time", request.date.time)
        if request.HasField("date") and not request.date.HasField("time"):
            raise InvalidInput("date.time is missing.")
        with self._catalog.writing() as connection:
            among = lookup.selected(connection, request.selection)
            if request.HasField("shift_seconds"):
                count = dates.shift(connection, among, request.shift_seconds)
            else:
                count = dates.correct(connection, among, request.date if request.HasField("date") else None)
        return api.DateVideosResponse(count=count)

    def RetryVideos(
        self, request: api.RetryVideosRequest, context: grpc.ServicerContext
    ) -> Iterator[api.RetryVideosResponse]:
        validation.check_selection(request.selection, may_be_everything=True)
        with self._catalog.writing() as connection:
            cursor = changes.head(connection)
            new_tracks = chosen_tracks(request.tracks) if request.tracks else ()
            keys = jobs.retry(connection, lookup.selected(connection, request.selection), new_tracks)
        if keys:
            self._start_indexing()
        for start in range(0, len(keys), limits.PAGE_SIZE):
            with self._catalog.reading() as connection:
                batch = lookup.read_videos(connection, keys[start : start + limits.PAGE_SIZE])
            yield api.RetryVideosResponse(videos=batch.values(), cursor=cursor)

    def DeleteVideos(
        self, request: api.DeleteVideosRequest, context: grpc.ServicerContext
    ) -> api.DeleteVideosResponse:
        validation.check_selection(request.selection, may_be_everything=False)

        def chosen(connection: Connection) -> list[int]:
            return lookup.keys_where(
                connection, lookup.selected(connection, request.selection, for_removal=True)
            )

        detach_examples = None
        if request.keep_examples:
            with self._catalog.reading() as connection:
                keys = chosen(connection)
            detach_examples = self._keep_examples(self._library, keys)
        with self._catalog.writing() as connection:
            keys = chosen(connection)
            if detach_examples:
                detach_examples(connection)
            weakened = dependents.weakened_by_removing(connection, keys)
            if weakened and request.keep_examples:
                raise NotReady(
                    f"Nothing was removed, because '{weakened[0].name}' has just changed: try again."
                )
            for key in keys:
                unwanted.note_removal(connection, key)
                edits.delete_video(connection, key)
        self._library.finish_erasing()
        return api.DeleteVideosResponse(count=len(keys), weakened_events=weakened)

    def EraseCustomer(
        self, request: api.EraseCustomerRequest, context: grpc.ServicerContext
    ) -> api.EraseCustomerResponse:
        caller.get().check_unconfined()
        validation.check_tags("the tag", customer := {request.tag_name: request.tag_value})
        with self._catalog.writing() as connection:
            erased = erasure.erase_customer(connection, customer)
        self._library.finish_erasing()
        return erased

    def GetStatus(
        self, request: api.GetStatusRequest, context: grpc.ServicerContext
    ) -> api.GetStatusResponse:
        validation.check_filter("filter", request.filter)
        head, cache = self._catalog.head(), self._library.runtime.cache
        # Counting reads every video, so its result is kept until the next change.
        asked = repr(
            (sorted(caller.get().confined_to.items()), request.SerializeToString(deterministic=True))
        )
        key = f"totals/{head.library_id}/{head.cursor}/{hashlib.sha256(asked.encode()).hexdigest()}"
        if (totals := cache.get(key)) is None:
            with self._catalog.reading() as connection:
                counted = lookup.totals(connection, lookup.visible() & lookup.passing(request.filter))
                counted.undated = self._undated(connection, request.filter)
            cache.put(key, totals := counted.SerializeToString())
        status = api.GetStatusResponse.FromString(totals)
        status.model, status.cursor = head.model, head.cursor
        status.max_upload_bytes = self._library.runtime.settings.max_upload_bytes
        return status

    def WatchChanges(
        self, request: api.WatchChangesRequest, context: grpc.ServicerContext
    ) -> Iterator[api.WatchChangesResponse]:
        yield from self._watchers.stream(request, caller.get().confined_to, context.is_active)
