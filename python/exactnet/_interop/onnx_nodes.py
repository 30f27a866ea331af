"""What each ONNX operator does to the graph of a model."""

from typing import Any, TypeAlias, cast

import numpy as np

from .._arithmetic.format import Format
from .._base.arrays import Array, as_number
from .._base.errors import ExactnetError
from .._base.extras import require
from . import graph, heads
from .graph import Node, Unsupported
from .heads import Head
from .onnx_writer import OPERATORS

Value: TypeAlias = Node | Head | Array

_FUNCTIONS = {operator: name for name, operator in OPERATORS.items()} | {
    "Abs": "abs",
    "Swish": "swish",
}
_WITH_ALPHA = {"Elu": ("elu", 1.0), "Celu": ("celu", 1.0), "LeakyRelu": ("leaky_relu", 0.01)}
_ARITHMETIC = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide"}
# The only values of these attributes that are supported. They are also the defaults.
_FIXED: dict[str, dict[str, float]] = {
    "Gemm": {"alpha": 1, "beta": 1, "transA": 0},
    "Swish": {"alpha": 1},
    "BatchNormalization": {"training_mode": 0, "spatial": 1},
}
# Selu's alpha and gamma, and their defaults before opset 6.
_SELU, _EARLY_SELU = (1.6732631921768188, 1.0507010221481323), (1.6732, 1.0507)
_SIXTH = float(np.float32(1 / 6))
_RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")
# A model computes the arguments of Reshape with these.
_ON_SHAPES = ("Gather", "Slice", "Concat")
_MOST_IN_A_SHAPE = 64
_HEADS = {"Softmax": "softmax", "LogSoftmax": "log-softmax", "ArgMax": "argmax"}
# These look up an index, their last operand, in a table of labels.
_RELABELLINGS = ("Gather", "ArrayFeatureExtractor", "LabelEncoder", "Cast")
_OF_ML_DOMAIN = ("Scaler", "ZipMap", "ArrayFeatureExtractor", "LabelEncoder")


def element_type(code: int) -> np.dtype[Any]:
    try:
        return cast("np.dtype[Any]", require("onnx").helper.tensor_dtype_to_np_dtype(code))
    except (KeyError, TypeError):
        raise Unsupported(f"{code!r} is not the number of a tensor's type") from None


