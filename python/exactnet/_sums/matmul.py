"""Matrix products: what one execution gives, what any may give, and whether a result is legal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arithmetic.execution import Execution, Scope, as_scope, native_scope
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import expect, wrong_type
from .._base.arrays import Array, Doubles, place
from .._base.errors import InputError
from .._base.text import show
from .._proof.verdict import Verdict
from .product import Product, format_of, with_dtype

Under = str | Scope | Execution | None


@dataclass(frozen=True, eq=False)
class MatmulBounds:
    """Arrays shaped as the product. They hold every result, but need not be reached.

    Where an element can only be NaN, both its ends are NaN.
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
    """`a @ b + bias` under one execution, to the bit. It shapes and broadcasts as `numpy.matmul`.

    `fmt` is the operands' format, by default their dtype. The sums are rounded to `result`, by
    default `fmt`. The bias may be any value of the accumulator.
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
    """Bounds on each element over a scope. The other arguments are as for `matmul`.

    By default the scope is any order and any engine, with a float32 accumulator, or with float64
    for operands that float32 does not hold.
    """
    product = Product.of(a, b, bias, fmt, result)
    found = product.core.bounds(_scope(under, product))
    least, greatest = (ends.reshape(product.shape) for ends in (found.least, found.greatest))
    return MatmulBounds(least, greatest, found.nan_possible.reshape(product.shape))


def check_matmul(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: "FormatLike | None" = None,
    result: "FormatLike | None" = None,
) -> Verdict:
    """Whether `c` can be `a @ b + bias`, by `matmul_bounds`. `result` defaults to `c`'s dtype.

    Refuted: the element at `.input` is `.got`, and lies outside `.expected`, its bounds. Proved:
    `.execution` gives all of `c`. Unknown: nothing shows it to be wrong.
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
    return Verdict("proved", f"every element is given by {execution}", execution=execution)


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
            result = format_of(dtype, "c", "name one with result=")
        self.product = Product.of(a, b, bias, fmt, result)
        values = self.product.result._held(c, "c")
        if values.shape != self.product.shape:
            raise InputError(f"c has shape {values.shape}, but a @ b has {self.product.shape}")
        self.c, self.scope = values.ravel(), _scope(under, self.product)

    def refutation(self) -> Verdict | None:
        if (found := self.product.core.find_violation(self.c, self.scope)) is None:
            return None
        shape, bounds, got = self.product.shape, found.bounds, self.c[found.element]
        legal = f"from {show(bounds.least)} to {show(bounds.greatest)}"
        if bounds.nan_possible:
            legal = "nan" if np.isnan(bounds.least) else f"{legal}, or nan"
        cause = "No coarser arithmetic that was tried explains the whole result"
        if found.explanation:
            cause = f"The whole result would be legal with {found.explanation}"
        reason = (
            f"{found.count:,} of {self.c.size:,} elements lie outside their bounds. The worst is "
            f"{place('c', shape, found.element)}, which is {show(got)}; "
            f"its legal range is {legal}. {cause}. The bounds cover {self.scope}"
        )
        index = tuple(int(i) for i in np.unravel_index(found.element, shape))
        expected = bounds.least, bounds.greatest
        return Verdict("refuted", reason, input=index, expected=expected, got=got)


def _scope(under: Under, product: Product) -> _native.Scope:
    if under is None:
        is_narrow = Format("float32")._core.contains(product.format._core)
        under = Scope("hardware", accumulator="float32" if is_narrow else "float64")
    if isinstance(as_scope(under), tuple):
        raise wrong_type(under, "under", "a scope or one Execution")
    return native_scope(under, [product.core.terms()])
