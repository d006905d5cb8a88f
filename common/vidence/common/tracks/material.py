"""How an extractor gets its material from the decoder, and keeps the detector busy with it."""

import contextvars
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from vidence.common.errors import Unavailable
from vidence.common.runtime.context import Runtime
from vidence.common.storage.arrays import Array
from vidence.internal.v1.bus_pb2 import Job
from vidence.internal.v1.decoder_pb2 import DecodeRequest, DecodeResponse, Material
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub

Item = TypeVar("Item")
Result = TypeVar("Result")


def decoded(
    runtime: Runtime, job: Job, material: Material, read: Callable[[Iterator[DecodeResponse]], Result]
) -> Result:
    """`read` gets the material as it is decoded, so hours of it take no more memory than minutes."""

    def watched(responses: Iterator[DecodeResponse]) -> Iterator[DecodeResponse]:
        for response in responses:
            if runtime.stopping.is_set():
                raise Unavailable("The encoder is stopping.")
            if warning := response.decoded.facts.warning:
                job.facts.warning = f"{job.facts.warning} {warning}".strip()
            yield response

    return runtime.peers.replicas("decoder", DecoderServiceStub).consume(
        lambda stub: stub.Decode,
        DecodeRequest(source=job.source, material=material),
        lambda responses: read(watched(responses)),
    )


def in_pieces(responses: Iterable[DecodeResponse], size: int) -> Iterator[Array]:
    """The sound in pieces of so many samples, and then the rest."""
    held = np.zeros(0, np.int16)
    for response in responses:
        held = np.concatenate([held, np.frombuffer(response.samples, np.int16)])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield held


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Unlike `Executor.map`, this takes no more items than it is working on."""
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, "extract") as pool:
        for item in items:
            running.append(pool.submit(contextvars.copy_context().run, work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (it.result() for it in running)
