"""One node of an ONNX graph: its attributes and operands, and running it on plain arrays."""

from typing import Any, TypeAlias, cast

import numpy as np

from ..._base.arrays import Array, as_number
from ..._base.errors import ExactnetError
from ..._base.extras import require
from ..model.graph import NEEDS_A_CONSTANT, Node, Unsupported
from ..model.heads import Label

Value: TypeAlias = Node | Label | Array

OF_ML_DOMAIN = ("Scaler", "ZipMap", "ArrayFeatureExtractor", "LabelEncoder")


def element_type(code: int) -> np.dtype[Any]:
    try:
        return cast("np.dtype[Any]", require("onnx").helper.tensor_dtype_to_np_dtype(code))
    except (KeyError, TypeError):
        raise Unsupported(f"{code!r} is not the number of a tensor's type") from None


class Operation:
    """One node of an ONNX graph, with the values of its inputs. An omitted one is None."""

    def __init__(self, node: Any, operands: list[Value | None], opset: int, where: str) -> None:
        self.node, self.opset, self.where = node, opset, where
        # Protobuf returns bytes for a name that is not UTF-8.
        self.kind = str(node.op_type)
        self.attributes = {each.name: each for each in node.attribute}
        self.operands = list(operands)
        while self.operands and self.operands[-1] is None:
            self.operands.pop()

    def evaluated(self, arrays: list[Array | None]) -> list[Array]:
        """Like `evaluate`, but reports a failure as a fault of the model."""
        try:
            return self.evaluate(arrays)
        except ExactnetError:
            raise
        except Exception as error:  # onnx raises many kinds of error for an invalid node.
            raise Unsupported(f"it cannot be evaluated ({error})") from None

    def evaluate(self, arrays: list[Array | None]) -> list[Array]:
        """Run the node in ONNX's own reference implementation."""
        onnx = require("onnx")
        if self.kind == "Constant" and "value" in self.attributes:
            return [np.asarray(onnx.numpy_helper.to_array(self.attributes["value"].t))]
        names = ["" if it is None else f"input{index}" for index, it in enumerate(arrays)]
        results = [f"result{index}" for index in range(len(self.node.output))]
        domain = "ai.onnx.ml" if self.kind in OF_ML_DOMAIN else ""
        node = onnx.helper.make_node(self.kind, names, results, domain=domain)
        node.attribute.extend(self.node.attribute)
        given = {name: it for name, it in zip(names, arrays, strict=True) if name}
        ports = (
            [onnx.helper.make_empty_tensor_value_info(it) for it in each]
            for each in (given, results)
        )
        opsets = {"": self.opset, "ai.onnx.ml": 4}
        evaluator = require("onnx.reference").ReferenceEvaluator(
            onnx.helper.make_graph([node], "node", *ports), opsets=opsets
        )
        with np.errstate(all="ignore"):
            return [np.asarray(each) for each in evaluator.run(None, given)]

    def rewritten(self, operands: list[Value | None], opset: int, keeping: str = "") -> "Operation":
        """The same node with other operands, and at most one of its attributes."""
        node = require("onnx").helper.make_node(self.kind, [], self.node.output)
        node.attribute.extend(each for each in self.node.attribute if each.name == keeping)
        return Operation(node, operands, opset, self.where)

    def integers(self, name: str, default: list[int]) -> list[int]:
        return list(self.attributes[name].ints) if name in self.attributes else default

    def text(self, name: str, default: str) -> str:
        given = self.attributes[name].s if name in self.attributes else b""
        return str(given.decode(errors="replace")) or default

    def target(self) -> np.dtype[Any]:
        """The type that it casts to."""
        if self.kind == "CastLike" and isinstance(like := self.operands[-1], Node | np.ndarray):
            return like.dtype
        return element_type(int(self.number("to", 0)))

    def saturates(self) -> bool:
        return self.target().name.startswith("float8") and bool(self.number("saturate", 1))

    def number(self, name: str, default: float) -> float:
        """An attribute. As in a file, a default that is not an integer is a float32."""
        if (attribute := self.attributes.get(name)) is None:
            return default if isinstance(default, int) else float(np.float32(default))
        if attribute.type == attribute.INT:
            return int(attribute.i)
        if attribute.type != attribute.FLOAT or not np.isfinite(attribute.f):
            raise Unsupported(f"its {name} is not a finite number")
        return float(attribute.f)

    def require(self, name: str, value: float) -> None:
        if (found := self.number(name, value)) != float(np.float32(value)):
            raise Unsupported(f"its {name} is {found}, but must be {value}")

    def array(self, operand: Value | None) -> Array:
        if not isinstance(operand, np.ndarray):
            raise Unsupported(NEEDS_A_CONSTANT)
        return operand

    def tensor(self, operand: Value | None) -> Node | Array:
        return operand if isinstance(operand, Node) else self.array(operand)

    def scalar(self, operand: Value | None, like: Node | None = None) -> float:
        array = self.array(operand)
        if like is not None and like.dtype != array.dtype:
            raise Unsupported(f"its types disagree: {like.dtype} and {array.dtype}")
        if array.size != 1 or array.dtype.kind in "OcS":
            raise Unsupported(f"it has a constant of shape {array.shape}, but needs one number")
        return as_number(array, "its constant")