class Operation:
    """One node of an ONNX graph, with the values of its inputs. An omitted one is None."""

    def __init__(self, node: Any, operands: list[Value | None], opset: int, where: str) -> None:
        self._node, self._opset, self._where = node, opset, where
        # Protobuf gives bytes for a name that is not UTF-8.
        self._kind = str(node.op_type)
        self._attributes = {each.name: each for each in node.attribute}
        self._operands = list(operands)
        while self._operands and self._operands[-1] is None:
            self._operands.pop()

    def result(self) -> Value:
        domains = ("ai.onnx.ml",) if self._kind in _OF_ML_DOMAIN else ("", "ai.onnx")
        if self._node.domain not in domains:
            raise Unsupported(f"it is of the domain {self._node.domain!r}")
        for head in [each for each in self._operands if isinstance(each, Head)][:1]:
            return self._after(head)
        if not any(isinstance(each, Node) for each in self._operands):
            return self._constant()
        for name, value in _FIXED.get(self._kind, {}).items():
            self._require(name, value)
        has_modes = self._opset < 7 and self._kind in ("Dropout", "BatchNormalization")
        if has_modes and not self._number("is_test", 0):
            raise Unsupported("it is in training mode")
        result = self._layer() or self._elementwise() or self._other()
        if result is not None:
            return result
        if "Conv" in self._kind:
            raise Unsupported(graph.A_CONVOLUTION)
        if sum(isinstance(each, Node) for each in self._operands) > 1:
            raise Unsupported(graph.A_JOIN)
        raise Unsupported(f"with these operands {graph.OF_NO_KNOWN_KIND}")

    def _after(self, head: Head) -> Head:
        """Only what keeps the order of the scores, or the distinction between the labels."""
        is_label = head.is_label
        match self._kind, self._operands:
            case "Identity" | "ZipMap", [_]:
                return head
            case "Log", [_]:
                return head.logarithm()
            case kind, [_] if kind in _HEADS:
                return self._head(head)
            case kind, [Head(), *_] if kind in _RESHAPES:
                return head.reshaped(self._reshape)
            case "Cast", [_] if not is_label:
                return head.widened(self._target())
            case kind, [*tables, Head()] if is_label and kind in _RELABELLINGS:
                return head.relabelled(self._evaluated([*map(self._array, tables), head.labels]))
        raise head.refusal()

    def _head(self, x: Node | Head) -> Head:
        is_label = self._kind == "ArgMax"
        # Before opset 13, a softmax took all the axes from this one on as one.
        is_to_end = not is_label and self._opset < 13
        axis = int(self._number("axis", 0 if is_label else 1 if is_to_end else -1))
        return heads.along(_HEADS[self._kind], x, axis, self._where, is_to_end)

    def _reshape(self, x: Node) -> Node:
        arguments = [self._array(each) for each in self._operands[1:]]
        return graph.rearranged(x, lambda at: self._evaluate([at, *arguments]), self._where)

    def _layer(self) -> Node | None:
        where = self._where
        match self._kind, self._operands:
            case "Gemm", [Node() as x, np.ndarray() as weights, *bias] if len(bias) < 2:
                weights = weights if self._number("transB", 0) else weights.T
                return graph.linear(x, weights, self._array(bias[0]) if bias else None, where)
            case "MatMul", [Node() as x, np.ndarray() as weights]:
                return graph.affine(x, weights.T, where)
            case "MatMul", [np.ndarray() as weights, Node() as x]:
                return graph.affine(x, weights, where, axis=-2 if len(x.shape) > 1 else -1)
            case "BatchNormalization", [Node() as x, *rest] if len(rest) == 4:
                if any(self._node.output[1:]):
                    raise Unsupported("it is in training mode")
                scale, shift, mean, variance = map(self._array, rest)
                epsilon = self._number("epsilon", 1e-5)
                return graph.batch_norm(x, mean, variance, epsilon, scale, shift, where)
            case "Scaler", [Node() as x]:
                for name, kind in {"offset": "subtract", "scale": "multiply"}.items():
                    values = self._attributes[name].floats if name in self._attributes else []
                    x = graph.arithmetic(kind, x, np.array(values, np.float32), where)
                return x
        return None

    def _elementwise(self) -> Node | None:
        where = self._where
        match self._kind, self._operands:
            case kind, [Node() | np.ndarray() as a, Node() | np.ndarray() as b] if kind != "Pow":
                if kind in ("Min", "Max"):
                    return graph.function(f"{kind.lower()}({{}}, {{}})", a, b, where=where)
                if kind in _ARITHMETIC and "axis" not in self._attributes:
                    return graph.arithmetic(_ARITHMETIC[kind], a, b, where)
        match self._kind, self._operands:
            case "Neg", [Node() as x]:
                return graph.negated(x, where)
            case "Pow", [Node() as x, exponent]:
                return graph.power(x, self._scalar(exponent), where)
            case "Clip", [Node() as x, *ends] if len(ends) < 3:
                return graph.clamped(x, *self._ends(x, ends), where)
            case "PRelu", [Node() as x, slope]:
                return graph.call("leaky_relu", x, self._scalar(slope, x), where=where)
            case "Gelu", [Node() as x]:
                how = self._attributes.get("approximate")
                name = "gelu_tanh" if how is not None and how.s == b"tanh" else "gelu"
                return graph.call(name, x, where=where)
            case "HardSigmoid", [Node() as x]:
                return self._hard_sigmoid(x, self._number("alpha", 0.2), self._number("beta", 0.5))
            # The constants of these two are float32 numbers, which shows in float64.
            case "HardSwish", [Node() as x] if x.dtype == np.float64:
                return graph.arithmetic("multiply", x, self._hard_sigmoid(x, _SIXTH, 0.5), where)
            case "Selu", [Node() as x]:
                defaults = _EARLY_SELU if self._opset < 6 else _SELU
                alpha, gamma = map(self._number, ("alpha", "gamma"), defaults)
                if (alpha, gamma) == _SELU and x.dtype != np.float64:
                    return graph.call("selu", x, where=where)
                text = f"({graph.decimal(gamma)} * elu({{}}, {graph.decimal(alpha)}))"
                return graph.function(text, x, where=where)
            case kind, [Node() as x] if kind in _WITH_ALPHA:
                name, default = _WITH_ALPHA[kind]
                return graph.call(name, x, self._number("alpha", default), where=where)
            case kind, [Node() as x] if kind in _FUNCTIONS and kind != "Identity":
                return graph.call(_FUNCTIONS[kind], x, where=where)
        return None

    def _ends(self, x: Node, given: list[Value | None]) -> tuple[float, float]:
        """Those of a Clip. One that is omitted is the greatest finite value, and no infinity."""
        if self._opset < 11:
            greatest = Format("float32").greatest
            return self._number("min", -greatest), self._number("max", greatest)
        low, high = [*given, None, None][:2]
        return (
            -x.format.greatest if low is None else self._scalar(low, x),
            x.format.greatest if high is None else self._scalar(high, x),
        )

    def _hard_sigmoid(self, x: Node, alpha: float, beta: float) -> Node:
        if (alpha, beta) == (_SIXTH, 0.5) and x.dtype != np.float64:
            return graph.call("hardsigmoid", x, where=self._where)
        line = f"{graph.decimal(alpha)} * {{}} + {graph.decimal(beta)}"
        return graph.function(f"hardtanh({line}, 0, 1)", x, where=self._where)

    def _other(self) -> Value | None:
        match self._kind, self._operands:
            case "Identity", [Node() as x]:
                return x
            case "Dropout", [Node() as x, *rest]:
                if rest[1:] and self._scalar(rest[1]):
                    raise Unsupported("it is in training mode")
                return x
            case "Cast", [Node() as x]:
                return graph.cast(x, self._target(), self._where, self._saturates())
            case "Shape", [Node() as x]:
                start, end = self._number("start", 0), self._number("end", len(x.shape))
                return np.array(x.shape[int(start) : int(end)], np.int64)
            case kind, [Node() as x, *_] if kind in _RESHAPES:
                return self._reshape(x)
            case kind, [Node() as x] if kind in _HEADS:
                return self._head(x)
            case "Concat", [Node(kind="subtract") as rest, Node(template="sigmoid({})") as share]:
                # A classifier of two classes gives 1 - sigmoid(z) and sigmoid(z).
                one, same = rest.operands
                if same is share and isinstance(one, np.ndarray) and (one == 1).all():
                    return heads.of_two_classes(share, int(self._number("axis", 1)))
        return None

    def _target(self) -> np.dtype[Any]:
        return element_type(int(self._number("to", 0)))

    def _saturates(self) -> bool:
        return self._target().name.startswith("float8") and bool(self._number("saturate", 1))

    def _constant(self) -> Array:
        """Constants may be moved and cast. Arithmetic on them would round as some runtime does."""
        arrays = [self._array(each) for each in self._operands]
        if self._kind == "Cast" and len(arrays) == 1:
            dtype, overflow = self._target(), "saturate" if self._saturates() else None
            if "float" in dtype.name and arrays[0].dtype.kind not in "OcS":
                return np.asarray(Format(dtype, overflow=overflow).round(arrays[0]))
        is_small = sum(each.size for each in arrays) <= _MOST_IN_A_SHAPE
        is_move = self._kind in ("Constant", "Identity", *_RESHAPES)
        if not (is_move or (self._kind in (*_ON_SHAPES, "Cast") and is_small)):
            raise Unsupported("it computes with constants alone; fold them when exporting")
        return self._evaluated(arrays)

    def _evaluated(self, arrays: list[Array]) -> Array:
        try:
            return self._evaluate(arrays)
        except ExactnetError:
            raise
        except Exception as error:  # onnx has many ways to say that a node is wrong.
            raise Unsupported(f"it cannot be evaluated ({error})") from None

    def _evaluate(self, arrays: list[Array]) -> Array:
        """By ONNX's own reference implementation."""
        onnx, names = require("onnx"), [f"input{index}" for index in range(len(arrays))]
        if self._kind == "Constant" and "value" in self._attributes:
            return np.asarray(onnx.numpy_helper.to_array(self._attributes["value"].t))
        domain = "ai.onnx.ml" if self._kind in _OF_ML_DOMAIN else ""
        node = onnx.helper.make_node(self._kind, names, ["result"], domain=domain)
        node.attribute.extend(self._node.attribute)
        opsets = {"": self._opset, "ai.onnx.ml": 4}
        evaluator = require("onnx.reference").ReferenceEvaluator(node, opsets=opsets)
        return np.asarray(evaluator.run(None, dict(zip(names, arrays, strict=True)))[0])

    def _number(self, name: str, default: float) -> float:
        """An attribute. As in a file, a default that is not an integer is a float32."""
        if (attribute := self._attributes.get(name)) is None:
            return default if isinstance(default, int) else float(np.float32(default))
        if attribute.type == attribute.INT:
            return int(attribute.i)
        if attribute.type != attribute.FLOAT or not np.isfinite(attribute.f):
            raise Unsupported(f"its {name} is not a finite number")
        return float(attribute.f)

    def _require(self, name: str, value: float) -> None:
        if (found := self._number(name, value)) != float(np.float32(value)):
            raise Unsupported(f"its {name} is {found}, and must be {value}")

    def _array(self, operand: Value | None) -> Array:
        if not isinstance(operand, np.ndarray):
            raise Unsupported("one of its operands must be a constant, and is not")
        return operand

    def _scalar(self, operand: Value | None, like: Node | None = None) -> float:
        array = self._array(operand)
        if like is not None and like.dtype != array.dtype:
            raise Unsupported(f"its types disagree, being {like.dtype} and {array.dtype}")
        if array.size != 1 or array.dtype.kind in "OcS":
            raise Unsupported(f"it has a constant of shape {array.shape}, and needs one number")
        return as_number(array, "its constant")
