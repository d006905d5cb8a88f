"""Tells a worker's parent that a long job has not hung."""

import time
from collections.abc import Callable

from vidence.internal.v1.decoder_pb2 import DecodeResponse

_EVERY_SECONDS = 0.5


def heartbeat(
    send: Callable[[DecodeResponse], None], progress: Callable[[], float] = lambda: 0
) -> Callable[[], None]:
    """What to call for every packet. It sends the progress only now and then."""
    due = time.monotonic() + _EVERY_SECONDS

    def beat() -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _EVERY_SECONDS
            send(DecodeResponse(progress=progress()))

    return beat
