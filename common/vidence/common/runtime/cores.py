"""Spreads one query's array work over the cores. NumPy, FAISS and SimSIMD release the interpreter's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from vidence.common.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would mostly wait for the lock.
_THREADS = min(usable_cores(), 8)
# One pool for all queries bounds the memory of the work in hand. A long query takes turns with the others.
_pool = ThreadPoolExecutor(_THREADS, "core")
_QUEUED_PER_CALL = 4 * _THREADS


def map_on_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In order. The work must neither call this again nor wait for a service."""
    if len(items) == 1:
        return [work(items[0])]
    futures = []
    for item in items:
        futures.append(_pool.submit(work, item))
        if len(futures) >= _QUEUED_PER_CALL:
            futures[-_QUEUED_PER_CALL].result()
    return [future.result() for future in futures]
