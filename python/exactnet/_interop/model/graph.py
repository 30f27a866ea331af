"""A model as a graph of tensors, into which PyTorch and ONNX are read.

This module defines its nodes, the operations that move values, and the elementwise operations.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Array, as_doubles, convert
from ..._base.errors import InputError

SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
NO_SUCH_OPERATION = "a network has no such operation"
NEEDS_A_CONSTANT = "one of its operands must be a constant"
# The limit on one tensor, its batch included.
MOST_NUMBERS = 2**26

Shape = tuple[int, ...]


class Unsupported(Exception):
    """Why an operation is not supported. `blaming` adds its location."""


class Unrunnable(Unsupported):
    """An operation is invalid for its tensors, so a runtime would fail too."""


@contextmanager
def blaming(where: str) -> Iterator[None]:
    try:
        yield
    except (Unsupported, InputError) as error:
        raise InputError(f"{where} is not supported: {error}") from None


@dataclass(frozen=True, eq=False)
class Node:
    """A tensor that depends on the model's input. `where` names what computed it.

    | kind | operands | `details` |
    |---|---|---|
    | "input" | none | |
    | "same" | a node, of another shape or type | whether a cast `saturates` |
    | "select" | nodes, and then a list of constants | `sources`, which count through them all |
    | a key of `SIGNS`, "minimum" or "maximum" | two that broadcast; one may be a constant | |
    | "function" | a node | `template`, a formula with `{}` for the operand |
    | "layer" | a node, a row of weights for each output, and perhaps a bias | its windows |
    | "greatest", "softmax", "normalise" | a node, which is taken in rows | the core's fields |
    | "product" | two nodes | the core's fields |
    """

    kind: str
    operands: tuple["Node | Array", ...] = field(repr=False)
    shape: Shape
    dtype: np.dtype[Any]
    where: str
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        require_size(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def format(self) -> Format:
        overflow = "saturate" if self.details.get("saturates") else None
        return Format(_floating(self.dtype), overflow=overflow)

    @property
    def template(self) -> str:
        return str(self.details.get("template", ""))

    @property
    def parents(self) -> list["Node"]:
        return [each for each in self.operands if isinstance(each, Node)]

    @property
    def constants(self) -> list[Array]:
        return [each for each in self.operands if not isinstance(each, Node)]

    @property
    def is_narrowing(self) -> bool:
        """Whether it is a cast that may round."""
        if self.kind != "same" or (source := self.parents[0].dtype) == self.dtype:
            return False
        return self.dtype.itemsize <= source.itemsize

    @property
    def unshaped(self) -> "Node":
        """The earliest node that differs from this one only in shape."""
        node = self
        while node.kind == "same" and node.parents[0].dtype == node.dtype:
            node = node.parents[0]
        return node


def require_size(shape: Sequence[int]) -> None:
    if min(shape, default=1) < 1 or math.prod(shape) > MOST_NUMBERS or len(shape) > 32:
        raise Unsupported(
            f"it has the shape {tuple(shape)}; a tensor must contain 1 to {MOST_NUMBERS:,} numbers"
        )


def in_order(output: Node) -> list[Node]:
    """The nodes that the output depends on, each after its parents."""
    parents: dict[Node, list[Node]] = {}
    waiting = [output]
    while waiting:
        if (node := waiting.pop()) not in parents:
            parents[node] = node.parents
            waiting += node.parents
    return list(TopologicalSorter(parents).static_order())


def source(shape: Shape, dtype: np.dtype[Any]) -> Node:
    with blaming("the model's input"):
        return Node("input", (), shape, dtype, "the input")


def reshaped(x: Node, shape: Sequence[int]) -> Node:
    return Node("same", (x,), tuple(shape), x.dtype, x.where)


def cast(x: Node, dtype: np.dtype[Any], where: str, saturates: bool = False) -> Node:
    return Node("same", (x,), x.shape, _floating(dtype), where, {"saturates": saturates})


def moved(operands: Sequence[Node | Array], move: Callable[..., Array], where: str) -> Node:
    """`move` does to arrays of positions what the operation does to the operands."""
    (result,) = moved_apart(operands, lambda *positions: [move(*positions)], where)
    return result


def moved_apart(
    operands: Sequence[Node | Array], move: Callable[..., Sequence[Array]], where: str
) -> list[Node]:
    """Like `moved`, for an operation with several results. Consecutive moves are merged."""
    first = next(each for each in operands if isinstance(each, Node))
    parts: list[Node | Array] = []

    def positions(operand: Node | Array) -> Array:
        origin = operand.unshaped if isinstance(operand, Node) else operand
        if isinstance(origin, Node) and origin.kind == "select":
            within = np.concatenate([positions(each).ravel() for each in origin.operands])
            return np.asarray(within[origin.details["sources"]]).reshape(operand.shape)
        index = next((at for at, part in enumerate(parts) if part is origin), len(parts))
        if index == len(parts):
            parts.append(origin)
        start = sum(part.size for part in parts[:index])
        return np.arange(start, start + operand.size).reshape(operand.shape)

    for each in operands:
        require_type(first, each)
    given = [positions(each) for each in operands]
    try:
        results = move(*given)
    except (Unsupported, InputError):
        raise
    except Exception as error:  # It is a library's code, with the model's arguments.
        raise Unrunnable(f"it does not fit a tensor of shape {first.shape} ({error})") from None
    return [_selection(parts, np.asarray(each, np.int64), where) for each in results]


def _selection(parts: list[Node | Array], positions: Array, where: str) -> Node:
    """A selection that keeps only the parts that are used, and each distinct constant once."""
    require_size(positions.shape)
    first = next(each for each in parts if isinstance(each, Node))
    sources, values = np.full(positions.size, -1), np.zeros(positions.size)
    nodes: list[Node] = []
    places = positions.ravel()
    for part in parts:
        is_own = (places >= 0) & (places < part.size)
        if not isinstance(part, Node):
            values[is_own] = as_doubles(part.ravel()[places[is_own]], "its constant")
        elif is_own.any():
            sources[is_own] = places[is_own] + sum(node.size for node in nodes)
            nodes.append(part)
        places = places - part.size
    constants, which = np.unique(values[sources < 0], return_inverse=True)
    # Even a node that has only constants needs an operand.
    nodes = nodes or [first]
    sources[sources < 0] = which + sum(node.size for node in nodes)
    if len(nodes) == 1 and np.array_equal(sources, np.arange(nodes[0].size)):
        return reshaped(nodes[0], positions.shape)
    operands: tuple[Node | Array, ...] = (*nodes, convert(constants, first.dtype))
    return Node("select", operands, positions.shape, first.dtype, where, {"sources": sources})


def transposed(x: Node, axes: Sequence[int], where: str) -> Node:
    return moved([x], lambda positions: positions.transpose(axes), where)


def broadcast(operand: Node | Array, shape: Shape, beside: Node, where: str) -> Node:
    """The result is a node, even if the operand is a constant."""
    require_size(shape)
    return moved([operand, beside], lambda own, _: np.broadcast_to(own, shape), where)


def arithmetic(kind: str, left: Node | Array, right: Node | Array, where: str) -> Node:
    """`kind` is a key of `SIGNS`, "minimum" or "maximum"."""
    x, other = (left, right) if isinstance(left, Node) else (right, left)
    if not isinstance(x, Node):
        raise Unsupported("it computes with constants alone")
    require_type(x, other)
    try:
        shape = np.broadcast_shapes(left.shape, right.shape)
    except (ValueError, RuntimeError):
        raise Unrunnable(f"the shapes {left.shape} and {right.shape} do not broadcast") from None
    if kind == "add" and not isinstance(other, Node) and (layer := _with_bias(x, other, shape)):
        return layer
    if kind not in SIGNS and not isinstance(other, Node) and other.size == 1:
        low, high = (other.item(), None) if kind == "maximum" else (None, other.item())
        return reshaped(clamped(x, low, high, where), shape)
    operands = tuple(
        broadcast(each, shape, x, where)
        if isinstance(each, Node) and each.size != math.prod(shape)
        else each
        for each in (left, right)
    )
    return Node(kind, operands, shape, x.dtype, where)


def _with_bias(x: Node, constant: Array, shape: Shape) -> Node | None:
    """If `x` is a layer without a bias, one added constant for each output becomes its bias."""
    layer = x.unshaped
    if layer.kind != "layer" or len(layer.operands) > 2 or layer.size != math.prod(shape):
        return None
    rows = np.broadcast_to(constant, shape).reshape(-1, layer.operands[1].shape[0])
    if not (np.isfinite(as_doubles(rows, "its constant")).all() and (rows == rows[0]).all()):
        return None
    return replace(layer, operands=(*layer.operands, rows[0]), shape=shape)


def function(template: str, x: Node, where: str) -> Node:
    return Node("function", (x,), x.shape, _floating(x.dtype), where, {"template": template})


def parameter_format(x: Node) -> Format:
    """A kernel keeps scalars in float32, even for 16-bit tensors, unless it works in float64."""
    return Format("float64" if x.dtype == np.float64 else "float32")


def call(name: str, x: Node, *parameters: float, where: str) -> Node:
    """A named function."""
    held = parameter_format(x).round(parameters)
    return function(f"{name}({', '.join(['{}', *map(decimal, held)])})", x, where)


def clamped(x: Node, low: float | None, high: float | None, where: str) -> Node:
    """The limits stay in a kernel's scalar format, since rounding the result rounds them too."""
    fmt = parameter_format(x)
    low = -math.inf if low is None else float(fmt.round(float(low)))
    high = math.inf if high is None else float(fmt.round(float(high)))
    if -math.inf < low < high < math.inf:
        ends = () if (low, high) == (0, 6) else (low, high)
        return call("hardtanh" if ends else "relu6", x, *ends, where=where)
    if low != -math.inf:
        x = call("max", x, low, where=where) if low else call("relu", x, where=where)
    return x if high == math.inf else call("min", x, high, where=where)


