"""The operands of a matrix product, shaped as the core takes them."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format, FormatLike
from .._base.arrays import Doubles, as_array, as_doubles
from .._base.errors import ExactnetError, InputError
from .._base.limits import limit_numbers, limit_size, shape_of


@dataclass(frozen=True)
class Product:
    core: _native.Product
    format: Format
    result: Format
    # That of `numpy.matmul`'s result.
    shape: tuple[int, ...]

    @classmethod
    def of(
        cls,
        a: ArrayLike,
        b: ArrayLike,
        bias: ArrayLike | None,
        fmt: "FormatLike | None",
        result: "FormatLike | None",
    ) -> Self:
        limit_product(a, b)
        (a, of_a), (b, of_b) = with_dtype(a, "a"), with_dtype(b, "b")
        fmt = _common_format(of_a, of_b) if fmt is None else Format(fmt)
        result = fmt if result is None else Format(result)
        left, right = fmt._held(a, "a"), fmt._held(b, "b")
        batch, shape = _shapes(left.shape, right.shape)
        left = left if left.ndim > 1 else left[None]
        right = right if right.ndim > 1 else right[:, None]
        (m, k), n = left.shape[-2:], right.shape[-1]
        # Where all matrices share one `b`, their rows make one tall matrix.
        count, rows = math.prod(batch), m
        if math.prod(right.shape[:-2]) == 1:
            count, rows, right = 1, count * m, right.reshape(k, n)
        else:
            left, right = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (left, right))
        left, right = left.reshape(count, rows, k), right.reshape(count, k, n)
        if k == 0:
            left, right = np.zeros((count, rows, 1)), np.zeros((count, 1, n))
        biases = None if bias is None else _biases(bias, shape, (count, rows, n))
        return cls(
            _native.Product(left, right, biases, fmt._core, result._core), fmt, result, shape
        )


def limit_product(a: ArrayLike, b: ArrayLike) -> None:
    """Refuse a product that is too large, by the shapes alone."""
    left, right = shape_of(a), shape_of(b)
    try:
        batch, shape = _shapes(left, right)
    except InputError:  # Reading the operands may find a plainer fault than their shapes.
        return
    limit_numbers(math.prod(shape), "the product has")
    if math.prod(right[:-2]) != 1:
        for operand in (left, right):
            limit_numbers(math.prod(batch + operand[-2:]), "a broadcast operand has")


def with_dtype(values: ArrayLike, name: str) -> tuple[ArrayLike, np.dtype[Any] | None]:
    """A tensor as an array, with its dtype. Plain numbers have none."""
    if not hasattr(values, "dtype"):
        return values, None
    limit_size(values, name)
    array = as_array(values, name)
    return array, array.dtype


def format_of(dtype: np.dtype[Any], name: str, advice: str) -> Format:
    try:
        return Format(dtype.name)
    except ExactnetError:
        raise InputError(f"{name} is {dtype.name}, which is no float format; {advice}") from None


def holds_all(fmt: Format, values: Doubles) -> bool:
    return np.array_equal(as_doubles(fmt.round(values), "values"), values, equal_nan=True)


def _common_format(of_a: np.dtype[Any] | None, of_b: np.dtype[Any] | None) -> Format:
    if of_a is not None and of_b is not None and of_a.name != of_b.name:
        raise InputError(
            f"a is {of_a.name} but b is {of_b.name}; cast one, or name a format for both with fmt="
        )
    if of_a is not None:
        return format_of(of_a, "a", "name one with fmt=")
    return Format("float64") if of_b is None else format_of(of_b, "b", "name one with fmt=")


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
    """One row for each matrix if that says it all, since the fast kernels want it so."""
    values = as_doubles(bias, "bias")
    try:
        spread = np.broadcast_to(values, shape).reshape(stack)
    except ValueError:
        raise InputError(
            f"the bias has shape {values.shape}, which does not broadcast to the result's, {shape}"
        ) from None
    bits = spread.view(np.uint64)
    return spread[:, :1] if spread.strides[1] == 0 or (bits == bits[:, :1]).all() else spread
