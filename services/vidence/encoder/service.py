"""The encoder on gRPC and the bus."""

import functools
import hashlib
import math
from collections.abc import Iterable
from contextlib import suppress

import grpc

from vidence.common.errors import Damaged, NotReady
from vidence.common.runtime import rpc
from vidence.common.runtime.bus import Queue
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.stage import run_stage
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array
from vidence.common.tracks.pyramid import Pyramid
from vidence.common.tracks.records import Detections, Layer, Record, Timeline
from vidence.common.tracks.registry import TRACKS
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
        batches = map(Detections.from_bytes, request.detections)
        earlier = Record.from_layers(request.earlier) if request.earlier else None
        record = encode(Timeline.from_bytes(request.timeline), batches, earlier)
        return EncodeResponse(layers=record.to_layers())

    def work(self, job: Job) -> None:
        blobs = self._runtime.blobs
        batches = (
            blobs.get(blob_keys.detections(job.job_id, batch)) for batch in range(job.key_frame_batches)
        )
        timeline = Timeline.from_bytes(blobs.get(blob_keys.timeline(job.job_id)))
        record = encode(timeline, map(Detections.from_bytes, batches))
        layers = record.layers()
        if old_key := job.reuse.layers.get("pyramid"):
            pyramid = Pyramid(**self._runtime.records.load(job.reuse.layers).tracks["pyramid"])
            numbers = self._new_numbers(blob_keys.last_maker(old_key), job.vocabulary)
            layers["pyramid"] = renumbered(pyramid, numbers).arrays()
        quality = Quality.Name(job.quality).removeprefix("QUALITY_").lower()
        # Another release may choose other frames, which must not replace those of the same content.
        times = (layers["microshots"][it] for it in ("key_seconds", "run_bounds_seconds", "run_microshots"))
        makers = (job.model, quality, _digest(it.tobytes() for it in times))
        for name, layer in layers.items():
            self._save(job, name, layer, *makers, *([] if name == "microshots" else [job.vocabulary]))

    def extract(self, job: Job) -> None:
        """Run the job of a track other than the picture."""
        if not (extract := job.track in TRACKS and TRACKS[job.track].extract):
            raise NotReady(f"The encoder cannot extract the track '{job.track}': upgrade it.")
        with rpc.allowing(math.inf):  # a video may be hours long
            layer = extract(self._runtime, job, self._runtime.records.load(job.reuse.layers))
        picture, arrays = job.reuse.layers["microshots"], (layer[name].tobytes() for name in sorted(layer))
        self._save(job, job.track, layer, _digest([picture.encode(), *arrays]))

    def _save(self, job: Job, name: str, layer: Layer, *makers: str) -> None:
        job.record.layers[name] = blob_keys.record_layer(job.content_hash, name, *makers)
        self._runtime.records.save(job.record.layers[name], layer)

    def _compare(self, old_vocabulary: str, vocabulary: str) -> Array:
        old = None
        with suppress(Damaged, NotReady):
            old = self._describe(old_vocabulary)
        return new_numbers(old, self._describe(vocabulary))

    def _describe(self, vocabulary: str) -> DescribeResponse:
        detector = self._runtime.peers.replicas("detector", DetectorServiceStub)
        return detector.call(lambda stub: stub.Describe, DescribeRequest(vocabulary=vocabulary))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]


def start(runtime: Runtime, server: grpc.Server) -> None:
    encoder = Encoder(runtime)
    add_EncoderServiceServicer_to_server(encoder, server)
    # Its time goes on waiting for the blob store, so it takes several jobs for each core.
    run_stage(runtime, Queue.ENCODE, Queue.COMMIT, encoder.work, 2 * runtime.settings.workers)
    run_stage(runtime, Queue.EXTRACT, Queue.COMMIT, encoder.extract, runtime.settings.workers)