def power(x: Node, exponent: float, where: str) -> Node:
    if name := {-1: "reciprocal", 0.5: "sqrt", -0.5: "rsqrt"}.get(exponent):
        return call(name, x, where=where)
    if not float(exponent).is_integer():
        raise Unsupported(f"its exponent, {exponent}, is neither an integer nor 0.5 or -0.5")
    if exponent < 0:
        # The formula would be NaN at zero, where a kernel returns an infinity.
        raise Unsupported("its exponent is negative; take the reciprocal of a positive power")
    return function(f"({{}} ** {int(exponent)})", x, where)


def negated(x: Node, where: str) -> Node:
    return arithmetic("multiply", x, np.array(-1).astype(x.dtype), where)


def leaky(x: Node, slopes: Array, where: str) -> Node:
    """A leaky ReLU. With several slopes it is a sum, one of whose terms is always zero."""
    if slopes.size == 1:
        return call("leaky_relu", x, float(slopes.item()), where=where)
    below = arithmetic("multiply", clamped(x, None, 0, where), slopes, where)
    return arithmetic("add", clamped(x, 0, None, where), below, where)


def with_number(kind: str, x: Node, number: float, where: str) -> Node:
    """Arithmetic with a scalar in a kernel's scalar format, which may be wider than that of `x`."""
    held = np.asarray(parameter_format(x).round(number))
    if x.format.round(held) == held:
        return arithmetic(kind, x, convert(held, x.dtype), where)
    return cast(arithmetic(kind, cast(x, held.dtype, where), held, where), x.dtype, where)


def decimal(value: Array | float) -> str:
    """The number exactly, for a formula."""
    number = float(convert(np.asarray(value), np.float64))
    if not math.isfinite(number):
        raise Unsupported(f"it has the constant {number}")
    return str(Decimal(number)).lower()


def require_type(x: Node, other: Node | Array) -> None:
    if other.dtype != _floating(x.dtype):
        raise Unsupported(f"its types disagree: {x.dtype} and {other.dtype}")


def _floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if "float" not in dtype.name:
        raise Unsupported(f"it works in {dtype}, which is not a floating-point type")
    return dtype
