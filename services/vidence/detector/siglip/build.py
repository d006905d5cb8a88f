"""Downloads the weights, and writes a folder that the detector can run."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from vidence.common.storage.arrays import map_arrays
from vidence.detector.download import download
from vidence.detector.manifest import Manifest
from vidence.detector.siglip import Checkpoint, calibration
from vidence.detector.siglip.graph import Graph
from vidence.detector.siglip.linear import Arithmetic, Float32, Int8
from vidence.detector.siglip.towers import IMAGE_SIZE, TEXT_TOKENS, image_tower, text_tower
from vidence.detector.tokens import Tokens


def build(checkpoint: Checkpoint, folder: Path, weight_bits: int) -> None:
    """`weight_bits` is 32 for float32, or at most 8 for int8."""
    weights = map_arrays(download(checkpoint.repository, checkpoint.revision, "model.safetensors"))
    manifest = Manifest(
        model=checkpoint.name,
        image_size=IMAGE_SIZE,
        text_tokens=TEXT_TOKENS,
        padding_token=checkpoint.padding_token,
        logit_scale=float(np.exp(weights["logit_scale"][0])),
    )
    manifest.save(folder)
    shutil.copyfile(
        download(checkpoint.repository, checkpoint.revision, checkpoint.tokenizer),
        folder / checkpoint.tokenizer,
    )
    tokens = Tokens(folder, manifest)
    towers = [
        ("image.onnx", image_tower, ({"pixels": image[None]} for image in calibration.images())),
        ("text.onnx", text_tower, ({"tokens": tokens.of(text)[None]} for text in calibration.TEXTS)),
    ]
    for name, tower, feeds in towers:
        arithmetic: Arithmetic = Float32()
        if weight_bits <= 8:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                graph, recorder = Graph(Path(scratch, name)), Float32()
                tower(graph, weights, recorder)
                graph.save(recorder.inputs)
                channels = calibration.measure_channels(Path(scratch, name), feeds)
            arithmetic = Int8(channels, weight_bits)
        graph = Graph(folder / name)
        graph.save({"embeddings": tower(graph, weights, arithmetic)})
