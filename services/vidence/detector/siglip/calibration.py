"""Measures the range of each channel, which int8 needs to know."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.detector.sessions import open_session
from vidence.detector.siglip.linear import Channels
from vidence.detector.siglip.towers import IMAGE_SIZE

TEXTS = (
    "a dog",
    "fireworks",
    "a red car in the snow",
    "people walking on a beach at sunset",
    "a black screen with white words",
    "someone is slicing onions in a kitchen while a child watches",
    "a cartoon robot explains how an engine works",
    "two women sing on a stage and the crowd claps",
)


def images(count: int = 8) -> Iterator[Array]:
    """(224, 224, 3) uint8 pictures of overlapping ellipses at all scales.

    Such "dead leaves" share the statistics of photographs, which is all that the ranges depend on.
    """
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:IMAGE_SIZE, :IMAGE_SIZE]
    for _ in range(count):
        image = np.zeros((IMAGE_SIZE, IMAGE_SIZE, 3))
        for radius in 3 / np.sort(random.uniform(0.0003, 1, random.integers(20, 400))) ** 0.7:
            row, column = random.uniform(0, IMAGE_SIZE, 2)
            inside = ((rows - row) * random.uniform(0.4, 2)) ** 2 + (columns - column) ** 2 < radius**2
            image[inside] = random.uniform(0, 255) + random.normal(0, 35, 3)
        yield np.clip(image + random.normal(0, 2, image.shape), 0, 255).astype(np.uint8)


def measure_channels(graph_path: Path, feeds: Iterable[Mapping[str, Array]]) -> dict[str, Channels]:
    """Run a graph whose outputs are the (1, tokens, channels) inputs of its linear layers."""
    session = open_session(graph_path, threads=0)
    summaries = [
        [(x[0].mean(axis=0), x[0].min(axis=0), x[0].max(axis=0)) for x in session.run(None, feed)]
        for feed in feeds
    ]
    channels = {}
    for output, samples in zip(session.get_outputs(), zip(*summaries, strict=True), strict=True):
        means, lows, highs = np.stack(samples, axis=1)
        mean = means.mean(axis=0)
        peak, peak_from_mean = np.maximum(highs, -lows), np.maximum(highs - mean, mean - lows)
        channels[output.name] = Channels(mean, peak.mean(axis=0), peak_from_mean.mean(axis=0))
    return channels
