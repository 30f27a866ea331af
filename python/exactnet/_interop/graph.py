"""A model as a graph of the few operations that networks have. PyTorch and ONNX are read into it.

No operation changes the order in which a tensor's numbers are stored, so a column of the network
is one position in that order, whatever the shape.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from .._activation.activation import Activation
from .._arithmetic.format import Format
from .._base.arrays import Array, convert
from .._base.errors import InputError

SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
# In one tensor, with its batch.
_MOST_NUMBERS = 2**26

# What both readers say of an operation that no network has.
A_CONVOLUTION = "it is a convolution, and a network's layers are fully connected"
A_JOIN = "it joins two branches; a network is a chain"
OF_NO_KNOWN_KIND = (
    "it is not a fully connected layer, an activation, arithmetic with a constant or a change of "
    "shape"
)

Shape = tuple[int, ...]


class Unsupported(Exception):
    """What is wrong with an operation. `blaming` adds where it is."""


class Misfit(Unsupported):
    """An operation does not fit the shape of its tensor."""


class Unrunnable(Misfit):
    """It fits so badly that a runtime fails too."""


@contextmanager
def blaming(where: str) -> Iterator[None]:
    try:
        yield
    except (Unsupported, InputError) as error:
        raise InputError(f"{where} is not supported: {error}") from None


@dataclass(frozen=True, eq=False)
class Node:
    """A tensor that depends on the model's input. `where` names what computed it.

    | kind | operands | more |
    |---|---|---|
    | "input" | none | |
    | "same" | a node | It has another shape or type. A cast may be one that `saturates`. |
    | "affine" | a node, weights shaped (outputs, inputs), and a bias unless one may follow | |
    | a key of `SIGNS` | two, of which one may be a constant | |
    | "function" | one or two | `template` is a formula, with `{}` for each operand. |
    """

    kind: str
    operands: tuple["Node | Array", ...] = field(repr=False)
    shape: Shape
    dtype: np.dtype[Any]
    where: str
    template: str = ""
    saturates: bool = False

    @property
    def format(self) -> Format:
        return Format(_floating(self.dtype), overflow="saturate" if self.saturates else None)

    @property
    def parents(self) -> list["Node"]:
        return [each for each in self.operands if isinstance(each, Node)]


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
    if min(shape, default=1) < 1 or math.prod(shape) > _MOST_NUMBERS or len(shape) > 32:
        raise InputError(
            f"the model's input has shape {shape}; it must hold 1 to {_MOST_NUMBERS:,} numbers"
        )
    return Node("input", (), shape, dtype, "the input")


def rearranged(x: Node, move: Callable[[Array], Array], where: str) -> Node:
    """`move` does to an array of positions what the operation does to `x`."""
    positions = np.arange(math.prod(x.shape), dtype=np.int32)
    try:
        moved = move(positions.reshape(x.shape))
    except Exception as error:  # It is a library's code, with the model's arguments.
        raise Unrunnable(f"it does not fit a tensor of shape {x.shape} ({error})") from None
    if not np.array_equal(moved.ravel(), positions):
        raise Unsupported("it reorders the values or selects among them")
    return Node("same", (x,), moved.shape, x.dtype, where)


def cast(x: Node, dtype: np.dtype[Any], where: str, saturates: bool = False) -> Node:
    return Node("same", (x,), x.shape, _floating(dtype), where, saturates=saturates)


def affine(x: Node, weights: Array, where: str, axis: int = -1) -> Node:
    """The product along `axis`, with weights shaped (outputs, inputs). A bias may be added next."""
    _require_type(x, weights)
    if weights.ndim != 2 or not weights.size:
        raise Unsupported(f"its weights have shape {weights.shape}, and must be a matrix")
    if not x.shape or x.shape[axis] != weights.shape[1]:
        raise Unrunnable(f"it takes {weights.shape[1]} values, but is given the shape {x.shape}")
    if axis != -1 and x.shape[-1] != 1:
        raise Unsupported(f"it multiplies {x.shape[-1]} columns at once")
    shape = list(x.shape)
    shape[axis] = len(weights)
    if math.prod(shape) > _MOST_NUMBERS:
        raise Unsupported(f"its result has more than {_MOST_NUMBERS:,} numbers")
    return Node("affine", (x, weights), tuple(shape), x.dtype, where)


def linear(x: Node, weights: Array, bias: Array | None, where: str) -> Node:
    """A whole layer, which no later addition is part of."""
    product = affine(x, weights, where)
    return arithmetic("add", product, np.zeros((), x.dtype) if bias is None else bias, where)


def arithmetic(kind: str, left: Node | Array, right: Node | Array, where: str) -> Node:
    """`kind` is a key of `SIGNS`. A constant that is added to a bare product is its bias."""
    node = _combined(kind, (left, right), where)
    x, other = (left, right) if isinstance(left, Node) else (right, left)
    assert isinstance(x, Node)
    is_bare_product = x.kind == "affine" and len(x.operands) == 2
    if kind == "add" and is_bare_product and not isinstance(other, Node):
        weights = x.operands[1]
        bias = np.broadcast_to(columns(other, node.shape, weights.shape[0]), weights.shape[0])
        return replace(x, operands=(*x.operands, bias), shape=node.shape)
    return node


def function(template: str, *operands: Node | Array, where: str) -> Node:
    return replace(_combined("function", operands, where), template=template)


def parameter_format(x: Node) -> Format:
    """A kernel holds plain numbers in float32, even beside 16 bits, unless it works in float64."""
    return Format("float64" if x.dtype == np.float64 else "float32")


def call(name: str, x: Node, *parameters: float, where: str) -> Node:
    """A named function."""
    held = parameter_format(x).round(parameters)
    return function(f"{name}({', '.join(['{}', *map(decimal, held)])})", x, where=where)


def clamped(x: Node, low: float | None, high: float | None, where: str) -> Node:
    fmt = Format(_floating(x.dtype))
    low = -math.inf if low is None else float(fmt.round(low))
    high = math.inf if high is None else float(fmt.round(high))
    if -math.inf < low < high < math.inf:
        ends = () if (low, high) == (0, 6) else (low, high)
        return call("hardtanh" if ends else "relu6", x, *ends, where=where)
    if low != -math.inf:
        x = call("max", x, low, where=where) if low else call("relu", x, where=where)
    return x if high == math.inf else call("min", x, high, where=where)


def power(x: Node, exponent: float, where: str) -> Node:
    if not float(exponent).is_integer():
        raise Unsupported(f"its exponent, {exponent}, is not an integer")
    if exponent == -1:
        return call("reciprocal", x, where=where)
    if exponent < 0:
        # The formula would be NaN at zero, where a kernel gives an infinity.
        raise Unsupported("its exponent is negative; take the reciprocal of a positive power")
    return function(f"({{}} ** {int(exponent)})", x, where=where)


def negated(x: Node, where: str) -> Node:
    return arithmetic("multiply", x, np.array(-1).astype(x.dtype), where)


def batch_norm(
    x: Node, mean: Array, variance: Array, epsilon: float, scale: Array, shift: Array, where: str
) -> Node:
    """`(x - mean) / sqrt(variance + epsilon) * scale + shift`, with channels along axis 1."""
    for each in (mean, variance, scale, shift):
        _require_type(x, each)
        if each.shape != (x.shape[1:2] or (1,)):
            raise Unrunnable(f"it has {each.size} channels, but is given the shape {x.shape}")
    fmt = Format(x.dtype)
    deviation = Activation("sqrt", fmt)(fmt.add(variance, fmt.round(epsilon)))
    steps = {"subtract": mean, "divide": deviation, "multiply": scale, "add": shift}
    for kind, values in steps.items():
        x = arithmetic(kind, x, values.reshape(-1, *[1] * (len(x.shape) - 2)), where)
    return x


def columns(constant: Array, shape: Shape, width: int) -> Array:
    """One value for all columns, or one for each, from a constant that broadcasts to `shape`."""
    if constant.size == 1:
        return constant.reshape(())
    rows = np.broadcast_to(constant, shape).reshape(-1, width)
    if rows.tobytes() != rows[0].tobytes() * len(rows):
        raise Unsupported("its constant differs from one point of a batch to the next")
    return np.asarray(rows[0])


def decimal(value: Array | float) -> str:
    """The number exactly, for a formula."""
    number = float(convert(np.asarray(value), np.float64))
    if not math.isfinite(number):
        raise Unsupported(f"it has the constant {number}")
    return str(Decimal(number)).lower()


def _combined(kind: str, operands: tuple[Node | Array, ...], where: str) -> Node:
    nodes = [each for each in operands if isinstance(each, Node)]
    shapes = [each.shape for each in operands]
    for each in operands:
        _require_type(nodes[0], each)
    listed = " and ".join(map(str, shapes))
    message = f"the shapes {listed} do not give one result for each value"
    try:
        shape = np.broadcast_shapes(*shapes)
    except (ValueError, RuntimeError):
        raise Unrunnable(message) from None
    if any(math.prod(shape) != math.prod(each.shape) for each in nodes):
        raise Misfit(message)
    return Node(kind, operands, shape, nodes[0].dtype, where)


def _require_type(x: Node, other: Node | Array) -> None:
    if other.dtype != _floating(x.dtype):
        raise Unsupported(f"its types disagree, being {x.dtype} and {other.dtype}")


def _floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if "float" not in dtype.name:
        raise Unsupported(f"it works in {dtype}, which is not a floating-point type")
    return dtype
