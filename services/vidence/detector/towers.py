"""Feeds an ONNX graph in whichever of the usual forms it takes, and picks its answer."""

from typing import Any

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.storage.arrays import Array
from vidence.detector.manifest import Manifest

_TYPES = {
    "tensor(uint8)": np.uint8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(float16)": np.float16,
    "tensor(float)": np.float32,
}


def run_image(session: Any, manifest: Manifest, pixels: Array) -> Array:
    """(frames, size, size, 3) uint8 to (frames, D)."""
    wanted = session.get_inputs()[0]
    if wanted.type != "tensor(uint8)":
        if manifest.image_mean is None or manifest.image_std is None:
            raise InvalidInput("The model takes floats, so its manifest needs image_mean and image_std.")
        pixels = (pixels / np.float32(255) - manifest.image_mean) / manifest.image_std
    if wanted.shape[-1:] != [3]:
        pixels = pixels.transpose(0, 3, 1, 2)
    return _run(session, manifest.image_output, {wanted.name: pixels})


def run_text(session: Any, manifest: Manifest, tokens: Array, length: int) -> Array:
    """(text_tokens,), of which the first `length` are not padding, to (D,)."""
    mask = np.arange(len(tokens)) < length
    feed = {wanted.name: (mask if "mask" in wanted.name else tokens)[None] for wanted in session.get_inputs()}
    vector: Array = _run(session, manifest.text_output, feed)[0]
    return vector


def _run(session: Any, output: str | None, feed: dict[str, Array]) -> Array:
    outputs = session.get_outputs()
    name = output or next((it for it in outputs if len(it.shape) == 2), outputs[0]).name
    types = {wanted.name: _TYPES.get(wanted.type) for wanted in session.get_inputs()}
    [vectors] = session.run([name], {key: np.ascontiguousarray(it, types[key]) for key, it in feed.items()})
    return np.asarray(vectors, np.float32).reshape(len(vectors), -1)
