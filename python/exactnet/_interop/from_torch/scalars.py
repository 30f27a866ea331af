"""Arithmetic between a tensor and a scalar, whose rounding is measured in PyTorch.

Where it rounds depends on the operation, the order of the operands, the kind of number and the
device. On a CPU in float16, `x - 0.1` rounds the number first, and `x * 0.1` rounds the product to
float32 and then again.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ... import _native
from ..._activation.activation import Activation
from ..._arithmetic.frameworks import to_tensor
from ..._base.arrays import Array, as_array, as_doubles
from ..._base.errors import InputError
from ..._base.extras import require
from ..._network.network import Network
from ..model import flat, graph, products
from ..model.graph import Node, Unsupported
from ..model.spelled import spellings

# The real call, as a function of the tensor that depends on the model's input.
_Kernel: TypeAlias = Callable[[Any], Any]
# One way to compute it.
_Candidate: TypeAlias = Callable[[Node], Node]
# PyTorch splits longer tensors among threads, which may be set to flush subnormals.
_MOST_FOR_ONE_THREAD = 2**14
# A format of up to this many bits has few enough values to try them all.
_MOST_BITS = 16


def number(value: Any) -> float:
    if isinstance(value, Node) or (array := as_array(value, "a constant")).size != 1:
        raise Unsupported("one of its operands must be a constant scalar")
    return float(array.item())


def narrowed(value: Any, x: Node) -> Array:
    """The number in the type of `x`. PyTorch converts to 16 bits through float32."""
    return np.asarray(x.format.round(graph.parameter_format(x).round(value)))


def arithmetic(
    kind: str, x: Node, value: float, is_first: bool, kernel: _Kernel, where: str
) -> Node:
    wide = graph.parameter_format(x)
    held = np.asarray(wide.round(value))
    if kind == "add" and narrowed(held, x) != held:
        # A compiled model does not round the number. The bounds allow that in a shift, not a bias.
        x = products.closed(x)

    def direct(constant: Array, x: Node) -> Node:
        left, right = (constant, x) if is_first else (x, constant)
        return graph.arithmetic(kind, left, right, where)

    def times(constant: Array, x: Node) -> Node:
        return graph.arithmetic("multiply", x, constant, where)

    def both(operation: Callable[[Array, Node], Node], constant: Array) -> list[_Candidate]:
        in_float32 = partial(_widely, partial(operation, constant), where)
        return [partial(operation, narrowed(constant, x)), in_float32]

    candidates = both(direct, held)
    if kind == "divide" and not is_first and held:
        # As on a GPU.
        candidates += both(times, np.asarray(Activation("reciprocal", wide)(held)))
    return _measured(candidates, x, kernel)


def power(x: Node, exponent: float, kernel: _Kernel, where: str) -> Node:
    """PyTorch computes a cube and an inverse square from products."""

    def plain(x: Node) -> Node:
        return graph.power(x, exponent, where)

    def square(x: Node) -> Node:
        return graph.arithmetic("multiply", x, x, where)

    def cube(x: Node) -> Node:
        return graph.arithmetic("multiply", square(x), x, where)

    def inverse_square(x: Node) -> Node:
        return graph.call("reciprocal", square(x), where=where)

    def inverse_square_rounded_once(x: Node) -> Node:
        # A formula is NaN where it divides by zero. This one overflows there, even in float32.
        return graph.function("reciprocal(max({} ** 2, 1e-45))", x, where)

    if exponent == -2:
        return _measured([inverse_square, inverse_square_rounded_once], x, kernel)
    if exponent == 3 and x.format.bits <= _MOST_BITS:
        return _measured([plain, cube], x, kernel)
    return plain(x)


def _widely(candidate: _Candidate, where: str, x: Node) -> Node:
    wide = graph.cast(x, graph.parameter_format(x).dtype, where)
    return graph.cast(candidate(wide), x.dtype, where)


def _measured(candidates: list[_Candidate], x: Node, kernel: _Kernel) -> Node:
    """The first candidate that matches the kernel at every input, or above 16 bits on a sample."""
    fmt, patterns = x.format, np.arange(2**_MOST_BITS)[: 2**x.format.bits]
    if fmt.bits > _MOST_BITS:
        patterns = np.random.default_rng(0).integers(2**fmt.bits, size=2**12, dtype="u8")
    inputs = fmt.from_bits(patterns)
    # A network has one zero, and takes no NaN.
    inputs = np.append(inputs[abs(as_doubles(inputs, "the inputs")) > 0], np.zeros(1, x.dtype))
    parts = to_tensor(inputs).split(_MOST_FOR_ONE_THREAD)
    try:
        real = _native.with_ieee_arithmetic(lambda: require("torch").cat([*map(kernel, parts)]))
    except (RuntimeError, TypeError, OverflowError) as error:
        raise Unsupported(f"PyTorch cannot compute it ({error})") from None
    for candidate in candidates:
        with suppress(InputError):
            ours = as_doubles(_network(candidate(graph.source((1,), x.dtype)))(inputs), "results")
            if np.array_equal(ours.ravel(), as_doubles(real, "its result"), equal_nan=True):
                return candidate(x)
    raise Unsupported(f"PyTorch rounds it in {x.dtype} in a way that a network cannot express")


def _network(output: Node) -> Network:
    operations = flat.flattened(output, spellings(output, lambda _: False))
    texts = [it.details["text"] for it in operations if it.kind == "activation"] or ["identity"]
    activations = {text: Activation(text, output.format) for text in texts}
    return Network._wrap(flat.native_network(operations, 1, activations, None))
