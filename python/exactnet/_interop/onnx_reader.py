"""Opening an ONNX model, and following its input to its outputs."""

import os
from typing import Any

import numpy as np

from .._base.arguments import as_path
from .._base.errors import InputError, LimitError
from .._base.extras import require
from .._base.files import read_bytes
from . import graph
from .batches import LARGER_BATCH, in_a_larger_batch, require_alike
from .graph import Node, Shape, Unrunnable, Unsupported, blaming
from .heads import Head
from .onnx_nodes import Operation, Value, element_type
from .steps import Parts, Replacement, parts_of

# Protobuf's limit.
_MOST_BYTES = 2**31


def read(source: Any, activation: Replacement) -> Parts:
    model, constants = open_model(source)
    ports = [each for each in model.graph.input if each.name not in constants]
    if len(ports) != 1:
        raise InputError(f"the model has {len(ports)} inputs; a network has one")
    with blaming("the model's input"):
        dtype = element_type(ports[0].type.tensor_type.elem_type)
    sizes = _input_sizes(ports[0], model.graph, constants)

    def given(shape: Shape) -> dict[str, Value]:
        return {**constants, ports[0].name: graph.source(shape, dtype)}

    shape = tuple(size or 1 for size in sizes)
    values = given(shape)
    outputs = _follow(model, values)
    for axis in [axis for axis, size in enumerate(sizes) if not size]:
        with in_a_larger_batch():
            larger = given((*shape[:axis], LARGER_BATCH, *shape[axis + 1 :]))
            if batched := _follow(model, larger, may_fail=True):
                require_alike(outputs, batched)
    parts = parts_of(outputs, activation)
    for port in [*model.graph.value_info, *model.graph.output]:
        _require_declared_type(port, values.get(port.name))
    return parts


def _follow(model: Any, values: dict[str, Value], may_fail: bool = False) -> list[Node | Head]:
    """Add each node's result to `values`, and return the outputs.

    Some models leave the size of the batch open, and yet run on one point only. With `may_fail`
    there are no outputs for these.
    """
    opset = max(
        (each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=1
    )
    for index, node in enumerate(model.graph.node):
        where = f"node {node.name or index!r} ({node.op_type})"
        with blaming(where):
            operands = [_value(values, name) if name else None for name in node.input]
            if not node.output or node.output[0] in values:
                raise Unsupported("its result needs a name of its own")
            try:
                values[node.output[0]] = Operation(node, operands, opset, where).result()
            except Unrunnable:
                if may_fail:
                    return []
                raise

    outputs = [values.get(port.name) for port in model.graph.output]
    flowing = [each for each in outputs if isinstance(each, Node | Head)]
    if len(flowing) < len(outputs):
        raise InputError("the model has an output that is not computed from its input")
    return flowing


def open_model(source: Any) -> tuple[Any, dict[str, Value]]:
    """The model, and its initializers by name."""
    onnx = require("onnx")
    path = "" if isinstance(source, onnx.ModelProto) else as_path(source)
    try:
        model = source
        if not isinstance(source, onnx.ModelProto):
            model = onnx.load_model_from_string(read_bytes(path, _MOST_BYTES), _notation(path))
            onnx.load_external_data_for_model(model, os.path.dirname(path))
        tensors = model.graph.initializer
        return model, {each.name: onnx.numpy_helper.to_array(each) for each in tensors}
    except (OSError, InputError, LimitError):
        raise
    except Exception as error:  # protobuf and onnx have many ways to say that a file is damaged.
        raise InputError(f"the ONNX model cannot be read: {error}") from None


def _notation(path: str) -> str:
    """As for `onnx.load`, the name tells a model that is written as text."""
    registry = require("onnx").serialization.registry
    return registry.get_format_from_file_extension(os.path.splitext(path)[1]) or "protobuf"


def _value(values: dict[str, Value], name: str) -> Value:
    if name not in values:
        raise Unsupported(f"it uses {name!r}, which is neither a constant nor an earlier result")
    return values[name]


def _input_sizes(port: Any, proto: Any, constants: dict[str, Value]) -> Shape:
    """An open size is 0, but an open last size is the first layer's width."""
    sizes = [max(0, each.dim_value) for each in port.type.tensor_type.shape.dim] or [0, 0]
    if not sizes[-1]:
        shapes = {
            name: each.shape for name, each in constants.items() if not isinstance(each, Head)
        }
        for node in proto.node:
            attributes = {each.name: each for each in node.attribute}
            if node.op_type == "Constant" and node.output and "value" in attributes:
                shapes[node.output[0]] = tuple(attributes["value"].t.dims)
            elif node.op_type in ("Gemm", "MatMul") and len(node.input) > 1:
                is_transposed = "transB" in attributes and attributes["transB"].i
                weights = shapes.get(node.input[1]) or (0,)
                if len(sizes) == 1:
                    weights = shapes.get(node.input[0], weights[::-1])[::-1] or (0,)
                sizes[-1] = weights[-1 if is_transposed else 0]
                break
    return tuple(sizes)


def _require_declared_type(port: Any, value: Value | None) -> None:
    if isinstance(value, Node | np.ndarray) and (code := port.type.tensor_type.elem_type):
        with blaming(f"the value {port.name!r}"):
            if (declared := element_type(code)) != value.dtype:
                raise Unsupported(
                    f"its types disagree: it is {value.dtype}, declared as {declared}"
                )
