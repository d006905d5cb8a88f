"""Runs decoding in worker processes, so that a crash or a hang on one file stops nothing else."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from vidence.common.errors import InvalidInput, NotReady, Unavailable, VidenceError
from vidence.common.runtime.stage import yield_to_queries
from vidence.internal.v1.decoder_pb2 import DecodeRequest, DecodeResponse

_START_SECONDS = 120


def start_process(module: str) -> tuple[subprocess.Popen[bytes], Connection]:
    """Run a module, which gets the other end of the connection as its argument."""
    ours, theirs = Pipe()
    with theirs:
        # Not multiprocessing, which would run the main script of a program that embeds Vidence again.
        # A process group of its own keeps Ctrl-C for the parent.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None if os.environ.get("VIDENCE_DEBUG") else subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,
        )
    return process, ours


class _Worker:
    def __init__(self, *, background: bool) -> None:
        self.process, self._connection = start_process("vidence.decoder.worker")
        if background:
            yield_to_queries(self.process.pid)
        self._ready = False

    def decode(self, request: DecodeRequest, stall_seconds: float) -> Iterator[DecodeResponse]:
        try:
            if not self._ready:
                if not self._connection.poll(_START_SECONDS):
                    raise Unavailable(f"The decoder did not start within {_START_SECONDS} seconds.")
                self._connection.recv_bytes()
                self._ready = True
            self._connection.send_bytes(request.SerializeToString())
            while True:
                response = self._receive(stall_seconds)
                yield response
                if response.WhichOneof("event") in {"decoded", "error"}:
                    return
        except (EOFError, ConnectionError):
            if not self._ready and self.process.wait() > 0:
                raise NotReady("The decoder cannot start: set VIDENCE_DEBUG=1 to see why.") from None
            raise VidenceError(f"The decoder crashed on this file (status {self.process.wait()}).") from None

    def _receive(self, timeout_seconds: float) -> DecodeResponse:
        if not self._connection.poll(timeout_seconds):
            raise InvalidInput(f"Decoding made no progress for {timeout_seconds:g} seconds, and was stopped.")
        return DecodeResponse.FromString(self._connection.recv_bytes())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._connection.close()


class Workers:
    """Starts processes as they are needed, and keeps them for the next file."""

    def __init__(self, size: int, stall_seconds: float, *, background: bool) -> None:
        self._stall_seconds = stall_seconds
        self._background = background
        self._slots = threading.Semaphore(size)
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def decode(self, request: DecodeRequest) -> Iterator[DecodeResponse]:
        """Raises InvalidInput for a file that is at fault, and VidenceError for a crash, which may not be."""
        with self._slots:
            worker, reusable = self._take(), False
            try:
                for response in worker.decode(request, self._stall_seconds):
                    reusable = response.WhichOneof("event") in {"decoded", "error"}
                    if response.error:
                        raise InvalidInput(response.error)
                    yield response
            finally:
                self._busy.remove(worker)
                if reusable and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()

    def _take(self) -> _Worker:
        if self._closed:
            raise Unavailable("The decoder is stopping.")
        try:
            # One that was killed while idle must not be taken for a crash on the next file.
            while (worker := self._idle.pop()).process.poll() is not None:
                worker.close()
        except IndexError:
            worker = _Worker(background=self._background)
        self._busy.add(worker)
        return worker

    def close(self) -> None:
        self._closed = True
        for worker in list(self._busy):
            worker.process.kill()  # the thread that reads from it closes it
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
