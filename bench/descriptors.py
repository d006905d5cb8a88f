"""What each hand-made descriptor costs, in milliseconds of one core for each microshot.

    OPENBLAS_NUM_THREADS=1 python -m bench.descriptors VIDEO...

Each video gives one microshot. The codebooks are random, which does not change the time.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable

import cv2
import numpy as np

from vidence.common.tracks.descriptors import DESCRIPTOR_WIDTHS
from vidence.common.tracks.records import MICROSHOT_SECONDS
from vidence.decoder.handmade.codebooks import roots, soft_histogram
from vidence.decoder.handmade.dense_sift import dense_sift
from vidence.decoder.handmade.describe import microshot_frames
from vidence.decoder.handmade.flow import flow_histogram
from vidence.decoder.handmade.trajectories import trajectories
from vidence.internal.v1.decoder_pb2 import Span


def main(paths: list[str]) -> None:
    cv2.setNumThreads(1)
    seconds, random = Counter(), np.random.default_rng(0)
    span = Span(start_seconds=0, end_seconds=MICROSHOT_SECONDS)

    def timed(name: str, work: Callable, *arguments: object):
        started = time.process_time()
        result = work(*arguments)
        seconds[name] += time.process_time() - started
        return result

    for path in paths:
        with open(path, "rb") as file:
            [frames] = timed("decoding", list, microshot_frames(file, [span], lambda: None))
        timed("flow", flow_histogram, frames)
        hog, mbh = timed("trajectories", trajectories, frames)
        found = {"sift": timed("sift", dense_sift, frames[len(frames) // 2]), "hog": hog, "mbh": mbh}
        for name, features in found.items():
            words = roots(random.random((DESCRIPTOR_WIDTHS[name], features.shape[1])))
            timed(name, soft_histogram, roots(features), words, len(words))
    for name, total in seconds.items():
        print(f"{name:14}{1000 * total / len(paths):6.1f}")


if __name__ == "__main__":
    main(sys.argv[1:])
