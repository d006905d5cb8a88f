"""Linear layers, in float32 or in int8.

A transformer's activations have a few channels, and a few tokens, that are far larger than the rest,
and one int8 range for all of them wastes nearly every step. So each channel is centred and scaled
first, and the weights take up the difference: SmoothQuant (Xiao et al., 2023), with a shift.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.detector.siglip.graph import Graph


@dataclass(frozen=True)
class Affine:
    """y = x @ weight.T + bias"""

    weight: Array  # (outputs, inputs), or (outputs,) for a layer norm
    bias: Array  # (outputs,)

    def then(self, shift: Array, scale: Array) -> "Affine":
        """The layer that gives (y − shift) / scale."""
        return Affine((self.weight.T / scale).T, (self.bias - shift) / scale)

    def after(self, shift: Array, scale: Array) -> "Affine":
        """The layer that gives the same y from (x − shift) / scale."""
        return Affine(self.weight * scale, self.bias + self.weight @ shift)


@dataclass(frozen=True)
class Channels:
    """What one layer's inputs were like on the calibration data."""

    mean: Array
    peak: Array  # the usual largest size
    peak_from_mean: Array


class Arithmetic(Protocol):
    def balance(self, name: str, weight: Array, *, may_shift: bool) -> tuple[Array, Array]:
        """The shift and scale that a layer with this weight wants its inputs to have had."""

    def multiply(self, graph: Graph, name: str, x: str, layer: Affine, *, by_token: bool = False) -> str: ...


class Float32:
    def __init__(self) -> None:
        self.inputs: dict[str, str] = {}

    def balance(self, name: str, weight: Array, *, may_shift: bool) -> tuple[Array, Array]:
        channels = weight.shape[1]
        return np.zeros(channels, np.float32), np.ones(channels, np.float32)

    def multiply(self, graph: Graph, name: str, x: str, layer: Affine, *, by_token: bool = False) -> str:
        self.inputs[name] = x
        return dense(graph, x, layer)


def dense(graph: Graph, x: str, layer: Affine) -> str:
    return graph.op("Add", graph.op("MatMul", x, layer.weight.T), layer.bias)


class Int8:
    def __init__(self, channels: Mapping[str, Channels], weight_bits: int) -> None:
        self._channels = channels
        self._largest_weight = 2 ** (weight_bits - 1) - 1

    def balance(self, name: str, weight: Array, *, may_shift: bool) -> tuple[Array, Array]:
        seen = self._channels[name]
        peak = seen.peak_from_mean if may_shift else seen.peak
        # A channel that calibration left silent must not be amplified without bound.
        peak = np.maximum(peak, np.median(peak) / 3)
        scale = np.sqrt(peak / np.maximum(np.sqrt((weight**2).mean(axis=0)), 1e-6))
        return seen.mean * may_shift, scale / np.median(scale)

    def multiply(self, graph: Graph, name: str, x: str, layer: Affine, *, by_token: bool = False) -> str:
        steps = np.maximum(np.abs(layer.weight).max(axis=1), 1e-12) / self._largest_weight
        weights = [np.round(layer.weight.T / steps).astype(np.int8), steps, np.zeros(len(steps), np.int8)]
        if not by_token:
            return graph.op("DynamicQuantizeMatMul", x, *weights, layer.bias)
        peaks = graph.op("Max", graph.op("ReduceMax", x, axes=[-1]), np.array(0.5))
        product = graph.op("DynamicQuantizeMatMul", graph.op("Div", x, peaks), *weights)
        return graph.op("Add", graph.op("Mul", product, peaks), layer.bias)
