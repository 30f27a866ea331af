"""Matrix products: what one execution gives, what any may give, and whether a result is legal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arithmetic.execution import Execution, Scope, as_scope, native_scope
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import expect, wrong_type
from .._base.arrays import Array, Doubles, as_doubles, place
from .._base.errors import InputError
from .._base.text import show
from .._proof.verdict import Verdict
from .product import Product, format_of, with_dtype

Under = str | Scope | Execution | None


@dataclass(frozen=True, eq=False)
class MatmulBounds:
    """Bounds on each element of a matrix product, from `matmul_bounds`.

    Attributes
    ----------
    least, greatest : ndarray
        float64 arrays, shaped as the product. Every result but NaN lies between them, though none
        need reach them. They may be infinite. Where both are NaN, the element can only be NaN.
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
    under: Execution | None = None,
    bias: ArrayLike | None = None,
    fmt: "FormatLike | None" = None,
    result: "FormatLike | None" = None,
) -> Array:
    """Compute `a @ b + bias` under one execution, to the bit.

    Any operand may be NaN or infinite. These spread as in IEEE 754, so zero times infinity is NaN.
    Without an engine, the sign of a zero follows IEEE 754 too, and a missing bias acts as `+0`.

    Parameters
    ----------
    a, b : array_like
        Values of `fmt`. They are shaped and broadcast as for `numpy.matmul`.
    under : Execution, optional
        The order and the arithmetic. By default the products are added from left to right, and
        every operation is rounded to `fmt`.
    bias : array_like, optional
        Values of the accumulator's format, which broadcast to the result.
    fmt : Format, optional
        The format of the operands. By default it is their dtype, or float64 for lists.
    result : Format, optional
        The format that each finished sum is rounded to, by default `fmt`. It does not widen the
        accumulator.

    Returns
    -------
    ndarray
        The product, in the dtype of `result`. Two vectors give a scalar.

    Raises
    ------
    InputError
        If the shapes do not fit, a number is not a value of its format, the dtypes name no one
        format, or the execution does not suit the format.

    Examples
    --------
    >>> a, b = np.float16([[2048, 1, 1]]), np.float16([[1], [1], [1]])
    >>> en.matmul(a, b).tolist()
    [[2048.0]]
    >>> en.matmul(a, b, en.Execution(engine="h100")).tolist()
    [[2050.0]]
    """
    execution = Execution() if under is None else expect(under, Execution, "under")
    product = Product.of(a, b, bias, fmt, result)
    results = product.core.evaluate(execution._core([product.core.terms()]))
    return product.result._result(results, product.shape)[()]


