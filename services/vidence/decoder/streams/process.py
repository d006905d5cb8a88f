"""Starts a camera's process, and hears from it."""

import signal
import subprocess
from contextlib import suppress

from vidence.common.errors import InvalidInput
from vidence.decoder.workers import start_process
from vidence.internal.v1.recording_pb2 import Captured, Stream

_SILENT_SECONDS = 120
_LEAVING_SECONDS = 3


class CameraProcess:
    def __init__(self, stream: Stream) -> None:
        self._process, self._connection = start_process("vidence.decoder.streams.worker")
        # Not on the command line, where every user of the machine could read the password.
        self._connection.send_bytes(stream.SerializeToString())

    def receive(self) -> Captured:
        """Raises EOFError once the process has ended."""
        try:
            if not self._connection.poll(_SILENT_SECONDS):
                raise InvalidInput(f"Reading the camera made no progress for {_SILENT_SECONDS} seconds.")
            return Captured.FromString(self._connection.recv_bytes())
        except OSError:
            raise EOFError from None

    def end_recording(self) -> None:
        """Have it start another at the next I-frame."""
        self._process.send_signal(signal.SIGUSR1)

    def stop(self) -> None:
        """Give it a moment to send its open segment. Another thread must be receiving."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_LEAVING_SECONDS)
        self._process.kill()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()
