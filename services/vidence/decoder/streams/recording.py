"""One recording: its segments go to the blob store at once, and the gateway hears of them when it can."""

import math
import secrets
import threading
from dataclasses import dataclass

from vidence.common.errors import NotFound, VidenceError
from vidence.common.runtime.context import Runtime
from vidence.common.storage import blob_keys, segments
from vidence.common.storage.segments import Segment
from vidence.decoder.streams.live_index import LiveIndex, Scene, Sighting
from vidence.internal.v1.media_pb2 import Facts
from vidence.internal.v1.recording_pb2 import AppendRequest, Assignment, Footage
from vidence.internal.v1.recording_pb2_grpc import RecordingServiceStub

# With more scenes than this waiting for the model, the recording is left to be indexed from its file.
MAX_WAITING = 64
# While the scene stays the same, the record is stretched over the new footage this often.
_STRETCH_SECONDS = 60


@dataclass(frozen=True)
class Post:
    """What all recordings of a decoder share."""

    runtime: Runtime
    holder: str
    # Turns at the detector, of which there are so few that a query never waits behind many frames.
    turns: threading.Semaphore


class Recording:
    """One thread calls `see`, `store` and `end`, and another `report`."""

    def __init__(self, post: Post, camera: Assignment, header: bytes, carried: Scene | None) -> None:
        self._post, self._camera, self._header = post, camera, header
        self._gateway = post.runtime.peers.replicas("gateway", RecordingServiceStub)
        self._content_hash = secrets.token_hex(32)
        self._folder = segments.folder_of(self._content_hash)
        self._index = LiveIndex(post.runtime, camera, self._content_hash, post.turns)
        self._stored = Facts(), len(header)  # replaced whole, so that the other thread reads both of one time
        self._reported_bytes, self._indexed_seconds, self._started_at = 0, 0.0, 0.0
        self._is_repeat = carried is not None
        self._has_ended = self._is_deleted = self._is_behind = False
        if carried:
            self._index.waiting.append(Sighting(carried, 0))

    @property
    def should_end(self) -> bool:
        return self._is_behind or self._is_deleted

    @property
    def waiting_since(self) -> float:
        return min((it.seen_at for it in list(self._index.waiting)), default=math.inf)

    def see(self, scene: Scene, seconds: float) -> None:
        self._is_repeat = False
        self._is_behind |= len(self._index.waiting) >= MAX_WAITING
        if not self._is_behind:
            self._index.waiting.append(Sighting(scene, seconds))

    def store(self, footage: Footage) -> None:
        blobs, size_bytes = self._post.runtime.blobs, self._stored[1] + len(footage.data)
        if self._is_deleted or not (footage.data and footage.facts.duration_seconds):
            return
        if self._header:
            blobs.put(blob_keys.upload(self._folder), self._header)
            self._header = b""
        segment = Segment(round(1000 * footage.facts.duration_seconds), size_bytes, footage.has_change)
        blobs.put(segment.key(self._folder), footage.data)
        if footage.picture:
            blobs.put(segments.latest_picture(self._folder), footage.picture, durable=False)
        self._started_at, self._stored = footage.started_at, (footage.facts, size_bytes)

    def end(self) -> None:
        self._has_ended = True

    def report(self) -> bool:
        """Index what can be, tell the gateway, and say whether that was the last. It may be tried again."""
        while True:
            has_ended, (facts, size_bytes) = self._has_ended, self._stored
            if self._is_deleted or not facts.duration_seconds:
                if has_ended:
                    self._post.runtime.blobs.erase(self._folder)
                    self._post.runtime.blobs.erase(blob_keys.records_of(self._content_hash))
                return has_ended
            request = AppendRequest(facts=facts, size_bytes=size_bytes, is_last=has_ended)
            try:
                has_more = not self._is_behind and self._add_record(request)
            except (VidenceError, OSError):
                # The footage can be watched meanwhile, and is indexed from its file at worst.
                self._append(request)
                if has_ended:
                    return True
                raise
            self._append(request)
            if not (has_more or self._is_deleted):
                return has_ended

    def _add_record(self, request: AppendRequest) -> bool:
        """Say whether more of the stored footage waits for the model."""
        index, stored_seconds = self._index, request.facts.duration_seconds
        index.take_in(stored_seconds)
        seconds = index.reach(stored_seconds)
        is_stale = seconds - self._indexed_seconds > (0 if request.is_last else _STRETCH_SECONDS)
        if index.microshots and (index.has_news or is_stale):
            request.record.CopyFrom(index.save(seconds))
            request.facts.microshots, request.indexed_seconds = index.microshots, seconds
        request.is_last &= seconds == stored_seconds
        return seconds < stored_seconds

    def _append(self, request: AppendRequest) -> None:
        if not (request.is_last or request.record.layers or request.size_bytes > self._reported_bytes):
            return
        request.holder, request.content_hash = self._post.holder, self._content_hash
        request.camera_key, request.vocabulary = self._camera.camera_key, self._camera.vocabulary
        request.started_at, request.is_repeat = self._started_at, self._is_repeat
        request.is_known = self._reported_bytes > 0
        try:
            self._is_behind |= self._gateway.call(lambda stub: stub.Append, request).is_outdated
        except NotFound:
            self._is_deleted = True
        self._reported_bytes = request.size_bytes
        if request.record.layers:
            self._indexed_seconds, self._index.has_news = request.indexed_seconds, False
