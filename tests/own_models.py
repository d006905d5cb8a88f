"""Model folders such as a user would make."""

import json

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer, models, pre_tokenizers

from tests import media


def _save(path, nodes, weights, given, shape):
    """`given` is the input's name, type and shape."""
    output = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, shape)
    tensors = [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "model", [helper.make_tensor_value_info(*given)], [output], tensors)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)


def colour_model(folder):
    """An image-text model of three dimensions, which knows only the names of colours."""
    folder.mkdir()
    mean = helper.make_node("ReduceMean", ["pixel_values"], ["image_embeds"], axes=[2, 3], keepdims=0)
    _save(folder / "image.onnx", [mean], {}, ("pixel_values", onnx.TensorProto.FLOAT, [1, 3, 32, 32]), [1, 3])
    words = {"[PAD]": (0, 0, 0), "other": (1e-3, 1e-3, 1e-3)} | {
        name: np.divide(colour, 255) - 0.96 for name, colour in media.COLOURS.items()
    }
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["vectors"]),
        helper.make_node("ReduceMean", ["vectors"], ["text_embeds"], axes=[1], keepdims=0),
    ]
    table = {"table": np.array(list(words.values()), np.float32)}
    _save(folder / "text.onnx", nodes, table, ("input_ids", onnx.TensorProto.INT64, [1, 8]), [1, 3])
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "other"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    manifest = {"image_size": 32, "image_mean": [0.96] * 3, "image_std": [1] * 3, "text_tokens": 8}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def resnet_50(folder):
    """microsoft/resnet-50, in the form that an export from PyTorch has."""
    folder.mkdir()
    weights, nodes = load_file(hf_hub_download("microsoft/resnet-50", "model.safetensors")), []

    def node(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolution(value, name, stride=1):
        padding = weights[f"{name}.convolution.weight"].shape[-1] // 2
        value = node("Conv", value, f"{name}.convolution.weight", strides=[stride] * 2, pads=[padding] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return node("BatchNormalization", value, *(f"{name}.normalization.{part}" for part in parts))

    value = node("Relu", convolution("pixel_values", "resnet.embedder.embedder", 2))
    value = node("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate([3, 4, 6, 3]):
        for layer in range(depth):
            name, stride = f"resnet.encoder.stages.{stage}.layers.{layer}", 2 if stage and not layer else 1
            shortcut = value if layer else convolution(value, f"{name}.shortcut", stride)
            value = node("Relu", convolution(value, f"{name}.layer.0"))
            value = node("Relu", convolution(value, f"{name}.layer.1", stride))
            value = node("Relu", node("Add", convolution(value, f"{name}.layer.2"), shortcut))
    node(
        "Gemm",
        node("Flatten", node("GlobalAveragePool", value)),
        "classifier.1.weight",
        "classifier.1.bias",
        transB=1,
    )
    used = {name: weights[name] for each in nodes for name in each.input if name in weights}
    _save(
        folder / "image.onnx",
        nodes,
        used,
        ("pixel_values", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224]),
        ["batch", 1000],
    )
    with open(hf_hub_download("microsoft/resnet-50", "config.json")) as config:
        labels = json.load(config)["id2label"]
    (folder / "labels.txt").write_text("\n".join(labels[str(number)] for number in range(1000)))
    manifest = {"image_size": 224, "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder
