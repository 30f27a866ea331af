"""Computing a matrix product under one execution, bounding it over a scope, and checking it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arithmetic.execution import Execution
from .._arithmetic.format import FormatLike
from .._base.arguments import expect
from .._base.arrays import Array, Doubles
from .._proof.verdict import Verdict
from .claim import MAX_EXCESS, Claim, Under, product_scope, result_format
from .model import RevealedMatmul
from .product import Formats, Product
from .scales import ScaleLike


@dataclass(frozen=True, eq=False)
class MatmulBounds:
    """Bounds on each element of a matrix product, from `matmul_bounds`.

    Attributes
    ----------
    least, greatest : ndarray
        float64 arrays, shaped as the product. Every result other than NaN lies between them. They
        may be loose or infinite. Where both are NaN, the element can only be NaN.
    nan_possible : ndarray of bool
        False where it is certain that the element is not NaN.

    Examples
    --------
    >>> bounds = en.matmul_bounds([[2], [np.inf]], [0], fmt="float16")
    >>> bounds.greatest.tolist(), bounds.nan_possible.tolist()
    ([0.0, nan], [False, True])
    """

    __module__ = "exactnet"
    least: Doubles
    greatest: Doubles
    nan_possible: NDArray[np.bool_]


def matmul(
    a: ArrayLike,
    b: ArrayLike,
    under: Execution | RevealedMatmul | None = None,
    bias: ArrayLike | None = None,
    fmt: Formats = None,
    result: "FormatLike | None" = None,
    *,
    scale_a: ScaleLike = None,
    scale_b: ScaleLike = None,
    scale_block: int | None = None,
) -> Array:
    """Compute `a @ b + bias` under one execution, to the bit.

    Any operand may be NaN or infinite. These propagate as in IEEE 754: zero times infinity is NaN.
    Without an engine, the sign of a zero follows IEEE 754 too, and a missing bias acts as `+0`.

    Parameters
    ----------
    a, b : array_like
        Values of `fmt`. They are shaped and broadcast as for `numpy.matmul`. PyTorch's packed FP4
        has two terms in each byte.
    under : Execution or RevealedMatmul, optional
        The order and the arithmetic. By default the products are added from left to right, and
        every operation is rounded to `fmt`. With scales or two formats, the accumulator is float32
        unless the execution names one.
    bias : array_like, optional
        Values of the accumulator's format, which broadcast to the result.
    fmt : Format or pair of Format, optional
        The format of the operands, or that of each. By default it is an operand's dtype. A list
        has the format of the other operand, or else float64.
    result : Format, optional
        The format that each finished sum is rounded to, by default `fmt`, or float32 with scales or
        two formats. It does not widen the accumulator.
    scale_a, scale_b : array_like, optional
        Finite, non-negative float32 factors, one for each block of terms. `scale_a` broadcasts
        to (rows, blocks) and `scale_b` to (blocks, columns). The layouts of `torch._scaled_mm` are
        also accepted. A pair `(scales, tensor_scale)` adds a factor for the whole operand.
    scale_block : int, optional
        The number of terms in a block; the last may be short. The default is 32 for scales in
        float8_e8m0fnu, 16 for scales in float8_e4m3fn, and 128 for other matrices of scales whose
        shape fits that. Otherwise all terms form one block.

    Returns
    -------
    ndarray
        The product, in the dtype of `result`. For two vectors it is a scalar.

    Raises
    ------
    InputError
        If the shapes do not fit, a number is not a value of its format, a scale is
        negative or not finite, or the execution does not suit the format.

    Examples
    --------
    >>> a, b = np.float16([[2048, 1, 1]]), np.float16([[1], [1], [1]])
    >>> en.matmul(a, b).tolist()
    [[2048.0]]
    >>> en.matmul(a, b, en.Execution(engine="h100")).tolist()
    [[2050.0]]
    """
    if isinstance(under, RevealedMatmul):
        product = Product.of(a, b, bias, fmt, result or under.result, scale_a, scale_b, scale_block)
        return product.result._result(under._results(product))
    execution = Execution() if under is None else expect(under, Execution, "under")
    product = Product.of(a, b, bias, fmt, result, scale_a, scale_b, scale_block)
    return product.result._result(product.evaluate(execution))[()]


def matmul_bounds(
    a: ArrayLike,
    b: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: Formats = None,
    result: "FormatLike | None" = None,
    *,
    scale_a: ScaleLike = None,
    scale_b: ScaleLike = None,
    scale_block: int | None = None,
) -> MatmulBounds:
    """Bound each element of `a @ b + bias` over every execution of a scope.

    Parameters
    ----------
    a, b : array_like
        The operands, as for `matmul`. They may contain NaN and infinities.
    under : str, Scope, Execution or RevealedMatmul, optional
        The executions to cover. By default that is any order, on any engine or none, with a
        float32 accumulator, or with float64 for a format that does not fit in float32. Subnormals
        may be flushed if the operands have the range of float32, as bfloat16 does, and the result's
        range is no narrower.
    bias : array_like, optional
        Added to the product, as in `matmul`.
    fmt : Format or pair of Format, optional
        The format of the operands, by default their dtype.
    result : Format, optional
        The format of the result, as for `matmul`.
    scale_a, scale_b : array_like, optional
        The scales of a quantised product, as for `matmul`.
    scale_block : int, optional
        The number of terms that share a scale, as for `matmul`.

    Returns
    -------
    MatmulBounds
        Guaranteed bounds, which need not be tight.

    Raises
    ------
    InputError
        If the shapes or formats do not fit, as for `matmul`.

    Examples
    --------
    >>> bounds = en.matmul_bounds([[2048, 1, 1]], [1, 1, 1], "any-order", fmt="float16")
    >>> bounds.least.tolist(), bounds.greatest.tolist()
    ([2048.0], [2050.0])
    """
    if isinstance(under, RevealedMatmul):
        product = Product.of(a, b, bias, fmt, result or under.result, scale_a, scale_b, scale_block)
        only = under._results(product)
        return MatmulBounds(only, only.copy(), np.isnan(only))
    product = Product.of(a, b, bias, fmt, result, scale_a, scale_b, scale_block)
    least, greatest, nan_possible = product.core.bounds(product_scope(under, product))
    shape = product.shape
    return MatmulBounds(least.reshape(shape), greatest.reshape(shape), nan_possible.reshape(shape))


def check_matmul(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: Formats = None,
    result: "FormatLike | None" = None,
    *,
    scale_a: ScaleLike = None,
    scale_b: ScaleLike = None,
    scale_block: int | None = None,
) -> Verdict:
    """Decide whether rounding can explain `c` as the result of `a @ b + bias`.

    Each element must lie within its bounds from `matmul_bounds`. A NaN or an infinity is legal
    only where they allow it, and `-0` counts as `+0`. Those bounds are wide for long sums, so the
    result's errors are also compared with those of the scope's ordinary kernels. By default, a
    result that the "mi200" engine reproduces exactly is also legal, though it flushes subnormals.

    Parameters
    ----------
    a, b : array_like
        The operands, as for `matmul`.
    c : array_like
        The result to judge.
    under : str, Scope, Execution or RevealedMatmul, optional
        What is legal, as for `matmul_bounds`.
    bias : array_like, optional
        Added to the product, as in `matmul`.
    fmt : Format or pair of Format, optional
        The format of the operands, by default their dtype.
    result : Format, optional
        The format of `c`. By default it is its dtype, or `fmt` for a list. An FP8 dtype that
        overflows to NaN may also saturate, as casts in PyTorch and on GPUs do.
    scale_a, scale_b : array_like, optional
        The scales of a quantised product, as for `matmul`.
    scale_block : int, optional
        The number of terms that share a scale, as for `matmul`.

    Returns
    -------
    Verdict
        Refuted if an element is outside its bounds: `input` is the index of the worst, `got` its
        value and `expected` its bounds. Proved if an `execution` was found that reproduces `c`.
        Otherwise unknown. `excess` is the worst error of `c` divided by that of ordinary kernels.
        A value above 4 is evidence of a bug but not a proof, and `reason` says so.

    Raises
    ------
    InputError
        If the shapes or formats do not fit, or an element of `c` is not a value of `result`.

    Examples
    --------
    >>> a, b = np.float16([[2048, 1, 1]]), np.float16([[1], [1], [1]])
    >>> en.check_matmul(a, b, [[2050]]).status
    'proved'
    >>> verdict = en.check_matmul(a, b, [[2048]])
    >>> verdict.status, verdict.input, "a 16-bit accumulator" in verdict.reason
    ('refuted', (0, 0), True)
    """
    result = result_format(c, result)
    product = Product.of(a, b, bias, fmt, result, scale_a, scale_b, scale_block)
    return Claim(product, c, under, MAX_EXCESS).verdict()
