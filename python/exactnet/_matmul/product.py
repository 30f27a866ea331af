"""The operands of a matrix product, shaped as the core takes them."""

import math
import sys
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.execution import Execution
from .._arithmetic.format import Format, FormatLike
from .._base.arrays import Doubles, as_array, as_doubles, unpack_fp4, with_dtype
from .._base.errors import ExactnetError, InputError
from .._base.limits import limit_numbers, limit_size, shape_of
from .scales import ScaleLike, Scales

# One format for both operands, or one for each.
Formats: TypeAlias = "FormatLike | tuple[FormatLike | None, FormatLike | None] | None"


@dataclass(frozen=True)
class Product:
    core: _native.Product
    formats: tuple[Format, Format]
    result: Format
    # The shape of `numpy.matmul`'s result, and the names of its axes after those of the stack.
    shape: tuple[int, ...]
    axes: tuple[str, ...]
    # The lengths of the sums that an order applies to.
    lengths: tuple[int, ...]
    # `a`, `b` and the bias as they were given. None if there are scales.
    unscaled: tuple[ArrayLike, ArrayLike, ArrayLike | None] | None

    @classmethod
    def of(
        cls,
        a: ArrayLike,
        b: ArrayLike,
        bias: ArrayLike | None,
        fmt: Formats,
        result: "FormatLike | None",
        scale_a: ScaleLike = None,
        scale_b: ScaleLike = None,
        scale_block: int | None = None,
    ) -> Self:
        a, b = _unpacked(a, "a", -1), _unpacked(b, "b", -2)
        limit_product(a, b)
        (a, of_a), (b, of_b) = with_dtype(a, "a"), with_dtype(b, "b")
        formats = _formats(fmt, of_a, of_b)
        left, right = formats[0]._held(a, "a"), formats[1]._held(b, "b")
        batch, shape = _shapes(left.shape, right.shape)
        axes = ("row",) * (left.ndim > 1) + ("column",) * (right.ndim > 1)
        left = left if left.ndim > 1 else left[None]
        right = right if right.ndim > 1 else right[:, None]
        scales = Scales.of(scale_a, scale_b, scale_block, left.shape, right.shape)
        if left.shape[-1] == 0:
            left = np.zeros((*left.shape[:-1], 1))
            right = np.zeros((*right.shape[:-2], 1, right.shape[-1]))
        left, right = _stacks(left, right, batch)
        (count, rows, k), n = left.shape, right.shape[-1]
        biases = None if bias is None else _biases(bias, shape, (count, rows, n))
        if result is None and (scales or formats[0] != formats[1]):
            is_held = all(Format("float32")._core.contains(it._core) for it in formats)
            result = "float32" if is_held else "float64"
        result = formats[0] if result is None else Format(result)
        block, fields = k, None
        if scales:
            block = min(scales.block, k)
            fields = (
                *_stacks(scales.a, scales.b, batch),
                scales.block,
                scales.format,
                scales.overall,
            )
        cores = formats[0]._core, formats[1]._core, result._core
        core = _native.Product(left, right, biases, *cores, fields)
        lengths = block, (k - 1) % block + 1
        return cls(core, formats, result, shape, axes, lengths, None if scales else (a, b, bias))

    def evaluate(self, execution: Execution) -> Doubles:
        return self.core.evaluate(execution._core(self.lengths)).reshape(self.shape)


def _stacks(left: Doubles, right: Doubles, batch: tuple[int, ...]) -> tuple[Doubles, Doubles]:
    """Where all matrices share one `b`, their rows make one tall matrix."""
    count, (m, k), n = math.prod(batch), left.shape[-2:], right.shape[-1]
    if math.prod(right.shape[:-2]) == 1:
        return left.reshape(1, count * m, k), right.reshape(1, k, n)
    left, right = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (left, right))
    return left.reshape(count, m, k), right.reshape(count, k, n)


def _unpacked(values: Any, name: str, axis: int) -> Any:
    """PyTorch packs two terms of FP4 into each byte."""
    if str(getattr(values, "dtype", None)) != "torch.float4_e2m1fn_x2" or not values.ndim:
        return values
    limit_size(values, name)
    pairs = as_array(values.view(sys.modules["torch"].uint8), name)
    return unpack_fp4(pairs, max(axis, -pairs.ndim))


def limit_product(a: ArrayLike, b: ArrayLike) -> None:
    """Refuse a product that is too large, by the shapes alone."""
    left, right = shape_of(a), shape_of(b)
    try:
        batch, shape = _shapes(left, right)
    except InputError:  # Reading the operands may raise a more helpful error.
        return
    limit_numbers(math.prod(shape), "the product has")
    if math.prod(right[:-2]) != 1:
        for operand in (left, right):
            limit_numbers(math.prod(batch + operand[-2:]), "a broadcast operand has")


def format_of(dtype: np.dtype[Any], name: str, advice: str) -> Format:
    try:
        return Format(dtype.name)
    except ExactnetError:
        raise InputError(f"{name} is {dtype.name}, which is not a float format; {advice}") from None


def holds_all(fmt: Format, values: Doubles) -> bool:
    return np.array_equal(as_doubles(fmt.round(values), "values"), values, equal_nan=True)


def _formats(
    fmt: Formats, of_a: np.dtype[Any] | None, of_b: np.dtype[Any] | None
) -> tuple[Format, Format]:
    """Plain numbers take the format of the other operand, or else float64."""
    named = fmt if isinstance(fmt, tuple | list) else (fmt, fmt)
    if len(named) != 2:
        raise InputError(f"fmt has {len(named)} formats; give one, or one for each operand")

    def own(named: "FormatLike | None", dtype: np.dtype[Any] | None, name: str) -> Format | None:
        if named is not None:
            return Format(named)
        return None if dtype is None else format_of(dtype, name, "name one with fmt=")

    a, b = own(named[0], of_a, "a"), own(named[1], of_b, "b")
    return a or b or Format("float64"), b or a or Format("float64")


def _shapes(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape of the stack of matrices, and that of the result."""
    both = f"a has shape {a} and b has shape {b}"
    if not a or not b:
        raise InputError(f"{both}; each needs at least one dimension")
    if a[-1] != (rows := b[-min(2, len(b))]):
        raise InputError(f"{both}; a's rows have {a[-1]} terms, but b's columns have {rows}")
    try:
        batch = np.broadcast_shapes(a[:-2], b[:-2])
    except ValueError:
        raise InputError(f"{both}; their stacks of matrices do not broadcast") from None
    return batch, batch + a[-2:-1] + b[1:][-1:]


def _biases(bias: ArrayLike, shape: tuple[int, ...], stack: tuple[int, int, int]) -> Doubles:
    """A single row for each matrix if its rows are all equal, since the fast kernels need that."""
    values = as_doubles(bias, "bias")
    try:
        spread = np.broadcast_to(values, shape).reshape(stack)
    except ValueError:
        raise InputError(
            f"the bias has shape {values.shape}, which does not broadcast to the result's, {shape}"
        ) from None
    bits = spread.view(np.uint64)
    return spread[:, :1] if spread.strides[1] == 0 or (bits == bits[:, :1]).all() else spread
