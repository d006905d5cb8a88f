"""The detector's calls for the speech, text and sound tracks."""

import functools
import hashlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from vidence.common.runtime.context import Runtime
from vidence.common.runtime.stage import yield_to_queries
from vidence.common.tracks.records import KeyFrames
from vidence.detector import clap
from vidence.detector.track_models import TrackModels
from vidence.internal.v1 import detector_pb2 as messages


class TrackCalls:
    def __init__(self, runtime: Runtime) -> None:
        self._models, self._cache = TrackModels(runtime.settings.model_cache), runtime.cache
        last_in_line = functools.partial(yield_to_queries, and_to_pictures=True)
        pool = ThreadPoolExecutor(runtime.settings.workers, "tracks", last_in_line)
        self._submit = runtime.on_close.enter_context(pool).submit

    def FindVoice(
        self, request: messages.FindVoiceRequest, context: grpc.ServicerContext
    ) -> messages.FindVoiceResponse:
        found = self._submit(self._models.speech().find_voice, np.frombuffer(request.samples, np.int16))
        return messages.FindVoiceResponse(probabilities=found.result().tolist())

    def Transcribe(
        self, request: messages.TranscribeRequest, context: grpc.ServicerContext
    ) -> messages.TranscribeResponse:
        words = self._submit(self._models.speech().transcribe, np.frombuffer(request.samples, np.int16))
        return messages.TranscribeResponse(words=words.result())

    def ReadText(
        self, request: messages.ReadTextRequest, context: grpc.ServicerContext
    ) -> messages.ReadTextResponse:
        frame = KeyFrames.from_bytes(request.frame).pixels[0]
        lines = self._models.text().read(frame, request.region, list(request.known))
        return messages.ReadTextResponse(lines=self._submit(lambda: list(lines)).result())

    def EmbedSound(
        self, request: messages.EmbedSoundRequest, context: grpc.ServicerContext
    ) -> messages.EmbedSoundResponse:
        samples = np.frombuffer(request.samples, np.int16)
        return self._submit(self._models.sound().embed_sound, samples).result()

    def EmbedSoundDescription(
        self, request: messages.EmbedSoundDescriptionRequest, context: grpc.ServicerContext
    ) -> messages.EmbedSoundDescriptionResponse:
        key = f"text/{clap.FOLDER}/{hashlib.sha256(request.text.encode()).hexdigest()}"
        if (embedding := self._cache.get(key)) is None:
            self._cache.put(key, embedding := self._models.sound().embed_text(request.text).tobytes())
        return messages.EmbedSoundDescriptionResponse(embedding=embedding)
