"""ONNX models.

ONNX Runtime drops float16 roundings between nodes and lacks bfloat16 kernels. So nodes compute in
float32, and each result is cast to the format and back.
"""

from typing import Any

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Array, convert
from ..._base.errors import InputError, LimitError
from ..._base.extras import require
from ..._native import __version__
from .layers import ExportedLayer
from .stock import stock_call

FORMATS: tuple[str, ...] = ("float16", "bfloat16", "float32")
OPERATORS = {
    "identity": "Identity",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "elu": "Elu",
    "selu": "Selu",
    "gelu": "Gelu",
    "mish": "Mish",
    "sin": "Sin",
    "cos": "Cos",
    "tan": "Tan",
    "atan": "Atan",
    "cosh": "Cosh",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "reciprocal": "Reciprocal",
    "erf": "Erf",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "hardswish": "HardSwish",
}
PLAIN_CAVEAT = (
    "with only Gemm and the activation, a runtime may drop roundings and miss the targets"
)
# The first opset with Gelu, and the matching version of the file format.
_OPSET, _IR_VERSION = 20, 9
# A model is one protobuf message, which must be smaller than this.
MOST_BYTES = 2**31
# An upper bound on the size of one layer's nodes and names.
_BYTES_OF_NODES = 2**13


def port_dtype(fmt: Format) -> np.dtype[Any]:
    """ONNX Runtime's Python interface cannot pass bfloat16."""
    return fmt.dtype if fmt.name == "float16" else np.dtype(np.float32)


class _Graph:
    def __init__(self, fmt: Format, plain: bool, prefix: str = "") -> None:
        self.onnx, self.format, self._prefix = require("onnx"), fmt, prefix
        self.dtype = fmt.dtype if plain else np.dtype(np.float32)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"{self._prefix}{operator.lower()}{len(self._nodes)}"
        self._nodes.append(self.onnx.helper.make_node(operator, names, [name], name, **attributes))
        return name

    def _constant(self, array: Array) -> str:
        name = f"{self._prefix}constant{len(self._constants)}"
        values = array if array.dtype.kind == "i" else convert(array, self.dtype)
        self._constants.append(self.onnx.numpy_helper.from_array(values, name))
        return name

    def cast(self, x: str, source: np.dtype[Any], to: np.dtype[Any]) -> str:
        return x if source == to else self.node("Cast", x, to=self._type(to))

    def rounded(self, x: str) -> str:
        return self.cast(self.cast(x, self.dtype, self.format.dtype), self.format.dtype, self.dtype)

    def activation(self, name: str, x: str) -> str:
        function, parameters = stock_call(name)
        constants = [np.full(1, value) for value in parameters.values()]
        match function:
            case "elu" | "celu":
                return self.node(function.title(), x, **parameters)
            case "leaky_relu":
                return self.node("LeakyRelu", x, alpha=parameters["negative_slope"])
            case "hardsigmoid":
                return self.node("HardSigmoid", x, alpha=1 / 6)
            case "relu6" | "hardtanh":
                return self.node("Clip", x, *map(np.array, parameters.values() or (0.0, 6.0)))
            case "softplus" if parameters["beta"] != 1:
                return self.node(
                    "Div", self.node("Softplus", self.node("Mul", x, *constants)), *constants
                )
            case "logsigmoid":
                return self.node("Neg", self.node("Softplus", self.node("Neg", x)))
            case "expm1":
                return self.node("Sub", self.node("Exp", x), np.ones(1))
            case "log1p":
                return self.node("Log", self.node("Add", x, np.ones(1)))
            case "exp2":
                return self.node("Pow", np.full(1, 2.0), x)
            case "log2":
                return self.node("Div", self.node("Log", x), np.log([2.0]))
            case "erfinv":
                raise InputError("ONNX has no operator for erfinv; export to PyTorch instead")
            case "rsqrt":
                return self.node("Reciprocal", self.node("Sqrt", x))
            case "tanhshrink":
                return self.node("Sub", x, self.node("Tanh", x))
            case "quick_gelu":
                return self.node(
                    "Mul", x, self.node("Sigmoid", self.node("Mul", x, np.full(1, 1.702)))
                )
            case "gelu_tanh":
                return self.node("Gelu", x, approximate="tanh")
            case "swish":
                return self.node("Mul", x, self.node("Sigmoid", x))
            case "one_plus_square":
                return self.node("Add", self.node("Mul", x, x), np.ones(1))
            case "gaussian":
                return self.node("Exp", self.node("Neg", self.node("Mul", x, x)))
        return self.node(OPERATORS[function], x)

    def layers(self, layers: list[ExportedLayer], name: str, x: str) -> str:
        for index, layer in enumerate(layers):
            x = self.rounded(self.activation(name, x)) if index else x
            x = self.rounded(self._affine(layer, x))
        return x

    def _affine(self, layer: ExportedLayer, x: str) -> str:
        if layer.columns is None:
            return self.node("Gemm", x, layer.weights, layer.bias, transB=1)
        # One point at a time, so each slot of the rows is a row here.
        gathered = self.node("GatherElements", x, layer.columns.T.reshape(1, -1), axis=1)
        sums = self.node("Mul", gathered, layer.weights.T.reshape(1, -1))
        if layer.weights.shape[1] > 1:
            slots = self.node("Reshape", sums, np.array(layer.weights.T.shape))
            sums = self.node("ReduceSum", slots, np.array([0]))
        # Absent weights are zeros, and zero times an infinity or a NaN is NaN.
        spoiler = self.node("ReduceSum", self.node("Mul", x, np.zeros(1)))
        return self.node("Add", self.node("Add", sums, layer.bias), spoiler)

    def _type(self, dtype: np.dtype[Any]) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(dtype))

    def finish(self, dtype: np.dtype[Any], *shapes: list[int | str]) -> Any:
        """The last node's result is the output."""
        names = f"{self._prefix}x", f"{self._prefix}y"
        self._nodes[-1].output[0] = names[1]
        x, y = (
            self.onnx.helper.make_tensor_value_info(name, self._type(dtype), shape)
            for name, shape in zip(names, shapes, strict=True)
        )
        return self.onnx.helper.make_graph(self._nodes, "network", [x], [y], self._constants)


