"""Keeps one camera recorded. One thread stores what it sends, and another indexes, which may lag."""

import logging
import shutil
import threading
import time
from collections import deque
from contextlib import closing

from vidence.common.errors import InvalidInput, Unavailable, VidenceError
from vidence.common.runtime import rpc
from vidence.decoder.streams.live_index import Scene
from vidence.decoder.streams.process import CameraProcess
from vidence.decoder.streams.recording import Post, Recording
from vidence.internal.v1.recording_pb2 import Assignment
from vidence.v1 import cameras_pb2 as api

_RESTART_SECONDS, _LONGEST_RESTART_SECONDS = 0.5, 30
_LEAVING_SECONDS = 4

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, post: Post, camera: Assignment) -> None:
        self._post, self.camera = post, camera
        self._state, self._problem = api.CAMERA_STATE_CONNECTING, ""
        self._process: CameraProcess | None = None
        self._unreported: deque[Recording] = deque()
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._storing = threading.Thread(target=self._keep_recording, name="camera", daemon=True)
        self._indexing = threading.Thread(target=self._keep_reporting, name="camera index", daemon=True)
        self._storing.start()
        self._indexing.start()

    def report(self) -> api.Camera:
        now = time.time()
        oldest = min((it.waiting_since for it in list(self._unreported)), default=now)
        return api.Camera(state=self._state, problem=self._problem, lag_seconds=max(0, now - oldest))

    def stop(self) -> None:
        """End the recording with what has arrived. What the gateway is not told now, it finds out later."""
        self._stopping.set()
        if process := self._process:
            process.stop()
        self._storing.join(_LEAVING_SECONDS)
        self._woken.set()
        self._indexing.join(_LEAVING_SECONDS)

    def _keep_recording(self) -> None:
        wait_seconds = _RESTART_SECONDS
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                self._check_room()
                with closing(CameraProcess(self.camera.stream)) as self._process:
                    self._record(self._process)
            except EOFError:
                if self._state != api.CAMERA_STATE_OFFLINE:
                    self._set_state(api.CAMERA_STATE_OFFLINE, "The process that reads the camera has ended.")
            except InvalidInput as error:
                self._set_state(api.CAMERA_STATE_OFFLINE, str(error))
            except Exception as error:
                self._set_state(api.CAMERA_STATE_PAUSED, str(rpc.explain(error)))
            has_lasted = time.monotonic() - started > _LONGEST_RESTART_SECONDS
            wait_seconds = _RESTART_SECONDS if has_lasted else min(2 * wait_seconds, _LONGEST_RESTART_SECONDS)
            self._stopping.wait(wait_seconds)

    def _record(self, process: CameraProcess) -> None:
        scenes: dict[int, Scene] = {}
        scene, recording = None, None
        try:
            while not self._stopping.is_set() or recording:
                captured = process.receive()
                if captured.HasField("header"):
                    recording = Recording(self._post, self.camera, captured.header, scene)
                    self._unreported.append(recording)
                elif captured.HasField("problem"):
                    self._set_state(api.CAMERA_STATE_OFFLINE, captured.problem)
                elif recording and captured.HasField("look"):
                    look = captured.look
                    if look.key_frames:
                        scenes[look.slot] = Scene(look.key_frames, look.interestingness)
                    recording.see(scene := scenes[look.slot], look.seconds)
                elif recording:
                    self._check_room()
                    recording.store(captured.footage)
                    self._set_state(api.CAMERA_STATE_RECORDING, "")
                    if captured.footage.is_last:
                        recording.end()
                        recording = None
                    elif recording.should_end:
                        process.end_recording()
                self._woken.set()
        finally:
            if recording:
                recording.end()
            self._woken.set()

    def _check_room(self) -> None:
        settings = self._post.runtime.settings
        if folder := settings.blobs_folder:
            free = shutil.disk_usage(next(it for it in (folder, *folder.parents) if it.exists())).free
            if free < settings.min_free_bytes:
                raise Unavailable(
                    "The disk has less room than VIDENCE_MIN_FREE_BYTES: free some, or keep less footage."
                )

    def _set_state(self, state: api.CameraState.ValueType, problem: str) -> None:
        if problem and problem != self._problem and not self._stopping.is_set():
            log.warning("The camera '%s' is not being recorded. %s", self.camera.name, problem)
        self._state, self._problem = state, problem

    def _keep_reporting(self) -> None:
        failure = ""
        while self._storing.is_alive() or self._unreported:
            self._woken.wait(1)
            self._woken.clear()
            try:
                while self._unreported and self._unreported[0].report():
                    self._unreported.popleft()
                failure = ""
            except Exception as error:
                if self._post.runtime.stopping.is_set():
                    return
                if str(error) != failure:
                    is_expected = isinstance(error, VidenceError | OSError)
                    message = "The camera '%s' is recorded, but its indexing waits: %s"
                    log.warning(message, self.camera.name, error, exc_info=not is_expected)
                failure = str(error)
                time.sleep(1)
