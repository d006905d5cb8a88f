"""The models and vocabularies that a detector has loaded. A reindex needs two at once."""

import functools
import threading

from vidence.common.runtime.context import Runtime
from vidence.detector import own_concepts, own_models, siglip
from vidence.detector.concepts import built_in_concepts
from vidence.detector.detection import ConceptArrays, Detection
from vidence.detector.model import Model, load_model


class Loaded:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._built_in = {built_in_concepts().fingerprint(name): name for name in siglip.CHECKPOINTS}
        self._loading = threading.RLock()
        self._model = functools.lru_cache(2)(self._load_model)
        self._detection = functools.lru_cache(4)(self._load_detection)

    def model(self, name: str) -> Model:
        with self._loading:
            return self._model(name)

    def detection(self, vocabulary: str) -> Detection:
        """An empty fingerprint stands for the default model with its built-in concepts."""
        with self._loading:
            return self._detection(vocabulary or next(iter(self._built_in)))

    def _load_model(self, name: str) -> Model:
        settings, blobs = self._runtime.settings, self._runtime.blobs
        source = siglip.CHECKPOINTS.get(name) or own_models.fetched_folder(blobs, settings.model_cache, name)
        return load_model(settings, source)

    def _load_detection(self, vocabulary: str) -> Detection:
        if vocabulary in self._built_in:
            return Detection.built_in(self.model(self._built_in[vocabulary]))
        stored = own_concepts.load(self._runtime.blobs, vocabulary)
        arrays = ConceptArrays.from_bytes(stored.arrays)
        return Detection(self.model(stored.model), vocabulary, list(stored.names), arrays, list(stored.own))
