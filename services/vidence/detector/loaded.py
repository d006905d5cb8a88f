"""The models and vocabularies that a detector has loaded. A reindex needs two at once."""

import functools
import threading

from vidence.common.runtime.context import Runtime
from vidence.detector import own_concepts, own_models, siglip
from vidence.detector.concepts import default_vocabulary
from vidence.detector.detection import ConceptArrays, Detection
from vidence.detector.model import Model, load_model


class Loaded:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._default = default_vocabulary().fingerprint
        self._loading = threading.RLock()
        self._model = functools.lru_cache(2)(self._load_model)
        self._detection = functools.lru_cache(4)(self._load_detection)

    def model(self, name: str) -> Model:
        with self._loading:
            return self._model("" if name == f"{siglip.NAME}@{siglip.REVISION[:12]}" else name)

    def detection(self, vocabulary: str) -> Detection:
        with self._loading:
            return self._detection(vocabulary or self._default)

    def _load_model(self, name: str) -> Model:
        settings = self._runtime.settings
        return load_model(
            settings,
            own_models.fetched_folder(self._runtime.blobs, settings.model_cache, name) if name else None,
        )

    def _load_detection(self, vocabulary: str) -> Detection:
        if vocabulary == self._default:
            return Detection.built_in(self.model(""))
        stored = own_concepts.load(self._runtime.blobs, vocabulary)
        arrays = ConceptArrays.from_bytes(stored.arrays)
        return Detection(self.model(stored.model), vocabulary, list(stored.names), arrays, list(stored.own))