def matmul_bounds(
    a: ArrayLike,
    b: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: "FormatLike | None" = None,
    result: "FormatLike | None" = None,
) -> MatmulBounds:
    """Bound each element of `a @ b + bias` over every execution of a scope.

    Parameters
    ----------
    a, b : array_like
        The operands, as for `matmul`. They may hold NaN and infinities.
    under : str, Scope or Execution, optional
        The executions to cover. By default that is any order, on tensor cores or not, with a
        float32 accumulator, or with float64 for a format that float32 does not hold. Subnormals
        may be flushed if the operands have the range of float32, as bfloat16 does, and the result's
        range is no narrower.
    bias : array_like, optional
        Added to the product, as in `matmul`.
    fmt : Format, optional
        The format of the operands, by default their dtype.
    result : Format, optional
        The format of the result, by default `fmt`.

    Returns
    -------
    MatmulBounds
        Bounds that are certain, but need not be reached.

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
    product = Product.of(a, b, bias, fmt, result)
    least, greatest, nan_possible = product.core.bounds(_scope(under, product))
    shape = product.shape
    return MatmulBounds(least.reshape(shape), greatest.reshape(shape), nan_possible.reshape(shape))


def check_matmul(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: "FormatLike | None" = None,
    result: "FormatLike | None" = None,
) -> Verdict:
    """Decide whether rounding can explain `c` as the result of `a @ b + bias`.

    Each element is held to its own bounds, those of `matmul_bounds`. A NaN or an infinity is legal
    only where they allow it, and `-0` counts as `+0`.

    Parameters
    ----------
    a, b : array_like
        The operands, as for `matmul`.
    c : array_like
        The result to judge.
    under : str, Scope or Execution, optional
        What is legal, as for `matmul_bounds`.
    bias : array_like, optional
        Added to the product, as in `matmul`.
    fmt : Format, optional
        The format of the operands, by default their dtype.
    result : Format, optional
        The format of `c`. By default it is its dtype, or `fmt` for a list. An FP8 dtype that
        overflows to NaN may also saturate, as casts in PyTorch and on GPUs do.

    Returns
    -------
    Verdict
        Refuted if an element is outside its bounds: `input` is the index of the worst, `got` its
        value and `expected` its bounds. Proved if an `execution` was found that gives all of `c`.
        Otherwise unknown, which means that nothing shows `c` to be wrong.

    Raises
    ------
    InputError
        If the shapes or formats do not fit, or `c` has a number that `result` lacks.

    Examples
    --------
    >>> a, b = np.float16([[2048, 1, 1]]), np.float16([[1], [1], [1]])
    >>> en.check_matmul(a, b, [[2050]]).status
    'proved'
    >>> verdict = en.check_matmul(a, b, [[2048]])
    >>> verdict.status, verdict.input, "a 16-bit accumulator" in verdict.reason
    ('refuted', (0, 0), True)
    """
    claim = Claim(a, b, c, under, bias, fmt, result)
    if (refutation := claim.refutation()) is not None:
        return refutation
    if (found := claim.product.core.find_execution(claim.c, claim.scope)) is None:
        reason = (
            f"every element lies within its bounds over {claim.scope}, so nothing shows the result "
            "to be wrong; but no common order gives all of it"
        )
        return Verdict("unknown", reason)
    execution = under if isinstance(under, Execution) else Execution._wrap(found)
    reason = f"every element is given by {execution}"
    if claim.product.result.overflow == "saturate":
        reason += ", and a result that saturates"
    return Verdict("proved", reason, execution=execution)


class Claim:
    """That `c` is a product's result."""

    def __init__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike,
        under: Under,
        bias: ArrayLike | None,
        fmt: "FormatLike | None",
        result: "FormatLike | None",
    ) -> None:
        c, dtype = with_dtype(c, "c")
        if result is None and dtype is not None:
            result = _as_it_was_cast(c, format_of(dtype, "c", "name one with result="))
        self.product = Product.of(a, b, bias, fmt, result)
        values = self.product.result._held(c, "c")
        if values.shape != self.product.shape:
            raise InputError(f"c has shape {values.shape}, but a @ b has {self.product.shape}")
        self.c, self.scope = values.ravel(), _scope(under, self.product)

    def refutation(self) -> Verdict | None:
        if (found := self.product.core.find_violation(self.c, self.scope)) is None:
            return None
        element, bounds, count, explanation = found
        shape, got = self.product.shape, self.c[element]
        legal = f"from {show(bounds.least)} to {show(bounds.greatest)}"
        if bounds.nan_possible:
            legal = "nan" if np.isnan(bounds.least) else f"{legal}, or nan"
        cause = "No coarser arithmetic that was tried explains the whole result"
        if explanation:
            cause = f"The whole result would be legal with {explanation}"
        reason = (
            f"{count:,} of {self.c.size:,} elements lie outside their bounds. The worst is "
            f"{place('c', shape, element)}, which is {show(got)}; "
            f"its legal range is {legal}. {cause}. The bounds cover {self.scope}"
        )
        index = tuple(int(i) for i in np.unravel_index(element, shape))
        expected = bounds.least, bounds.greatest
        return Verdict("refuted", reason, input=index, expected=expected, got=got)


def _as_it_was_cast(c: ArrayLike, fmt: Format) -> Format:
    """An FP8 dtype leaves open whether a cast saturates, and both kinds of cast are in use.

    They differ only at an overflow, so this rejects no result that one of them explains, unless the
    result has both a NaN and a saturated element.
    """
    if fmt.overflow != "nan":
        return fmt
    sizes = np.abs(as_doubles(c, "c"))
    may_have_saturated = (sizes == fmt.greatest).any() and not np.isnan(sizes).any()
    return Format(fmt, overflow="saturate") if may_have_saturated else fmt


def _scope(under: Under, product: Product) -> _native.Scope:
    if under is None:
        return product.core.usual_scope()
    if isinstance(as_scope(under), tuple):
        raise wrong_type(under, "under", "a scope or one Execution")
    return native_scope(under, [product.core.terms()])
