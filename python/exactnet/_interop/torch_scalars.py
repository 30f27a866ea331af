"""PyTorch's arithmetic with one number, which is measured.

Where it rounds depends on the operation, the order of the operands, the kind of number and the
device. On a CPU in float16, `x - 0.1` rounds the number first, `x * 0.1` rounds the product to
float32 and then again, and `3 / x` multiplies by a rounded reciprocal.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.frameworks import to_tensor
from .._base.arrays import Array, as_array
from .._base.extras import require
from . import graph, stepwise
from .graph import Node, Unsupported

# The real call, as a function of the tensor that depends on the model's input.
Kernel: TypeAlias = Callable[[Any], Any]
# One way to compute it.
Reading: TypeAlias = Callable[[Node], Node]
# PyTorch gives longer tensors to other threads, which may be set to flush subnormals.
_MOST_FOR_ONE_THREAD = 2**14


def narrowed(number: Any, x: Node) -> Array:
    """The number in the type of `x`. PyTorch reaches 16 bits by way of float32."""
    return np.asarray(x.format.round(graph.parameter_format(x).round(number)))


def arithmetic(kind: str, x: Node, number: Any, is_first: bool, kernel: Kernel, where: str) -> Node:
    wide = graph.parameter_format(x)
    held = np.asarray(wide.round(number))

    def direct(constant: Array, x: Node) -> Node:
        left, right = (constant, x) if is_first else (x, constant)
        return graph.arithmetic(kind, left, right, where)

    def times(constant: Array, x: Node) -> Node:
        return graph.arithmetic("multiply", x, constant, where)

    def after_reciprocal(reading: Reading, x: Node) -> Node:
        return reading(graph.call("reciprocal", x, where=where))

    def both(operation: Callable[[Array, Node], Node], constant: Array) -> list[Reading]:
        in_float32 = partial(_widely, partial(operation, constant), where)
        return [partial(operation, narrowed(constant, x)), in_float32]

    readings = both(direct, held)
    if kind == "divide" and is_first:
        readings[:0] = [partial(after_reciprocal, each) for each in both(times, held)]
    elif kind == "divide":
        # As on a GPU.
        readings += both(times, np.asarray(Activation("reciprocal", wide)(held)))
    return _measured(readings, x, kernel)


def power(x: Node, exponent: float, kernel: Kernel, where: str) -> Node:
    """PyTorch computes a cube and an inverse square from products."""

    def plain(x: Node) -> Node:
        return graph.power(x, exponent, where)

    def square(x: Node) -> Node:
        return graph.arithmetic("multiply", x, x, where)

    def cube(x: Node) -> Node:
        return graph.arithmetic("multiply", square(x), x, where)

    def inverse_square(x: Node) -> Node:
        return graph.call("reciprocal", square(x), where=where)

    if exponent == -2:
        return _measured([inverse_square, partial(_widely, inverse_square, where)], x, kernel)
    if exponent == 3 and x.format.bits <= stepwise.MOST_BITS:
        return _measured([plain, cube, partial(_widely, cube, where)], x, kernel)
    return plain(x)


def _widely(reading: Reading, where: str, x: Node) -> Node:
    wide = graph.cast(x, graph.parameter_format(x).dtype, where)
    return graph.cast(reading(wide), x.dtype, where)


def _measured(readings: list[Reading], x: Node, kernel: Kernel) -> Node:
    """The first reading that gives what the kernel gives."""
    inputs = stepwise.inputs(x.format)
    parts = to_tensor(inputs).split(_MOST_FOR_ONE_THREAD)
    try:
        real = _native.with_ieee_arithmetic(lambda: require("torch").cat([*map(kernel, parts)]))
    except (RuntimeError, TypeError, OverflowError) as error:
        raise Unsupported(f"PyTorch cannot compute it ({error})") from None
    for reading in readings:
        _, *nodes = graph.in_order(reading(graph.source(inputs.shape, x.dtype)))
        if stepwise.agree(stepwise.results(nodes, inputs), as_array(real, "its result")):
            return reading(x)
    raise Unsupported(f"PyTorch rounds it in {x.dtype} in a way that no steps express")
