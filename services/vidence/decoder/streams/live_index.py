"""Builds the record of a recording while it grows, with the detector and the encoder."""

import hashlib
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from vidence.common.runtime import rpc
from vidence.common.runtime.context import Runtime
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import view_arrays
from vidence.common.tracks.records import PICTURE_LAYERS, Timeline
from vidence.internal.v1.detector_pb2 import DetectRequest
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub
from vidence.internal.v1.encoder_pb2 import EncodeRequest
from vidence.internal.v1.encoder_pb2_grpc import EncoderServiceStub
from vidence.internal.v1.media_pb2 import RecordKeys
from vidence.internal.v1.recording_pb2 import Assignment

# A scene came at some time between two looks, which are about twice this far apart while anything moves.
_SEEN_LATE_SECONDS = 0.25
_SHORTEST_RUN_SECONDS = 0.01
# A starved detector finishes a frame that was given up on, so asking again soon only adds to its load.
_DETECT_SECONDS = 120
# Change may go unseen for this share of the lag, up to so many seconds.
_UNSEEN_SHARE, _MAX_UNSEEN_SECONDS = 0.5, 3


@dataclass(eq=False)
class Scene:
    """The model sees it once, however often it returns, and in however many recordings."""

    key_frames: bytes
    interestingness: float
    detections: bytes = b""


@dataclass(frozen=True)
class Sighting:
    scene: Scene
    seconds: float
    seen_at: float = field(default_factory=time.time)


class LiveIndex:
    """One thread adds to `waiting`, and another calls the rest."""

    def __init__(
        self, runtime: Runtime, camera: Assignment, content_hash: str, turns: threading.Semaphore
    ) -> None:
        self._runtime, self._camera, self._content_hash, self._turns = runtime, camera, content_hash, turns
        self._detector = runtime.peers.replicas("detector", DetectorServiceStub)
        self._encoder = runtime.peers.replicas("encoder", EncoderServiceStub)
        self.waiting: deque[Sighting] = deque()
        self._numbers: WeakKeyDictionary[Scene, int] = WeakKeyDictionary()
        self._key_seconds: list[float] = []
        self._interestingness: list[float] = []
        self._run_starts: list[float] = []
        self._run_microshots: list[int] = []
        self._unencoded: list[bytes] = []
        self._layers: dict[str, bytes] = {}
        self._spared_seconds = 0.0
        self.has_news = False

    @property
    def microshots(self) -> int:
        return len(self._key_seconds)

    def take_in(self, until_seconds: float) -> None:
        """Run the model on the next scene, and put those that lie in the stored footage on the timeline."""
        while self.waiting:
            sighting = self.waiting[0]
            if not self._can_spare(sighting):
                if self.has_news and not sighting.scene.detections:
                    return  # what has been seen may raise an alert, which must not wait for more frames
                self._detect(sighting.scene)
                if sighting.seconds >= until_seconds:
                    return
                self._add_run(sighting)
            self.waiting.popleft()

    def _can_spare(self, sighting: Sighting) -> bool:
        """A model that lags is shown fewer frames, but still one in every few seconds of change."""
        if not self._run_starts or len(self.waiting) < 2:
            return False
        if sighting.scene.detections or self.waiting[1].scene.detections:
            return False  # so that even the briefest visit leaves one frame
        unseen_seconds = self.waiting[1].seconds - sighting.seconds + self._spared_seconds
        if unseen_seconds > min(_UNSEEN_SHARE * (time.time() - sighting.seen_at), _MAX_UNSEEN_SECONDS):
            return False
        self._spared_seconds = unseen_seconds
        return True

    def _detect(self, scene: Scene) -> None:
        if not scene.detections:
            request = DetectRequest(key_frames=scene.key_frames, vocabulary=self._camera.vocabulary)
            with self._turns, rpc.allowing(_DETECT_SECONDS):
                scene.detections = self._detector.call(lambda stub: stub.Detect, request).detections
            scene.key_frames = b""

    def _add_run(self, sighting: Sighting) -> None:
        scene, starts = sighting.scene, self._run_starts
        if scene not in self._numbers:
            self._numbers[scene] = self.microshots
            self._key_seconds.append(sighting.seconds)
            self._interestingness.append(scene.interestingness)
            self._unencoded.append(scene.detections)
        starts.append(
            max(sighting.seconds - _SEEN_LATE_SECONDS, starts[-1] + _SHORTEST_RUN_SECONDS) if starts else 0
        )
        self._run_microshots.append(self._numbers[scene])
        self.has_news, self._spared_seconds = True, 0

    def reach(self, stored_seconds: float) -> float:
        """Return how much of the stored footage the timeline accounts for."""
        return min(stored_seconds, self.waiting[0].seconds) if self.waiting else stored_seconds

    def save(self, duration_seconds: float) -> RecordKeys:
        """Store the record of the footage so far."""
        bounds = [*self._run_starts, max(duration_seconds, self._run_starts[-1] + _SHORTEST_RUN_SECONDS)]
        timeline = Timeline(
            np.array(self._key_seconds, np.float32),
            np.array(self._interestingness, np.float32),
            np.array(bounds, np.float32),
            np.array(self._run_microshots, np.int32),
        ).to_bytes()
        request = EncodeRequest(timeline=timeline, detections=self._unencoded, earlier=self._layers)
        layers = self._encoder.call(lambda stub: stub.Encode, request).layers
        self._layers, self._unencoded = {name: layers[name] for name in PICTURE_LAYERS}, []
        keys, makers = RecordKeys(), [self._camera.model, "live", hashlib.sha256(timeline).hexdigest()[:12]]
        for name, layer in self._layers.items():
            own = [] if name == "microshots" else [self._camera.vocabulary]
            keys.layers[name] = blob_keys.record_layer(self._content_hash, name, *makers, *own)
            self._runtime.records.save(keys.layers[name], view_arrays(layer))
        return keys
