"""A small writer of ONNX graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vidence.common.storage.arrays import Array

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FastGelu", "MultiHeadAttention"}
_INLINE_BYTES = 1024
_PAGE_BYTES = 4096

# The name of a tensor in the graph, or a constant.
Operand = str | Array


class Graph:
    """Large constants go straight to a file beside the graph, which ONNX Runtime maps into memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._weights_path = path.with_suffix(".weights")
        self._weights_path.write_bytes(b"")
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str, dtype: type[np.generic], shape: Sequence[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        return self.multi_op(operator, 1, *operands, **attributes)[0]

    def multi_op(self, operator: str, results: int, *operands: Operand, **attributes: Any) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        outputs = [f"{operator}_{len(self._nodes)}_{result}" for result in range(results)]
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else None
        self._nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, values: Array) -> str:
        values = np.asarray(values, np.float32 if values.dtype == np.float64 else None, order="C")
        name = f"constant_{len(self._constants)}"
        if values.nbytes <= _INLINE_BYTES:
            tensor = numpy_helper.from_array(values, name)
        else:
            kind = helper.np_dtype_to_tensor_dtype(values.dtype)
            tensor = onnx.TensorProto(name=name, dims=values.shape, data_type=kind)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            with self._weights_path.open("ab") as file:
                file.write(bytes(-file.tell() % _PAGE_BYTES))
                place = {"location": self._weights_path.name, "offset": file.tell(), "length": values.nbytes}
                file.write(values.data)
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return name

    def save(self, outputs: Mapping[str, str]) -> None:
        """`outputs` maps each public name to a float tensor of the graph."""
        nodes = self._nodes + [
            helper.make_node("Identity", [tensor], [name]) for name, tensor in outputs.items()
        ]
        results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(nodes, self._path.stem, self._inputs, results, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        self._path.write_bytes(model.SerializeToString())
