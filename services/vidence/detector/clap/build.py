"""Writes CLAP's two towers as ONNX graphs from the published weights, and embeds the reference sounds."""

import shutil
from pathlib import Path

import numpy as np

from vidence.common.storage.arrays import Array, dump_arrays, map_arrays
from vidence.detector.clap import REPOSITORY, REVISION
from vidence.detector.clap.model import Clap
from vidence.detector.download import download
from vidence.detector.named_layers import NamedLayers
from vidence.detector.siglip.graph import Graph

_SWIN_DEPTHS, _SWIN_HEADS, _WINDOW_SIDE = (2, 2, 6, 2), (4, 8, 16, 32), 8
_TEXT_LAYERS, _TEXT_HEADS = 12, 12


def build(folder: Path) -> None:
    shutil.copyfile(download(REPOSITORY, REVISION, "tokenizer.json"), folder / "tokenizer.json")
    weights = map_arrays(download(REPOSITORY, REVISION, "model.safetensors"))
    for name, tower in (("audio", _audio_tower), ("text", _text_tower)):
        model = NamedLayers(Graph(folder / f"{name}.onnx"), weights)
        hidden = model.graph.op("Relu", model.exact_linear(f"{name}_projection.linear1", tower(model)))
        model.graph.save({"embeddings": model.exact_linear(f"{name}_projection.linear2", hidden)})
    clap, lines = Clap(folder), Path(__file__).with_name("sounds.txt").read_text().splitlines()
    reference = np.stack([clap.embed_text(it) for it in lines if not it.startswith("#")])
    (folder / "reference.safetensors").write_bytes(dump_arrays({"embeddings": reference}))


def _audio_tower(model: NamedLayers) -> str:
    """HTS-AT (Chen et al., 2022), a Swin transformer. The fusion of longer clips is not needed."""
    graph, op, swin = model.graph, model.graph.op, model.at("audio_model.audio_encoder")
    norm = swin.at("batch_norm")
    gain = norm["weight"] / np.sqrt(norm["running_var"] + 1e-5)
    x = op("Mul", graph.input("spectrogram", np.float32, [1001, 64]), gain)
    x = op("Add", x, norm["bias"] - gain * norm["running_mean"])
    stretch = {"mode": "cubic", "coordinate_transformation_mode": "align_corners"}
    x = op("Resize", x, "", "", np.array([1024, 64]), **stretch)
    # The four quarters of the time lie above each other, in one square picture.
    x = op("Transpose", op("Reshape", x, np.array([4, 256, 64])), perm=[0, 2, 1])
    patches = swin["patch_embed.proj.weight"], swin["patch_embed.proj.bias"]
    x = op("Conv", op("Reshape", x, np.array([1, 1, 256, 256])), *patches, strides=[4, 4])
    x = swin.norm("patch_embed.norm", op("Transpose", op("Reshape", x, np.array([-1, 64 * 64]))))
    for stage, (depth, heads) in enumerate(zip(_SWIN_DEPTHS, _SWIN_HEADS, strict=True)):
        layer, side = swin.at(f"layers.{stage}"), 64 >> stage
        for number in range(depth):
            shift = _WINDOW_SIDE // 2 if number % 2 and side > _WINDOW_SIDE else 0
            x = _swin_block(layer.at(f"blocks.{number}"), x, side, shift, heads)
        if side > _WINDOW_SIDE:
            fours = np.arange(side**2).reshape(side // 2, 2, side // 2, 2).transpose(0, 2, 3, 1)
            x = op("Flatten", op("Gather", x, fours.reshape(-1, 4)))
            x = layer.linear("downsample.reduction", layer.norm("downsample.norm", x))
    return op("ReduceMean", swin.norm("norm", x), axes=[0])


def _swin_block(block: NamedLayers, x: str, side: int, shift: int, heads: int) -> str:
    op, attention = block.graph.op, block.at("attention.self")

    def in_windows(grid: Array) -> Array:
        tiles = grid.reshape(side // _WINDOW_SIDE, _WINDOW_SIDE, -1, _WINDOW_SIDE)
        return tiles.transpose(0, 2, 1, 3).reshape(-1, _WINDOW_SIDE**2)

    order = in_windows(np.roll(np.arange(side**2).reshape(side, side), -shift, axis=(0, 1)))
    bias = attention["relative_position_bias_table"][attention["relative_position_index"]]
    bias = bias.transpose(2, 0, 1)[None]
    if shift:  # what has wrapped round must not attend to what it now lies beside
        wrapped = np.arange(side) >= side - shift
        parts = in_windows(2 * wrapped[:, None] + wrapped)
        bias = bias - np.float32(100) * (parts[:, None, :, None] != parts[:, None, None, :])
    windows = op("Gather", block.norm("layernorm_before", x), order)
    projected = (attention.linear(it, windows) for it in ("query", "key", "value"))
    attended = op("MultiHeadAttention", *projected, "", "", bias, num_heads=heads)
    attended = op("Flatten", block.linear("attention.output.dense", attended), axis=2)
    x = op("Add", x, op("Gather", attended, np.argsort(order.ravel())))
    return op(
        "Add", x, block.feed_forward("intermediate.dense", "output.dense", block.norm("layernorm_after", x))
    )


def _text_tower(model: NamedLayers) -> str:
    """RoBERTa, on just as many tokens as the text has."""
    graph, op, embeddings = model.graph, model.graph.op, model.at("text_model.embeddings")
    tokens, positions = (graph.input(name, np.int64, [1, "tokens"]) for name in ("tokens", "positions"))
    x = op("Add", embeddings.embedding("word_embeddings", tokens), embeddings["token_type_embeddings.weight"])
    x = embeddings.norm("LayerNorm", op("Add", x, embeddings.embedding("position_embeddings", positions)))
    for number in range(_TEXT_LAYERS):
        layer = model.at(f"text_model.encoder.layer.{number}")
        projected = (layer.linear(f"attention.self.{it}", x) for it in ("query", "key", "value"))
        attended = layer.linear(
            "attention.output.dense", op("MultiHeadAttention", *projected, num_heads=_TEXT_HEADS)
        )
        x = layer.norm("attention.output.LayerNorm", op("Add", x, attended))
        x = layer.norm(
            "output.LayerNorm", op("Add", x, layer.feed_forward("intermediate.dense", "output.dense", x))
        )
    return op("Tanh", model.exact_linear("text_model.pooler.dense", op("Gather", x, np.array(0), axis=1)))
