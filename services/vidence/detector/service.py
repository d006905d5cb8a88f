"""The detector on gRPC and the bus."""

import functools
import hashlib
import math
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress

import grpc
import numpy as np

from vidence.common.errors import Damaged, NotReady, Unavailable
from vidence.common.runtime import metrics
from vidence.common.runtime.bus import Queue
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.stage import report_progress, run_stage, yield_to_queries
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.common.tracks.records import KeyFrames, TextEmbedding
from vidence.detector import own_concepts, own_models, siglip
from vidence.detector.detection import Detection
from vidence.detector.loaded import Loaded
from vidence.detector.model import Model, likeliest_checkpoint
from vidence.detector.track_calls import TrackCalls
from vidence.internal.v1 import detector_pb2 as messages
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.detector_pb2_grpc import (
    DetectorServiceServicer,
    add_DetectorServiceServicer_to_server,
)

# Of a stored record whose concepts are scored again.
_FRAMES_PER_BATCH = 256
_BACKGROUND_FRAMES_PER_VIDEO = 8


class Detector(TrackCalls, DetectorServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._runtime = runtime
        self.loaded = Loaded(runtime)
        workers = runtime.settings.workers
        self._query_pool = runtime.on_close.enter_context(ThreadPoolExecutor(workers, "query"))
        self._ingest_pool = runtime.on_close.enter_context(
            ThreadPoolExecutor(workers, "ingest", yield_to_queries)
        )

    def Describe(
        self, request: messages.DescribeRequest, context: grpc.ServicerContext
    ) -> messages.DescribeResponse:
        detection = self.loaded.detection(request.vocabulary)
        model, embeddings = detection.model, {"embeddings": detection.arrays.embeddings}
        return messages.DescribeResponse(
            model=model.name,
            image_size=model.manifest.image_size,
            vocabulary=detection.fingerprint,
            concepts=detection.names,
            own=detection.own,
            is_superseded=model.name in siglip.CHECKPOINTS.keys() - {siglip.DEFAULT.name},
            is_classifier=model.labels is not None,
            concept_embeddings=dump_arrays(embeddings) if request.with_embeddings else b"",
            logit_scale=model.manifest.logit_scale,
        )

    def EmbedText(
        self, request: messages.EmbedTextRequest, context: grpc.ServicerContext
    ) -> messages.EmbedTextResponse:
        detection, cache = self.loaded.detection(request.vocabulary), self._runtime.cache
        digest = hashlib.sha256(request.text.encode()).hexdigest()
        key = f"text/{detection.model.folder.name}/{detection.fingerprint}/{digest}"
        embedding = cache.get(key)
        metrics.count_cache_lookup("text", hit=embedding is not None)
        if embedding is None:
            embedding = TextEmbedding(detection.embed_text(request.text)).to_bytes()
            cache.put(key, embedding)
        return messages.EmbedTextResponse(embedding=embedding)

    def Detect(
        self, request: messages.DetectRequest, context: grpc.ServicerContext
    ) -> messages.DetectResponse:
        detection = self.loaded.detection(request.vocabulary)
        embeddings = _embed(
            detection.model, request.key_frames, self._query_pool, self._runtime.settings.regions
        )
        return messages.DetectResponse(detections=detection.of(embeddings).to_bytes())

    def BuildVocabulary(
        self, request: messages.BuildVocabularyRequest, context: grpc.ServicerContext
    ) -> messages.BuildVocabularyResponse:
        built_in = siglip.CHECKPOINTS.get(request.built_in_model, siglip.DEFAULT)
        model = self.loaded.model(request.model or built_in.name)
        if request.model:
            own_models.try_out(model)
        base = Detection.built_in(model)
        if not (request.model or request.own):
            return messages.BuildVocabularyResponse(vocabulary=base.fingerprint)
        background = [base.arrays.embeddings[:0]]
        if request.background_frames:
            background.append(_embed(model, request.background_frames, self._ingest_pool))
        for keys in request.background_records:
            with suppress(Damaged):
                frames = self._runtime.records.load(keys.layers).microshots.embeddings
                background.append(frames[:: math.ceil(len(frames) / _BACKGROUND_FRAMES_PER_VIDEO)])
        built = own_concepts.build(
            base, request.own, np.concatenate(background), functools.partial(self._images_of, model)
        )
        return messages.BuildVocabularyResponse(vocabulary=own_concepts.save(self._runtime.blobs, built))

    def _images_of(self, model: Model, concept: messages.OwnConcept) -> Array:
        """Embed a concept's images once, because every change of concepts trains all of them again."""
        blobs, key = self._runtime.blobs, blob_keys.example_record(concept.folder, model.name)
        with suppress(Damaged):
            return view_arrays(blobs.get(key))["embeddings"]
        batches = [
            _embed(model, blobs.get(it), self._ingest_pool) for it in blobs.keys(f"{concept.folder}/images")
        ]
        if not batches:
            raise Damaged(
                f"The images of the concept '{concept.name}' are gone: train it again, or remove it."
            )
        blobs.put(key, dump_arrays({"embeddings": np.concatenate(batches)}))
        return np.concatenate(batches)

    def work(self, job: Job) -> None:
        detection, blobs = self.loaded.detection(job.vocabulary), self._runtime.blobs
        if (model := detection.model.name) != job.model:
            raise NotReady(f"The library is indexed with {job.model}, but the detector runs {model}.")
        job.vocabulary = detection.fingerprint
        for batch, embeddings in enumerate(
            self._stored(job) if job.reuse.layers else self._embedded(job, detection.model)
        ):
            blobs.put(
                blob_keys.detections(job.job_id, batch), detection.of(embeddings).to_bytes(), durable=False
            )

    def _embedded(self, job: Job, model: Model) -> Iterator[Array]:
        for batch in range(job.key_frame_batches):
            if self._runtime.stopping.is_set():
                raise Unavailable("The detector is stopping.")
            yield _embed(
                model,
                self._runtime.blobs.get(blob_keys.key_frames(job.job_id, batch)),
                self._ingest_pool,
                self._runtime.settings.regions,
            )
            if batch + 1 < job.key_frame_batches:
                report_progress(self._runtime, job, 0.5 + 0.5 * (batch + 1) / job.key_frame_batches)

    def _stored(self, job: Job) -> list[Array]:
        """Return a record's embeddings in batches, and leave the encoder what the decoder would have."""
        (record,) = self._runtime.records.load_all([job.reuse.layers])
        if isinstance(record, Damaged) or record.damage:
            raise NotReady("Its record is damaged: run 'vidence doctor'.")
        microshots = record.microshots
        self._runtime.blobs.put(blob_keys.timeline(job.job_id), microshots.to_bytes(), durable=False)
        job.key_frame_batches = math.ceil(len(microshots.embeddings) / _FRAMES_PER_BATCH)
        return np.array_split(microshots.embeddings, job.key_frame_batches)


def _embed(model: Model, key_frames: bytes, pool: Executor, regions: bool = False) -> Array:
    """Embed key frames as (frames, D) float16, or with regions (frames, 21, D)."""
    pixels, side = KeyFrames.from_bytes(key_frames).pixels, model.manifest.image_size
    if pixels.shape[1] != side:  # training images are kept at one size for all models
        from PIL import Image

        pixels = np.stack([np.asarray(Image.fromarray(frame).resize((side, side))) for frame in pixels])
    if regions:
        return np.stack(list(pool.map(model.embed_regions, pixels))).astype(np.float16)
    shares = [pixels] if model.cuda else pixels[:, None]
    return np.concatenate(list(pool.map(model.embed_images, shares))).astype(np.float16)


def start(runtime: Runtime, server: grpc.Server) -> None:
    detector = Detector(runtime)
    add_DetectorServiceServicer_to_server(detector, server)
    if not runtime.embedded:
        for tower in ("text", "image"):
            detector.loaded.model(likeliest_checkpoint(runtime.settings.model_cache).name).session(tower)
    # One job more than cores, so that no core waits while a job reads or writes its blobs.
    run_stage(runtime, Queue.DETECT, Queue.ENCODE, detector.work, runtime.settings.workers + 1)
