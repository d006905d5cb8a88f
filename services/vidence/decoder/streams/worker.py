"""A camera's own process, so that a stream that crashes or hangs FFmpeg stops nothing else."""

import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

import cv2

from vidence.common.errors import InvalidInput
from vidence.decoder.streams.capture import Capture, Orders
from vidence.decoder.streams.opening import REFUSED_PASSWORD, open_stream
from vidence.decoder.streams.scenes import Scenes
from vidence.internal.v1.recording_pb2 import Captured, Stream

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 8
# Many cameras lock an account after a few wrong passwords in quick succession.
_REFUSED_WAIT_SECONDS = 30


def serve(parent: Connection) -> None:
    def send(captured: Captured) -> None:
        parent.send_bytes(captured.SerializeToString())

    def give_up(problem: str) -> NoReturn:
        try:
            send(Captured(problem=problem))
        finally:
            os._exit(0)

    cv2.setNumThreads(1)
    orders, stream = Orders(), Stream.FromString(parent.recv_bytes())
    signal.signal(signal.SIGTERM, lambda *_: setattr(orders, "stop", True))
    signal.signal(signal.SIGUSR1, lambda *_: setattr(orders, "end_recording", True))
    scenes, wait_seconds = Scenes(stream.image_size), _FIRST_WAIT_SECONDS
    while not orders.stop:
        started = time.monotonic()
        try:
            with open_stream(stream, give_up) as container:
                if not stream.image_size:  # a probe
                    give_up("")
                Capture(container, scenes, send).run(orders)
        except InvalidInput as error:
            send(Captured(problem=str(error)))
            has_lasted = time.monotonic() - started > _LONGEST_WAIT_SECONDS
            wait_seconds = _FIRST_WAIT_SECONDS if has_lasted else min(2 * wait_seconds, _LONGEST_WAIT_SECONDS)
            until = time.monotonic() + (
                _REFUSED_WAIT_SECONDS if str(error) == REFUSED_PASSWORD else wait_seconds
            )
            while time.monotonic() < until and not orders.stop:
                time.sleep(0.1)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
