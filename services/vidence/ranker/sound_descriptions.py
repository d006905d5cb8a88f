"""The sound model's embeddings of queries, which are made while the picture's model is at work."""

import contextvars
import functools
from concurrent.futures import Executor, Future

import numpy as np

from vidence.common.runtime.peers import Replicas
from vidence.common.storage.arrays import Array
from vidence.internal.v1.detector_pb2 import EmbedSoundDescriptionRequest
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub

_REMEMBERED = 4_096


class SoundDescriptions:
    def __init__(self, detector: Replicas[DetectorServiceStub], pool: Executor) -> None:
        self._detector, self._pool = detector, pool
        self.begin = functools.lru_cache(_REMEMBERED)(self._submit)

    def embedding(self, text: str) -> Array:
        future = self.begin(text)
        if future.exception():
            self.begin.cache_clear()
            future = self.begin(text)  # the failure may be that of an earlier query
        return future.result()

    def _submit(self, text: str) -> Future[Array]:
        return self._pool.submit(contextvars.copy_context().run, self._embed, text)

    def _embed(self, text: str) -> Array:
        request = EmbedSoundDescriptionRequest(text=text)
        response = self._detector.call(lambda stub: stub.EmbedSoundDescription, request)
        return np.frombuffer(response.embedding, np.float16)
