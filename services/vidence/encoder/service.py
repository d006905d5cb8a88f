"""The encoder on gRPC and the bus."""

import dataclasses
import functools
import hashlib
from contextlib import suppress

import grpc

from vidence.common.errors import Damaged, NotReady
from vidence.common.runtime.bus import Queue
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.stage import run_stage
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Detections, Timeline
from vidence.encoder.encode import encode
from vidence.encoder.renumbering import new_numbers, renumbered
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.detector_pb2 import DescribeRequest, DescribeResponse
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub
from vidence.internal.v1.encoder_pb2 import EncodeRequest, EncodeResponse
from vidence.internal.v1.encoder_pb2_grpc import EncoderServiceServicer, add_EncoderServiceServicer_to_server
from vidence.v1.video_pb2 import Quality


class Encoder(EncoderServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._new_numbers = functools.lru_cache(4)(self._compare)

    def Encode(self, request: EncodeRequest, context: grpc.ServicerContext) -> EncodeResponse:
        record = encode(Timeline.from_bytes(request.timeline), map(Detections.from_bytes, request.detections))
        return EncodeResponse(layers=record.to_layers())

    def work(self, job: Job) -> None:
        blobs = self._runtime.blobs
        batches = (
            blobs.get(blob_keys.detections(job.job_id, batch)) for batch in range(job.key_frame_batches)
        )
        timeline = Timeline.from_bytes(blobs.get(blob_keys.timeline(job.job_id)))
        record = encode(timeline, map(Detections.from_bytes, batches))
        if "pyramid" in job.reuse.layers and (
            pyramid := self._runtime.records.load(job.reuse.layers).pyramid
        ):
            numbers = self._new_numbers(blob_keys.last_maker(job.reuse.layers["pyramid"]), job.vocabulary)
            record = dataclasses.replace(record, pyramid=renumbered(pyramid, numbers))
        quality = Quality.Name(job.quality).removeprefix("QUALITY_").lower()
        makers = (job.model, quality, _name_of_frames(record.microshots))
        keys = {
            "microshots": blob_keys.record_layer(job.content_hash, "microshots", *makers),
            "concepts": blob_keys.record_layer(job.content_hash, "concepts", *makers, job.vocabulary),
        }
        if record.pyramid:
            keys["pyramid"] = blob_keys.record_layer(job.content_hash, "pyramid", *makers, job.vocabulary)
        self._runtime.records.save(keys, record)
        job.record.layers.update(keys)

    def _compare(self, old_vocabulary: str, vocabulary: str) -> Array:
        old = None
        with suppress(Damaged, NotReady):
            old = self._describe(old_vocabulary)
        return new_numbers(old, self._describe(vocabulary))

    def _describe(self, vocabulary: str) -> DescribeResponse:
        detector = self._runtime.peers.replicas("detector", DetectorServiceStub)
        return detector.call(lambda stub: stub.Describe, DescribeRequest(vocabulary=vocabulary))


def _name_of_frames(timeline: Timeline) -> str:
    """Another release may choose others, which must not replace those of a video of the same content."""
    times = (timeline.key_seconds, timeline.run_bounds_seconds, timeline.run_microshots)
    return hashlib.sha256(b"".join(it.tobytes() for it in times)).hexdigest()[:12]


def start(runtime: Runtime, server: grpc.Server) -> None:
    encoder = Encoder(runtime)
    add_EncoderServiceServicer_to_server(encoder, server)
    # Its time goes on waiting for the blob store, so it takes several jobs for each core.
    run_stage(runtime, Queue.ENCODE, Queue.COMMIT, encoder.work, 2 * runtime.settings.workers)
