"""Writes a checkpoint's layers into a graph by their names, with int8 products that need no calibration."""

from collections.abc import Mapping

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.detector.siglip.graph import Graph

# Seven bits are exact on every CPU, so one build serves them all.
_LARGEST_WEIGHT = 63


class NamedLayers:
    def __init__(self, graph: Graph, weights: Mapping[str, Array], prefix: str = "") -> None:
        self.graph, self._weights, self._prefix = graph, weights, prefix

    def __getitem__(self, name: str) -> Array:
        return self._weights[self._prefix + name]

    def at(self, name: str) -> "NamedLayers":
        return NamedLayers(self.graph, self._weights, f"{self._prefix}{name}.")

    def norm(self, name: str, x: str) -> str:
        return self.graph.op("LayerNormalization", x, self[f"{name}.weight"], self[f"{name}.bias"])

    def linear(self, name: str, x: str, *, by_token: bool = False) -> str:
        """`by_token` gives each token a range of its own, for inputs of which a few are far the largest."""
        op, weight = self.graph.op, self[f"{name}.weight"]
        bias = self._weights.get(f"{self._prefix}{name}.bias", np.zeros(len(weight), np.float32))
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        quantised = np.round(weight.T / steps).astype(np.int8), steps, np.zeros(len(steps), np.int8)
        if not by_token:
            return op("DynamicQuantizeMatMul", x, *quantised, bias)
        peaks = op("Max", op("ReduceMax", x, axes=[-1]), np.array(0.5))
        return op("Add", op("Mul", op("DynamicQuantizeMatMul", op("Div", x, peaks), *quantised), peaks), bias)

    def exact_linear(self, name: str, x: str) -> str:
        product = self.graph.op("MatMul", x, self[f"{name}.weight"].T)
        return self.graph.op("Add", product, self[f"{name}.bias"])

    def feed_forward(self, first: str, second: str, x: str) -> str:
        return self.linear(second, self.graph.op("FastGelu", self.linear(first, x)), by_token=True)

    def embedding(self, name: str, tokens: str) -> str:
        rows = self.graph.op("Gather", self[f"{name}.weight"].astype(np.float16), tokens)
        return self.graph.op("Cast", rows, to=1)
