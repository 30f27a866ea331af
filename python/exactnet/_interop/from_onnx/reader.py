"""Opening an ONNX model, and tracing it from its input to its outputs."""

import os
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from ..._base.arguments import as_path
from ..._base.arrays import Array, Doubles
from ..._base.errors import InputError, LimitError
from ..._base.extras import require
from ..._base.files import read_bytes
from ..._network.network import Network
from ..._network.replay import Model
from ..model import batches, graph
from ..model.graph import Node, Shape, Unrunnable, Unsupported, blaming
from ..model.heads import Label
from ..model.importer import Importer, Replacement
from ..runtimes.onnx_writer import MOST_BYTES
from .nodes import results_of
from .operation import Operation, Value, element_type


def read(source: Any, activation: Replacement, logits: bool) -> Network:
    importer, (model, constants) = Importer(activation, logits), _open(source)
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
    reading = importer.read(outputs)
    open_axes = [axis for axis, size in enumerate(sizes) if not size]
    for axis, points in product(open_axes, batches.larger_sizes(reading.operations)):
        with batches.in_a_batch_of(points):
            larger = given((*shape[:axis], points, *shape[axis + 1 :]))
            if batched := _follow(model, larger, may_fail=True):
                reading.require_alike(importer.read(batched), axis)
    for port in [*model.graph.value_info, *model.graph.output]:
        _require_declared_type(port, values.get(port.name))
    scores = next((at for at, it in enumerate(outputs) if isinstance(it, Node)), None)
    return importer.network(reading, _runnable(model, shape, dtype, scores))


def _runnable(model: Any, shape: Shape, dtype: np.dtype[Any], output: int | None) -> Model:
    """Runs the model in ONNX Runtime with default settings. A fixed batch is filled with copies."""
    contents = model.SerializeToString() if model.ByteSize() < MOST_BYTES else b""

    @cache
    def session() -> Any:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        return runtime.InferenceSession(contents, options, providers=["CPUExecutionProvider"])

    def run(x: Doubles) -> Doubles | None:
        batch = np.resize(x.astype(dtype), shape)
        try:
            y = session().run(None, {session().get_inputs()[0].name: batch})[output]
        except Exception:  # It may not be installed, and its errors share no base class.
            return None
        rows = [list(row.values()) for row in y] if isinstance(y, list) else y
        return np.asarray(rows, np.float64).ravel()[: np.size(rows) * x.size // batch.size]

    return Model("ONNX Runtime", run if output is not None else lambda _: None)


def _follow(model: Any, values: dict[str, Value], may_fail: bool = False) -> list[Node | Label]:
    """Add each node's result to `values`, and return the outputs.

    Some models leave the size of the batch open, and yet run on one point only. With `may_fail`,
    such a model returns no outputs instead of raising an error.
    """
    versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    opset = max(versions, default=1)
    for index, node in enumerate(model.graph.node):
        where = f"node {node.name or index!r} ({node.op_type})"
        with blaming(where):
            operands = [_value(values, name) if name else None for name in node.input]
            if not node.output or any(name in values for name in node.output):
                raise Unsupported("its result needs a name of its own")
            try:
                results = results_of(Operation(node, operands, opset, where))
                values.update(pair for pair in zip(node.output, results, strict=False) if pair[0])
            except Unrunnable:
                if may_fail:
                    return []
                raise

    outputs = [values.get(port.name) for port in model.graph.output]
    flowing = [each for each in outputs if isinstance(each, Node | Label)]
    if len(flowing) < len(outputs):
        raise InputError("the model has an output that is not computed from its input")
    return flowing


def _open(source: Any) -> tuple[Any, dict[str, Array]]:
    """The model, and its initializers by name."""
    onnx = require("onnx")
    path = "" if isinstance(source, onnx.ModelProto) else as_path(source)
    try:
        model = source
        if not isinstance(source, onnx.ModelProto):
            model = onnx.load_model_from_string(read_bytes(path, MOST_BYTES), _notation(path))
            onnx.load_external_data_for_model(model, os.path.dirname(path))
        tensors = model.graph.initializer
        return model, {each.name: onnx.numpy_helper.to_array(each) for each in tensors}
    except (OSError, InputError, LimitError):
        raise
    except Exception as error:  # protobuf and onnx raise many kinds of error for a damaged file.
        raise InputError(f"the ONNX model cannot be read: {error}") from None


def _notation(path: str) -> str:
    """As for `onnx.load`, the file's extension determines whether the model is text."""
    registry = require("onnx").serialization.registry
    return registry.get_format_from_file_extension(os.path.splitext(path)[1]) or "protobuf"


def _value(values: dict[str, Value], name: str) -> Value:
    if name not in values:
        raise Unsupported(
            f"it uses {name!r}, which is neither a constant nor a supported earlier result"
        )
    return values[name]


def _input_sizes(port: Any, proto: Any, constants: dict[str, Array]) -> Shape:
    """A dynamic size becomes 0. On the last axis it is inferred from the first layer instead."""
    tensor = port.type.tensor_type
    stated = [max(0, it.dim_value) for it in tensor.shape.dim]
    sizes = stated if tensor.HasField("shape") else [0, 0]
    if sizes[-1:] == [0]:
        shapes = {name: each.shape for name, each in constants.items()}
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
