"""The `vidence` command with image inference replaced by a sleep.

It shows how far the queues scale with more workers than the machine has cores. Nothing else uses it.
"""

import time

import numpy as np

from vidence.cli.entry import main
from vidence.common.storage.arrays import Array
from vidence.detector.model import Model

SECONDS_PER_FRAME = 1.0


def _sleep(self: Model, pixels: Array) -> Array:
    time.sleep(SECONDS_PER_FRAME * len(pixels))
    return np.full((len(pixels), 768), 768**-0.5, np.float32)


if __name__ == "__main__":
    Model.embed_images = _sleep
    Model.session = lambda self, tower: None
    main()
