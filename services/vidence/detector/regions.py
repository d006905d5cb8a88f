"""Embeds the 21 regions of a frame in one pass of the model: Can (2015), section 3.2.

The default model ends by pooling its patches with attention. Masking that attention pools one region.
"""

import itertools
from pathlib import Path

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.storage.atomic import atomic_file

_PATCHES_A_SIDE = 14


def log_shares() -> Array:
    """(21, 1, patches) the log of how much of each patch lies in each region: whole, 2×2, then 4×4."""
    edges, shares = np.arange(_PATCHES_A_SIDE + 1), []
    for cells in (1, 2, 4):
        bounds = np.linspace(0, _PATCHES_A_SIDE, cells + 1)
        bands = [np.diff(np.clip(edges, start, end)) for start, end in itertools.pairwise(bounds)]
        shares += [np.outer(row, column).ravel() for row in bands for column in bands]
    return np.log(np.maximum(shares, 1e-30), dtype=np.float32)[:, None]


def write_graph(folder: Path) -> None:
    """Make regions.onnx, which gives (21, D) for one frame. It shares the weights of image.onnx."""
    import onnx  # slow to import, and needed only once

    model = onnx.load(folder / "image.onnx", load_external_data=False)
    nodes = model.graph.node
    pooling = max(number for number, node in enumerate(nodes) if node.op_type == "Softmax")
    mask = onnx.helper.make_node("Add", [nodes[pooling].input[0], "log_shares"], ["masked"])
    nodes[pooling].input[0] = "masked"
    nodes.insert(pooling, mask)
    model.graph.initializer.append(onnx.numpy_helper.from_array(log_shares(), "log_shares"))
    with atomic_file(folder / "regions.onnx") as file:
        file.write(model.SerializeToString())
