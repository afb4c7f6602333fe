"""ONNX, for batches of rows."""

import json
import os
from typing import Any

import numpy as np

from lmnet.export.subject import Subject
from lmnet.io.atomic import write_atomically
from lmnet.io.extras import extra
from lmnet.model.arrays import Floats, Ints
from lmnet.model.tracing import Vector
from lmnet.version import __version__

_OPSET, _IR_VERSION = 17, 8  # onnxruntime lags behind the library's defaults
_NODES = {"subtract": "Sub", "multiply": "Mul", "divide": "Div", "minimum": "Min", "maximum": "Max"}


class _Nodes:
    """The backend of ONNX. A value is the name of a tensor (batch, length)."""

    def __init__(self, onnx: Any, dtype: str) -> None:
        self.onnx, self.dtype, self.nodes, self.tables = onnx, dtype, list[Any](), list[Any]()

    def node(self, kind: str, *inputs: str, result: str = "", **attributes: Any) -> str:
        result = result or f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, inputs, [result], **attributes))
        return result

    def constant(self, values: Any, dtype: str = "") -> str:
        name = f"table_{len(self.tables)}"
        array = np.array(values, dtype or self.dtype)
        self.tables.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def apply(self, function: str, *values: str) -> str:
        if function == "greater":
            return self.node("CastLike", self.node("Greater", *values), values[0])
        if function == "arcsinh":  # onnxruntime has none for float64
            x, sign = Vector(self, values[0]), Vector(self, self.node("Sign", *values))
            return (sign * np.log(sign * x + np.sqrt(x * x + 1))).value
        return self.node(_NODES.get(function, function.title()), *values)

    def dot(self, matrix: Floats, vector: str) -> str:
        return self.node("MatMul", vector, self.constant(matrix.T))

    def take(self, vector: str, places: Ints) -> str:
        return self.node("Gather", vector, self.constant(places, "int64"), axis=1)

    def join(self, *vectors: str) -> str:
        return self.node("Concat", *vectors, axis=1)

    def least(self, vector: str) -> str:
        return self.node("ReduceMin", vector, axes=[1])


def to_onnx(
    model: Any,
    path: str | os.PathLike[str],
    dtype: Any = "float64",
    *,
    u0: Any = None,
    y0: Any = None,
) -> None:
    """Write a graph from `x` to `y`, or for a dynamic model from `state` and `u` to `next_state`
    and `y`. Each is (batch, length). The metadata holds names, units, `dt` and a `first_state`,
    which `u0` and `y0` choose as in `to_c`, all as JSON."""
    onnx, subject = extra("onnx", "onnx"), Subject.of(model, dtype)
    helper, graph, backend = onnx.helper, subject.graph, _Nodes(onnx, subject.dtype)
    for name, value in zip(graph.outputs, graph.trace(backend, *graph.inputs), strict=True):
        backend.node("Identity", value, result=name)
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(subject.dtype))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, kind, ["batch", graph.sizes[name]]) for name in names]
        for names in (graph.inputs, graph.outputs)
    )
    file = helper.make_model(
        helper.make_graph(backend.nodes, "lmnet", inputs, outputs, backend.tables),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="lmnet",
        producer_version=__version__,
        doc_string=subject.title,
    )
    facts: dict[str, Any] = {}
    for role, signals in (("input", subject.inputs), ("output", subject.outputs)):
        facts |= {f"{role}_names": signals.names, f"{role}_units": signals.units}
    state = subject.first_state(u0, y0)
    if subject.is_dynamic:
        facts |= {"dt": subject.dt, "first_state": state.tolist()}
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()}
    helper.set_model_props(file, texts)
    write_atomically(path, file.SerializeToString())
