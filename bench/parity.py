"""Compares the ONNX graphs with transformers, on a data folder's frames and topics."""

import argparse
import sys
from pathlib import Path

import numpy as np

from bench import baseline
from bench.data import tasks_in, videos_in
from vidence.cli.output import print_table
from vidence.common.settings import load_settings
from vidence.detector.model import Model, built_folder
from vidence.detector.sessions import exact_weight_bits

_SAMPLES = 48
_FLOAT_MINIMUM = 0.9999
_QUANTISED_MEAN = 0.98


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with videos/ and tasks/")
    data, random, settings = parser.parse_args().data, np.random.default_rng(0), load_settings()
    pixels = np.stack(
        [next(baseline.frames(path)) for path in random.permutation(videos_in(data))[:_SAMPLES]]
    )
    topics = [topic.text for task in tasks_in(data) for topic in task.topics if topic.text]
    texts = random.permutation(topics)[:_SAMPLES].tolist()
    images_wanted = baseline.ImageTower().embed(pixels)
    texts_wanted = np.array(list(map(baseline.TextTower().embed, texts)))

    rows, passed = [("weights", "tower", "mean cosine", "lowest")], True
    for bits in (32, *range(exact_weight_bits(), 6, -1)):
        model = Model(built_folder(settings.model_cache, bits), threads=settings.workers)
        cosines = {
            "image": (model.embed_images(pixels) * images_wanted).sum(axis=1),
            "text": (np.array(list(map(model.embed_text, texts))) * texts_wanted).sum(axis=1),
        }
        for tower, values in cosines.items():
            rows.append((f"{bits}-bit", tower, f"{values.mean():.6f}", f"{values.min():.6f}"))
            passed &= values.min() >= _FLOAT_MINIMUM if bits == 32 else values.mean() >= _QUANTISED_MEAN
    print_table(rows)
    if not passed:
        sys.exit(f"Float32 must reach {_FLOAT_MINIMUM} everywhere, and int8 {_QUANTISED_MEAN} on average.")


if __name__ == "__main__":
    main()
