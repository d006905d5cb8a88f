"""SigLIP's image and text towers as ONNX graphs. Both give embeddings of unit length."""

from collections.abc import Mapping

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.detector.siglip.graph import Graph
from vidence.detector.siglip.linear import Affine, Arithmetic, dense

IMAGE_SIZE = 224
TEXT_TOKENS = 64
_PATCH = 16
_LAYERS = 12
_HEADS = 12
_WIDTH = 768
_HEAD_WIDTH = _WIDTH // _HEADS


def image_tower(graph: Graph, weights: Mapping[str, Array], arithmetic: Arithmetic) -> str:
    """From "pixels", (batch, 224, 224, 3) uint8 RGB, to (batch, 768)."""
    tower = _Tower(graph, weights, "vision_model", arithmetic)
    pixels = graph.op("Cast", graph.input("pixels", np.uint8, ["batch", IMAGE_SIZE, IMAGE_SIZE, 3]), to=1)
    side = IMAGE_SIZE // _PATCH
    grid = graph.op("Reshape", pixels, np.array([0, side, _PATCH, side, _PATCH * 3]))
    patches = graph.op(
        "Reshape", graph.op("Transpose", grid, perm=[0, 1, 3, 2, 4]), np.array([0, side**2, -1])
    )
    kernel = tower.affine("embeddings.patch_embedding")
    # The model takes pixels from −1 to 1.
    per_level = kernel.weight.transpose(0, 2, 3, 1).reshape(_WIDTH, -1) / 127.5
    tokens = dense(graph, patches, Affine(per_level, kernel.bias - 127.5 * per_level.sum(axis=1)))
    return tower.unit(tower.attention_pool(tower.norm(tower.encode(tokens), tower.affine("post_layernorm"))))


def text_tower(graph: Graph, weights: Mapping[str, Array], arithmetic: Arithmetic) -> str:
    """From "tokens", (batch, 64) int64, to (batch, 768). With no mask, pooled at the last token."""
    tower = _Tower(graph, weights, "text_model", arithmetic)
    ids = graph.input("tokens", np.int64, ["batch", TEXT_TOKENS])
    # The table is most of the tower. It stays on disk, and only a text's own rows are read.
    table = tower.weight("embeddings.token_embedding.weight").astype(np.float16)
    tokens = graph.op("Cast", graph.op("Gather", table, ids), to=1)
    last = graph.op("Squeeze", tower.encode(tokens, only_last=True), np.array([1]))
    return tower.unit(dense(graph, tower.norm(last, tower.affine("final_layer_norm")), tower.affine("head")))


class _Tower:
    def __init__(
        self, graph: Graph, weights: Mapping[str, Array], prefix: str, arithmetic: Arithmetic
    ) -> None:
        self._graph = graph
        self._weights = weights
        self._prefix = prefix
        self._arithmetic = arithmetic

    def weight(self, name: str) -> Array:
        return self._weights[f"{self._prefix}.{name}"]

    def affine(self, name: str) -> Affine:
        return Affine(self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def norm(self, x: str, layer: Affine) -> str:
        return self._graph.op("LayerNormalization", x, layer.weight, layer.bias, epsilon=1e-6)

    def unit(self, x: str) -> str:
        return self._graph.op("Div", x, self._graph.op("ReduceL2", x, axes=[-1]))

    def encode(self, tokens: str, *, only_last: bool = False) -> str:
        """With `only_last`, the final layer works out just the last token."""
        x = self._graph.op("Add", tokens, self.weight("embeddings.position_embedding.weight"))
        for layer in range(_LAYERS):
            block = f"encoder.layers.{layer}"
            x = self._attention(x, block, only_last=only_last and layer == _LAYERS - 1)
            x = self._graph.op("Add", x, self._feed_forward(x, block))
        return x

    def _balanced_norm(self, x: str, norm: str, name: str, weight: Array) -> tuple[str, tuple[Array, Array]]:
        """The balance folds into the layer norm, and so costs nothing."""
        balance = self._arithmetic.balance(name, weight)
        return self.norm(x, self.affine(norm).then(*balance)), balance

    def _attention(self, x: str, block: str, *, only_last: bool) -> str:
        """`x` plus what it attends to."""
        graph, multiply = self._graph, self._arithmetic.multiply
        query, key, value, out = (
            self.affine(f"{block}.self_attn.{part}_proj") for part in ("q", "k", "v", "out")
        )
        # Attention averages the values, so the balance of its output folds into them.
        out_balance = self._arithmetic.balance(f"{block}.out", out.weight)
        layers = [query.then(np.array(0), np.array(_HEAD_WIDTH**0.5)), key, value.then(*out_balance)]
        joined = np.concatenate([layer.weight for layer in layers])
        normed, balance = self._balanced_norm(x, f"{block}.layer_norm1", f"{block}.qkv", joined)
        x, asking = (
            graph.op("Gather", it, np.array([-1]), axis=1) if only_last else it for it in (x, normed)
        )
        projected = [
            multiply(graph, f"{block}.qkv", source, layer.after(*balance))
            for source, layer in zip((asking, normed, normed), layers, strict=True)
        ]
        mixed = graph.op("MultiHeadAttention", *projected, num_heads=_HEADS, scale=1.0)
        return graph.op("Add", x, multiply(graph, f"{block}.out", mixed, out.after(*out_balance)))

    def _feed_forward(self, x: str, block: str) -> str:
        up, down = self.affine(f"{block}.mlp.fc1"), self.affine(f"{block}.mlp.fc2")
        normed, balance = self._balanced_norm(x, f"{block}.layer_norm2", f"{block}.fc1", up.weight)
        hidden = self._graph.op(
            "FastGelu", self._arithmetic.multiply(self._graph, f"{block}.fc1", normed, up.after(*balance))
        )
        return self._arithmetic.multiply_hidden(self._graph, f"{block}.fc2", hidden, down)

    def attention_pool(self, tokens: str) -> str:
        """Pool (batch, tokens, 768) with one learned probe.

        The probe is constant, so it folds into the keys, and the values are projected after pooling.
        That leaves two small products in place of two as large as a layer's.
        """
        op = self._graph.op
        query, key, value = self.weight("head.attention.in_proj_weight").reshape(
            3, _HEADS, _HEAD_WIDTH, _WIDTH
        )
        query_bias, _, value_bias = self.weight("head.attention.in_proj_bias").reshape(3, _HEADS, _HEAD_WIDTH)
        probe = (query @ self.weight("head.probe").ravel() + query_bias) / _HEAD_WIDTH**0.5
        logits = op("MatMul", tokens, np.einsum("hd,hdw->wh", probe, key))
        pooled = op("MatMul", op("Softmax", op("Transpose", logits, perm=[0, 2, 1])), tokens)
        by_head = op("MatMul", op("Unsqueeze", pooled, np.array([2])), value.transpose(0, 2, 1))
        merged = op("Add", op("Reshape", by_head, np.array([0, _WIDTH])), value_bias.ravel())
        x = dense(self._graph, merged, self.affine("head.attention.out_proj"))
        hidden = dense(self._graph, self.norm(x, self.affine("head.layernorm")), self.affine("head.mlp.fc1"))
        return op("Add", x, dense(self._graph, op("FastGelu", hidden), self.affine("head.mlp.fc2")))
