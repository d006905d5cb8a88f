"""Damages small videos at random. Run as a module, it tries as many as its argument says."""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.decoder import kinds
from tests.decoder.decoding import request_for
from vidence.common.errors import InvalidInput
from vidence.decoder.workers import Workers

_STALL_SECONDS = 20


def mutated(data, seed):
    choice, data = random.Random(seed), bytearray(data)
    for _ in range(choice.choice([1, 2, 8, 40])):
        # Headers are at the ends, and decide the most.
        at = int(choice.choice([choice.random(), choice.random() ** 6, 1 - choice.random() ** 6]) * len(data))
        size = choice.choice([1, 1, 4, 4, 200])
        data[at : at + size] = choice.choice(
            [choice.randbytes(size)] * 3 + [b"\xff" * size, bytes(size), b""]
        )
    return data[: choice.randrange(len(data) + 1)] if choice.random() < 0.1 else data


def outcomes(folder, count):
    """Raises if a worker crashes, hangs or meets an error that nobody foresaw."""
    for name, write in kinds.KINDS.items():
        write(folder / name)
    originals = [(folder / name).read_bytes() for name in kinds.KINDS]
    workers, seen, path = Workers(1, _STALL_SECONDS, background=False), Counter(), folder / "mutated"
    try:
        for seed in range(count):
            path.write_bytes(mutated(originals[seed % len(originals)], seed))
            try:
                *_, last = workers.decode(request_for(path))
                seen["warned" if last.decoded.facts.warning else "read"] += 1
            except InvalidInput as error:
                assert "no progress" not in str(error) and "Error(" not in str(error), (seed, error)
                seen["refused"] += 1
    finally:
        workers.close()
    return seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        print(dict(outcomes(Path(scratch), int(sys.argv[1]))), f"in {time.monotonic() - started:.0f} s")
