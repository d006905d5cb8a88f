"""Linear layers, in float32 or in int8.

A transformer's activations have a few channels, and a few tokens, that are far larger than the rest,
and one int8 range for all of them wastes nearly every step. So each channel is centred and scaled
first, and the weights take up the difference: SmoothQuant (Xiao et al., 2023), with a shift. The
few channels that are far beyond even that stay in float32, as in LLM.int8() (Dettmers et al., 2022).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.detector.siglip.graph import Graph, Operand

# A hidden channel whose peak is this many times the median is an outlier.
_OUTLIER_RATIO = 6
_MAX_OUTLIERS = 32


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
    def balance(self, name: str, weight: Array) -> tuple[Array, Array]:
        """The shift and scale that a layer with this weight wants its inputs to have had."""

    def multiply(self, graph: Graph, name: str, x: str, layer: Affine) -> str: ...

    def multiply_hidden(self, graph: Graph, name: str, x: str, layer: Affine) -> str:
        """For the output of an activation, into which no balance can be folded."""


class Float32:
    def __init__(self) -> None:
        self.inputs: dict[str, str] = {}

    def balance(self, name: str, weight: Array) -> tuple[Array, Array]:
        channels = weight.shape[1]
        return np.zeros(channels, np.float32), np.ones(channels, np.float32)

    def multiply(self, graph: Graph, name: str, x: str, layer: Affine) -> str:
        self.inputs[name] = x
        return dense(graph, x, layer)

    multiply_hidden = multiply


def dense(graph: Graph, x: str, layer: Affine) -> str:
    return graph.op("Add", graph.op("MatMul", x, layer.weight.T), layer.bias)


class Int8:
    def __init__(self, channels: Mapping[str, Channels], weight_bits: int) -> None:
        self._channels = channels
        self._largest_weight = 2 ** (weight_bits - 1) - 1

    def balance(self, name: str, weight: Array) -> tuple[Array, Array]:
        seen = self._channels[name]
        return seen.mean, _smoothing(seen.peak_from_mean, weight)

    def multiply(self, graph: Graph, name: str, x: str, layer: Affine) -> str:
        return graph.op("DynamicQuantizeMatMul", x, *self._quantised(layer.weight), layer.bias)

    def multiply_hidden(self, graph: Graph, name: str, x: str, layer: Affine) -> str:
        """Each token gets a range of its own."""
        op, peak = graph.op, self._channels[name].peak
        outliers = np.argsort(-peak)[:_MAX_OUTLIERS]
        outliers = outliers[peak[outliers] > _OUTLIER_RATIO * np.median(peak)]
        # Only a little smoothing, because which hidden channels are active depends on the picture.
        scale, kept = _smoothing(peak, layer.weight) ** 0.25, ~np.isin(np.arange(len(peak)), outliers)
        usual = op("Mul", x, (kept / scale).astype(np.float32))
        peaks = op("Max", op("ReduceMax", usual, axes=[-1]), np.array(0.5))
        product = op(
            "DynamicQuantizeMatMul", op("Div", usual, peaks), *self._quantised(layer.weight * scale * kept)
        )
        rest: Operand = layer.bias
        if len(outliers):
            rest = dense(
                graph, op("Gather", x, outliers, axis=-1), Affine(layer.weight[:, outliers], layer.bias)
            )
        return op("Add", op("Mul", product, peaks), rest)

    def _quantised(self, weight: Array) -> list[Array]:
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / self._largest_weight
        return [np.round(weight.T / steps).astype(np.int8), steps, np.zeros(len(steps), np.int8)]


def _smoothing(peak: Array, weight: Array) -> Array:
    # A channel that calibration left silent must not be amplified without bound.
    peak = np.maximum(peak, np.median(peak) / 3)
    scale: Array = np.sqrt(peak / np.maximum(np.sqrt((weight**2).mean(axis=0)), 1e-6))
    return scale / float(np.median(scale))
