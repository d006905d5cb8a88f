"""Holds the cameras that the gateway leases to this decoder, and tries out new ones."""

import threading
import uuid
from collections.abc import Iterable
from contextlib import closing, suppress

import grpc

from vidence.common.errors import InvalidInput, Unavailable, VidenceError
from vidence.common.runtime import rpc
from vidence.common.runtime.context import Runtime
from vidence.decoder.streams.process import CameraProcess
from vidence.decoder.streams.recorder import Recorder
from vidence.decoder.streams.recording import Post
from vidence.internal.v1 import recording_pb2 as messages
from vidence.internal.v1.recording_pb2_grpc import (
    RecordingServiceStub,
    StreamServiceServicer,
    add_StreamServiceServicer_to_server,
)

_RENEWAL_SECONDS = 2


class Streams(StreamServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._post = Post(runtime, uuid.uuid4().hex, threading.Semaphore(runtime.settings.workers))
        self._gateway = runtime.peers.replicas("gateway", RecordingServiceStub)
        self._recorders: dict[int, Recorder] = {}
        self._changing = threading.Lock()

    def Probe(self, request: messages.ProbeRequest, context: grpc.ServicerContext) -> messages.ProbeResponse:
        with closing(CameraProcess(request.stream)) as process:
            try:
                problem = process.receive().problem
            except EOFError:
                problem = "The camera's stream cannot be read."
        if problem:
            raise InvalidInput(problem)
        return messages.ProbeResponse()

    def renew(self) -> None:
        """While no gateway answers, recording goes on."""
        with self._changing, suppress(Unavailable):
            if self._post.runtime.stopping.is_set():
                return
            reports = {key: recorder.report() for key, recorder in self._recorders.items()}
            request = messages.LeaseRequest(holder=self._post.holder, reports=reports)
            wanted = {
                it.camera_key: it for it in self._gateway.call(lambda stub: stub.Lease, request).assignments
            }
            self._stop([key for key, it in self._recorders.items() if it.camera != wanted.get(key)])
            for key in wanted.keys() - self._recorders.keys():
                self._recorders[key] = Recorder(self._post, wanted[key])

    def leave(self) -> None:
        """End the recordings, and let another decoder take over at once."""
        with self._changing, suppress(VidenceError):
            self._stop(list(self._recorders))
            with rpc.allowing(_RENEWAL_SECONDS):
                request = messages.LeaseRequest(holder=self._post.holder, leaving=True)
                self._gateway.call(lambda stub: stub.Lease, request)

    def _stop(self, keys: Iterable[int]) -> None:
        threads = [threading.Thread(target=self._recorders.pop(key).stop, daemon=True) for key in keys]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def start_streams(runtime: Runtime, server: grpc.Server) -> None:
    streams = Streams(runtime)
    add_StreamServiceServicer_to_server(streams, server)
    if not runtime.embedded:
        runtime.on_stop.callback(streams.leave)
        runtime.repeat_every(
            "cameras", streams.renew, min(_RENEWAL_SECONDS, runtime.settings.lease_seconds / 4)
        )
