"""The detector on gRPC and the bus."""

import hashlib
import threading
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import grpc
import numpy as np

from vidence.common import blob_keys, metrics
from vidence.common.arrays import Array, dump_arrays
from vidence.common.bus import Queue
from vidence.common.errors import NotReady, Unavailable
from vidence.common.records import Detections, KeyFrames, TextEmbedding
from vidence.common.runtime import Runtime
from vidence.common.stage import report_progress, run_stage, yield_to_queries
from vidence.detector.concepts import concept_embeddings, concept_scores, default_vocabulary
from vidence.detector.model import Model, load_model
from vidence.internal.v1 import detector_pb2 as messages
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.detector_pb2_grpc import (
    DetectorServiceServicer,
    add_DetectorServiceServicer_to_server,
)


@dataclass(frozen=True)
class _Loaded:
    model: Model
    concepts: Array


class Detector(DetectorServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._vocabulary = default_vocabulary()
        self._loaded: _Loaded | None = None
        self._loading = threading.Lock()
        workers = runtime.settings.workers
        self._query_pool = runtime.on_close.enter_context(ThreadPoolExecutor(workers, "query"))
        self._ingest_pool = runtime.on_close.enter_context(
            ThreadPoolExecutor(workers, "ingest", yield_to_queries)
        )

    def load(self) -> _Loaded:
        with self._loading:
            if self._loaded is None:
                model = load_model(self._runtime.settings)
                self._loaded = _Loaded(model, concept_embeddings(model, self._vocabulary))
            return self._loaded

    def Describe(
        self, request: messages.DescribeRequest, context: grpc.ServicerContext
    ) -> messages.DescribeResponse:
        manifest = self.load().model.manifest
        return messages.DescribeResponse(
            model=manifest.model,
            image_size=manifest.image_size,
            vocabulary=self._vocabulary.fingerprint,
            concepts=self._vocabulary.names,
            concept_embeddings=dump_arrays({"embeddings": self.load().concepts})
            if request.with_embeddings
            else b"",
            logit_scale=manifest.logit_scale,
        )

    def EmbedText(
        self, request: messages.EmbedTextRequest, context: grpc.ServicerContext
    ) -> messages.EmbedTextResponse:
        model, cache = self.load().model, self._runtime.cache
        key = f"text/{model.folder.name}/{hashlib.sha256(request.text.encode()).hexdigest()}"
        embedding = cache.get(key)
        metrics.count_cache_lookup("text", hit=embedding is not None)
        if embedding is None:
            embedding = TextEmbedding(model.embed_text(request.text)).to_bytes()
            cache.put(key, embedding)
        return messages.EmbedTextResponse(embedding=embedding)

    def Detect(
        self, request: messages.DetectRequest, context: grpc.ServicerContext
    ) -> messages.DetectResponse:
        return messages.DetectResponse(detections=self._detect(request.key_frames, self._query_pool))

    def work(self, job: Job) -> None:
        model, blobs = self.load().model.manifest.model, self._runtime.blobs
        if model != job.model:
            raise NotReady(f"The library is indexed with {job.model}, but the detector runs {model}.")
        for batch in range(job.key_frame_batches):
            if self._runtime.stopping.is_set():
                raise Unavailable("The detector is stopping.")
            detections = self._detect(blobs.get(blob_keys.key_frames(job.job_id, batch)), self._ingest_pool)
            blobs.put(blob_keys.detections(job.job_id, batch), detections, durable=False)
            if batch + 1 < job.key_frame_batches:
                report_progress(self._runtime, job, 0.5 + 0.5 * (batch + 1) / job.key_frame_batches)
        job.vocabulary = self._vocabulary.fingerprint

    def _detect(self, key_frames: bytes, pool: Executor) -> bytes:
        loaded, pixels = self.load(), KeyFrames.from_bytes(key_frames).pixels
        shares = [pixels] if loaded.model.cuda else pixels[:, None]
        embeddings = np.concatenate(list(pool.map(loaded.model.embed_images, shares))).astype(np.float16)
        scores = concept_scores(embeddings, loaded.concepts, loaded.model.manifest.logit_scale)
        return Detections(embeddings, scores).to_bytes()


def start(runtime: Runtime, server: grpc.Server) -> None:
    detector = Detector(runtime)
    add_DetectorServiceServicer_to_server(detector, server)
    if not runtime.embedded:
        for tower in ("text", "image"):
            detector.load().model.session(tower)
    # One job more than cores, so that no core waits while a job reads or writes its blobs.
    run_stage(runtime, Queue.DETECT, Queue.ENCODE, detector.work, runtime.settings.workers + 1)
