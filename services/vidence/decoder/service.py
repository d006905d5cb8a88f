"""The decoder on gRPC and the bus."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack

import grpc

from vidence.common.errors import InvalidInput
from vidence.common.runtime.bus import Queue
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.stage import report_progress, run_stage
from vidence.common.sources.walk import S3
from vidence.common.storage import blob_keys, segments
from vidence.common.storage.arrays import dump_arrays
from vidence.decoder.handmade.learning import learn
from vidence.decoder.streams import joining
from vidence.decoder.streams.service import start_streams
from vidence.decoder.workers import Workers
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.decoder_pb2 import (
    DecodeRequest,
    DecodeResponse,
    LearnCodebooksRequest,
    LearnCodebooksResponse,
)
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceServicer, add_DecoderServiceServicer_to_server
from vidence.internal.v1.rendition_pb2 import Rendition


class Decoder(DecoderServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        size, stall_seconds = runtime.settings.workers, runtime.settings.decode_stall_seconds
        # Queries have processes of their own, so they never wait behind a long video.
        self._query_workers = Workers(size, stall_seconds, background=False)
        # Nor behind a page of thumbnails, which in turn never wait behind a long clip.
        self._view_workers = Workers(size, stall_seconds, background=False)
        self._clip_workers = Workers(size, stall_seconds, background=True)
        self._ingest_workers = Workers(size, stall_seconds, background=True)
        self._track_workers = Workers(size, stall_seconds, background=True)
        runtime.on_stop.callback(self._track_workers.close)
        runtime.on_stop.callback(self._ingest_workers.close)
        for workers in (self._query_workers, self._view_workers, self._clip_workers):
            runtime.on_close.callback(workers.close)

    def Decode(self, request: DecodeRequest, context: grpc.ServicerContext) -> Iterator[DecodeResponse]:
        workers = self._query_workers
        if request.HasField("rendition"):
            workers = (
                self._clip_workers if request.rendition.kind == Rendition.KIND_CLIP else self._view_workers
            )
        if version := request.description.version:
            request.description.codebooks = self._runtime.blobs.get(blob_keys.codebooks(version))
        if version or request.HasField("material"):
            workers = self._track_workers
        yield from self._decode(request, workers)

    def LearnCodebooks(
        self, request: LearnCodebooksRequest, context: grpc.ServicerContext
    ) -> LearnCodebooksResponse:
        causes = []

        def microshots() -> Iterator[bytes]:
            for video in request.sample:
                try:
                    yield from (
                        it.described for it in self._decode(video, self._track_workers) if it.described
                    )
                except InvalidInput as error:
                    causes.append(error)

        if not (words := learn(microshots(), sum(len(it.description.spans) for it in request.sample))):
            raise InvalidInput(f"There is no video to learn codebooks from. {causes[0]}")
        codebooks = dump_arrays(words)
        version = hashlib.sha256(codebooks).hexdigest()[:12]
        self._runtime.blobs.put(blob_keys.codebooks(version), codebooks)
        return LearnCodebooksResponse(version=version)

    def work(self, job: Job) -> None:
        if job.reuse.layers:
            return  # it passes through only to take its turn among new videos
        blobs = self._runtime.blobs
        request = DecodeRequest(
            source=job.source, quality=job.quality, image_size=job.image_size, videos_only=True
        )
        for response in self._decode(request, self._ingest_workers):
            match response.WhichOneof("event"):
                case "progress":
                    report_progress(self._runtime, job, response.progress / 2)
                case "key_frames":
                    blobs.put(
                        blob_keys.key_frames(job.job_id, job.key_frame_batches),
                        response.key_frames,
                        durable=False,
                    )
                    job.key_frame_batches += 1
                case "decoded":
                    blobs.put(blob_keys.timeline(job.job_id), response.decoded.timeline, durable=False)
                    job.facts.CopyFrom(response.decoded.facts)

    def _decode(self, request: DecodeRequest, workers: Workers) -> Iterator[DecodeResponse]:
        with ExitStack() as stack:
            blobs_url = self._runtime.settings.blobs_url or ""
            is_part = any(request.HasField(it) for it in ("rendition", "span", "mark_seconds"))
            if segments.is_recording(request.source.blob):
                request = stack.enter_context(joining.joined(self._runtime.blobs, request))
            elif request.source.blob and is_part and blobs_url.startswith(S3.decode()):
                # A small part of an upload is read where it lies.
                path_in_store = S3 + f"blobs/{request.source.blob}".encode()
                request.source.file.path, request.source.file.bucket_url = path_in_store, blobs_url
            elif request.source.blob:
                path = stack.enter_context(self._runtime.blobs.local_file(request.source.blob))
                request.source.file.path = os.fsencode(path)
            elif not request.source.file.path:
                raise InvalidInput("The video's file has been overwritten.")
            elif request.source.file.path.startswith(S3):
                from vidence.common.sources.s3_sources import bucket_url  # slow to import

                file = request.source.file
                file.bucket_url = bucket_url(self._runtime.settings.source_roots, file.path)
            yield from workers.decode(request)


def start(runtime: Runtime, server: grpc.Server) -> None:
    decoder = Decoder(runtime)
    add_DecoderServiceServicer_to_server(decoder, server)
    start_streams(runtime, server)
    run_stage(runtime, Queue.DECODE, Queue.DETECT, decoder.work, runtime.settings.workers)
