"""The operations of a model that multiply matrices, and convolutions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Array, as_doubles
from . import graph
from .graph import Node, Unrunnable, Unsupported

# The windows of a layer that takes one row at a time.
ROW_WINDOWS: dict[str, Any] = {
    "groups": 1,
    **dict.fromkeys(("input", "output", "kernel", "stride", "dilation"), (1, 1)),
    "padding": (0, 0),
}


class Window(NamedTuple):
    """How a convolution or a pooling moves along one axis, which is padded at both ends."""

    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    # Whether a last window may reach past the padding.
    rounds_up: bool = False

    def count(self, size: int) -> int:
        if min(self[:3]) < 1 or min(self[3:5]) < 0:
            raise Unrunnable(f"it has the impossible {self}")
        room = size + self.before + self.after - self.dilation * (self.kernel - 1) - 1
        count = (room + (self.stride - 1) * self.rounds_up) // self.stride + 1
        count -= self.rounds_up and (count - 1) * self.stride >= size + self.before
        if count < 1:
            raise Unrunnable(f"its kernel is longer than the {size} values of an axis")
        graph.require_size((count, self.kernel))
        return count

    def taps(self, size: int) -> Array:
        """A row of places for each window. Those in the padding lie outside the axis."""
        starts = np.arange(self.count(size)) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation


def swapped(x: Node | Array, where: str) -> Node | Array:
    """Swaps the last two axes."""
    if len(x.shape) < 2:
        raise Unrunnable(f"it needs a matrix, but is given the shape {x.shape}")
    axes = [*range(len(x.shape) - 2), -1, -2]
    return graph.transposed(x, axes, where) if isinstance(x, Node) else x.transpose(axes)


def layer(x: Node, weights: Array, where: str) -> Node:
    """The product along the last axis, with a row of weights for each output. A bias may follow."""
    graph.require_type(x, weights)
    if not x.shape or x.shape[-1] != weights.shape[1]:
        raise Unrunnable(f"it takes {weights.shape[1]} values, but is given the shape {x.shape}")
    shape = (*x.shape[:-1], len(weights))
    return Node("layer", (x, weights), shape, x.dtype, where, ROW_WINDOWS)


def matmul(a: Node | Array, b: Node | Array, where: str) -> Node:
    """Like `numpy.matmul`. If one factor is a single constant matrix, the result is a layer."""
    if not isinstance(x := a if isinstance(a, Node) else b, Node):
        raise Unsupported("neither of its factors depends on the input")
    if not (a.shape and b.shape and a.size and b.size):
        raise Unrunnable(f"it cannot multiply the shapes {a.shape} and {b.shape}")
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.shape[1:] else ()
    a = a if rows else _shaped(a, (1, *a.shape))
    b = b if columns else _shaped(b, (*b.shape, 1))
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise Unrunnable(f"the shapes {a.shape} and {b.shape} do not broadcast") from None
    b, shape = swapped(b, where), (*batch, *rows, *columns)
    for own, other in ((a, b), (b, a)):
        if isinstance(own, Node) and (weights := _one_matrix(other)) is not None:
            y = layer(graph.broadcast(own, batch + own.shape[-2:], x, where), weights, where)
            y = y if own is a else graph.transposed(y, [*range(len(batch)), -1, -2], where)
            return graph.reshaped(y, shape)
    if a.shape[-1] != b.shape[-1]:
        raise Unrunnable(f"it takes {b.shape[-1]} values, but is given the shape {a.shape}")
    factors = tuple(graph.broadcast(each, batch + each.shape[-2:], x, where) for each in (a, b))
    sizes = {"rows": a.shape[-2], "columns": b.shape[-2], "terms": a.shape[-1]}
    return Node("product", factors, shape, x.dtype, where, sizes)


def _shaped(x: Node | Array, shape: Sequence[int]) -> Node | Array:
    return graph.reshaped(x, shape) if isinstance(x, Node) else x.reshape(shape)


def _one_matrix(operand: Node | Array) -> Array | None:
    if isinstance(operand, Node):
        return None
    matrices = operand.reshape(-1, *operand.shape[-2:])
    return matrices[0] if len(matrices) == 1 or (matrices == matrices[0]).all() else None


def closed(y: Node) -> Node:
    """Adds a zero bias to a layer that has none, so that a later addition stays a separate step."""
    is_open = y.unshaped.kind == "layer" and len(y.unshaped.operands) == 2
    return graph.arithmetic("add", y, np.zeros((), y.dtype), y.where) if is_open else y


def gemm(
    a: Node | Array, b: Node | Array, c: Node | Array | None, alpha: float, beta: float, where: str
) -> Node:
    """`alpha * (a @ b) + beta * c`."""
    y = matmul(a, b, where)
    if alpha != 1:
        y = graph.with_number("multiply", y, alpha, where)
    if c is None or beta == 0:
        return closed(y)
    if beta == 1:
        return graph.arithmetic("add", y, c, where)
    if isinstance(c, Node):
        return graph.arithmetic("add", y, graph.with_number("multiply", c, beta, where), where)
    # A runtime may keep `beta * c` unrounded, so its rounding error becomes a second term.
    graph.require_type(y, c)
    held, values = graph.parameter_format(y).round(beta), as_doubles(c, "its constant")
    first = as_doubles(y.format.round(Format("float64").mul(values, held)), "its constant")
    if not np.isfinite(first).all():
        raise Unsupported(f"beta times its constant is not finite in {y.format}")
    rest = np.asarray(y.format.round(Format("float64").fma(values, held, -first)))
    if rest.any():
        y = graph.arithmetic("add", closed(y), rest, where)
    return graph.arithmetic("add", y, np.asarray(y.format.round(first)), where)


def convolution(
    x: Node, weights: Array, bias: Array | None, groups: int, windows: list[Window], where: str
) -> Node:
    """`x` is shaped (images, channels, ...), and the weights (outputs, a group's channels, ...)."""
    bias = np.zeros(len(weights), x.dtype) if bias is None else bias
    graph.require_type(x, weights)
    graph.require_type(x, bias)
    if len(windows) not in (1, 2):
        raise Unsupported(f"it has {len(windows)} dimensions, and a convolution may have 1 or 2")
    fits = len(x.shape) == weights.ndim == len(windows) + 2 and bias.shape == weights.shape[:1]
    fits = fits and weights.size > 0 and x.shape[1] == groups * weights.shape[1]
    if not fits or len(weights) % groups:
        raise Unrunnable(f"weights of shape {weights.shape} do not fit the shape {x.shape}")
    counts = [window.count(size) for window, size in zip(windows, x.shape[2:], strict=True)]
    kernel, stride, dilation, padding, *_ = zip(*[Window(1), *windows][-2:], strict=True)
    details = {
        "groups": groups,
        "input": (1, *x.shape[2:])[-2:],
        "output": (1, *counts)[-2:],
        "kernel": kernel,
        "stride": stride,
        "dilation": dilation,
        "padding": padding,
    }
    operands = x, weights.reshape(len(weights), -1), bias
    return Node("layer", operands, (x.shape[0], len(weights), *counts), x.dtype, where, details)
