from typing import Any

import numpy as np

from .._activation.activation import Activation
from .._base.arguments import as_path
from .._base.arrays import Array
from .._base.errors import InputError
from .._base.extras import require
from .chain import Chain, Parts
from .onnx_writer import OPERATORS

_ACTIVATIONS = {operator: name for name, operator in OPERATORS.items()} | {"Swish": "swish"}
# The only values that are supported. Any other attribute must be read by the node's own case.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "Gemm": {"alpha": 1, "beta": 1, "transA": 0},
    "Elu": {"alpha": 1},
    "Swish": {"alpha": 1},
    "Flatten": {"axis": 1},
    "Selu": {"alpha": np.float32(1.6732632423543772), "gamma": np.float32(1.0507009873554805)},
}


def read(source: Any, activation: Activation | None) -> Parts:
    """The network's format is the narrowest type that its values pass through."""
    onnx = require("onnx")
    try:
        model = source if isinstance(source, onnx.ModelProto) else onnx.load(as_path(source))
        graph = model.graph
        constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    except (OSError, TypeError):
        raise
    except Exception as error:  # protobuf and onnx have many ways to say that a file is damaged.
        raise InputError(f"the ONNX model cannot be read: {error}") from None
    inputs = [each for each in graph.input if each.name not in constants]
    if (len(inputs), len(graph.output)) != (1, 1):
        raise InputError(f"the model has {len(inputs)} inputs and {len(graph.output)} outputs")

    walk = _Walk(constants, inputs[0].name)
    for index, node in enumerate(graph.node):
        where = f"node {node.name or index!r} ({node.op_type})"
        if not walk.take(node, where):
            raise InputError(
                f"{where} is not supported; a model is a chain of Gemm, or MatMul with Add, "
                "and one activation"
            )
    if walk.value != graph.output[0].name:
        raise InputError("the model's output is not that of its last node")
    name = walk.chain.activation()
    types = [walk.chain.layers[0][0].dtype, *walk.casts]
    if len({each for each in types if each.itemsize == 2}) > 1:
        raise InputError("through a Cast, the model uses both float16 and bfloat16")
    dtype = min(types, key=lambda each: each.itemsize)
    if dtype != types[0]:
        _require_narrowing_throughout(graph, inputs[0], dtype)
    return walk.chain.layers, activation or Activation(name, dtype)


def _require_narrowing_throughout(graph: Any, port: Any, dtype: np.dtype[Any]) -> None:
    """A model is in a narrower format than its weights only if every value is cast to that."""
    code = require("onnx").helper.np_dtype_to_tensor_dtype(dtype)
    is_narrow, before = port.type.tensor_type.elem_type == code, ""
    for node in [*graph.node, None]:
        kind = node.op_type if node else ""
        if node and kind == "Cast":
            is_narrow |= any(each.name == "to" and each.i == code for each in node.attribute)
        elif kind not in ("Constant", "Identity", "Flatten"):
            # These two finish the step that the node before them began.
            if not is_narrow and (before, kind) not in [("MatMul", "Add"), ("Sigmoid", "Mul")]:
                raise InputError(f"a Cast to {dtype} is not supported unless every result has one")
            is_narrow, before = False, kind


class _Walk:
    """Follows the one value that flows through the graph."""

    def __init__(self, constants: dict[str, Array], value: str) -> None:
        self.constants, self.value, self.chain = constants, value, Chain()
        self.casts: list[np.dtype[Any]] = []
        self._previous: Any = None

    def take(self, node: Any, where: str) -> bool:
        onnx = require("onnx")
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        names = [name for name in node.input if name]
        if node.domain not in ("", "ai.onnx") or len(node.output) != 1:
            return False
        if node.op_type == "Constant" and "value" in attributes:
            self.constants[node.output[0]] = onnx.numpy_helper.to_array(attributes["value"])
            return True
        if node.op_type == "Identity" and names and names[0] in self.constants:
            self.constants[node.output[0]] = self.constants[names[0]]
            return True
        defaults = _DEFAULTS.get(node.op_type, {})
        if any(attributes.get(name, value) != value for name, value in defaults.items()):
            return False
        if not self._extend(node.op_type, names, attributes, where):
            return False
        self.value, self._previous = node.output[0], node
        return True

    def _extend(self, kind: str, names: list[str], attributes: dict[str, Any], where: str) -> bool:
        before = self._previous.op_type if self._previous else None
        if kind == "Mul" and before == "Sigmoid":
            self.chain.after[-1] = "swish"
            return set(names) == {self.value, self._previous.input[0]}
        if kind == "Add" and names[-1:] == [self.value]:
            names = names[::-1]
        if names[:1] != [self.value] or not all(name in self.constants for name in names[1:]):
            return False
        match kind, [self.constants[name] for name in names[1:]]:
            case "Gemm" | "MatMul", [matrix, *bias] if matrix.ndim == 2:
                self.chain.affine(matrix if attributes.get("transB") else matrix.T, None)
                return all(map(self._set_bias, bias))
            case "Add", [bias] if before == "MatMul":
                return self._set_bias(bias)
            case "Cast", [] if attributes.get("to") in (1, 10, 11, 16):  # The four float types.
                self.casts.append(require("onnx").helper.tensor_dtype_to_np_dtype(attributes["to"]))
            case "Identity" | "Flatten", []:
                pass
            case _, [] if kind in _ACTIVATIONS:
                is_tanh = attributes.get("approximate") == b"tanh"
                self.chain.activate("gelu_tanh" if is_tanh else _ACTIVATIONS[kind], where)
            case _:
                return False
        return True

    def _set_bias(self, bias: Array) -> bool:
        weights, count = self.chain.layers[-1][0], len(self.chain.layers[-1][0])
        if bias.shape not in [(), (1,), (1, 1), (count,), (1, count)]:
            return False
        self.chain.layers[-1] = weights, np.broadcast_to(bias.ravel(), count)
        return True