def network(layers: list[ExportedLayer], inputs: int, name: str, fmt: Format, plain: bool) -> Any:
    graph, outputs = _Graph(fmt, plain), len(layers[-1].bias)
    _require_room(layers, graph.dtype)
    port = fmt.dtype if plain else port_dtype(fmt)
    x = graph.cast("x", port, graph.dtype) if port == fmt.dtype else graph.rounded("x")
    if all(layer.columns is None for layer in layers):
        y = graph.layers(layers, name, x)
    else:
        # A whole batch of a wide network would not fit in memory.
        point = _Graph(fmt, plain, prefix="point_")
        row = point.layers(layers, name, point.node("Unsqueeze", "point_x", np.array([0])))
        point.node("Squeeze", row, np.array([0]))
        body = point.finish(graph.dtype, [inputs], [outputs])
        y = graph.node("Scan", x, body=body, num_scan_inputs=1)
    graph.cast(y, graph.dtype, port)
    note = f"A {fmt} network" + (f"; {PLAIN_CAVEAT}." if plain else ".")
    return _model(graph.finish(port, ["batch", inputs], ["batch", outputs]), note)


def _require_room(layers: list[ExportedLayer], dtype: np.dtype[Any]) -> None:
    numbers = sum(layer.weights.size + layer.bias.size for layer in layers)
    positions = sum(layer.columns.nbytes for layer in layers if layer.columns is not None)
    size = numbers * dtype.itemsize + positions + len(layers) * _BYTES_OF_NODES
    if size >= MOST_BYTES:
        raise LimitError(
            f"an ONNX model of this network would take {size / 2**30:.2f} GiB, and protobuf's "
            "limit is 2 GiB; export it to PyTorch instead"
        )


def kernel(name: str, fmt: Format) -> Any:
    """The activation alone, with the nodes around it that it has in a network. It takes float32."""
    graph = _Graph(fmt, plain=False)
    graph.rounded(graph.activation(name, graph.rounded("x")))
    return _model(graph.finish(graph.dtype, ["n"], ["n"]), "")


def _model(graph: Any, note: str) -> Any:
    helper = require("onnx").helper
    return helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="exactnet",
        producer_version=__version__,
        doc_string=note,
    )
