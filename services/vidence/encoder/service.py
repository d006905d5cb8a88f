"""The encoder on gRPC and the bus."""

import grpc

from vidence.common import blob_keys
from vidence.common.bus import Queue
from vidence.common.records import Detections, Timeline
from vidence.common.runtime import Runtime
from vidence.common.stage import run_stage
from vidence.encoder.encode import encode
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.encoder_pb2 import EncodeRequest, EncodeResponse
from vidence.internal.v1.encoder_pb2_grpc import EncoderServiceServicer, add_EncoderServiceServicer_to_server
from vidence.v1.video_pb2 import Quality


class Encoder(EncoderServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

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
        makers = (job.model, Quality.Name(job.quality).removeprefix("QUALITY_").lower())
        keys = {
            "microshots": blob_keys.record_layer(job.content_hash, "microshots", *makers),
            "concepts": blob_keys.record_layer(job.content_hash, "concepts", *makers, job.vocabulary),
        }
        if record.pyramid:
            keys["pyramid"] = blob_keys.record_layer(job.content_hash, "pyramid", *makers, job.vocabulary)
        self._runtime.records.save(keys, record)
        job.record.layers.update(keys)


def start(runtime: Runtime, server: grpc.Server) -> None:
    encoder = Encoder(runtime)
    add_EncoderServiceServicer_to_server(encoder, server)
    # Its time goes on waiting for the blob store, so it takes several jobs for each core.
    run_stage(runtime, Queue.ENCODE, Queue.COMMIT, encoder.work, 2 * runtime.settings.workers)
