"""The claim that an array is a product's result, and the words for what is wrong with it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arithmetic.execution import Execution, Scope, as_scope, native_scope
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import wrong_type
from .._base.arrays import as_doubles, as_number, place, with_dtype
from .._base.errors import InputError
from .._base.text import show
from .._proof.verdict import Verdict
from .model import RevealedMatmul, ranges
from .product import Product, format_of

Under = str | Scope | Execution | RevealedMatmul | None
MAX_EXCESS = int(_native.MAX_EXCESS)


def result_format(c: ArrayLike, result: "FormatLike | None") -> "FormatLike | None":
    """An FP8 dtype leaves open whether a cast saturates, and both kinds of cast are in use.

    They differ only at an overflow, so this rejects no result that one of them explains, unless the
    result has both a NaN and a saturated element.
    """
    c, dtype = with_dtype(c, "c")
    if result is not None or dtype is None:
        return result
    fmt = format_of(dtype, "c", "name one with result=")
    if fmt.overflow != "nan":
        return fmt
    sizes = np.abs(as_doubles(c, "c"))
    may_have_saturated = (sizes == fmt.greatest).any() and not np.isnan(sizes).any()
    return Format(fmt, overflow="saturate") if may_have_saturated else fmt


def product_scope(under: Under, product: Product) -> _native.ProductScope:
    if under is None or isinstance(under, RevealedMatmul):
        return product.core.usual_scope()
    scope, splits = as_scope(under), 1
    if isinstance(scope, tuple):
        raise wrong_type(under, "under", "a scope or one Execution")
    if isinstance(scope, Scope):
        scope, splits = replace(scope, splits=1), scope.splits
    return product.core.scope(native_scope(scope, product.lengths), splits)


class Claim:
    """That `c` is a product's result."""

    def __init__(
        self, product: Product, c: ArrayLike, under: Under, max_excess: float | None
    ) -> None:
        self.limit = math.inf if max_excess is None else as_number(max_excess, "max_excess")
        if not self.limit > 0:
            raise InputError(f"max_excess is {max_excess}; it must be positive, or None")
        values = product.result._held(with_dtype(c, "c")[0], "c")
        if values.shape != product.shape:
            raise InputError(f"c has shape {values.shape}, but a @ b has {product.shape}")
        self.product, self.c, self.under = product, values.ravel(), under
        self.scope = product_scope(under, product)

    def verdict(self, wants_execution: bool = True) -> Verdict:
        model = self.under if isinstance(self.under, RevealedMatmul) else None
        expected = model._results(self.product).ravel() if model else None
        excess, found, fault = self.product.core.judge(
            self.c, self.scope, expected, self.limit, wants_execution and not model
        )
        if fault is not None and (fault.outside or not model):
            return self._failure(fault, excess)
        if model:
            reason = "every element is given by the revealed model"
            return Verdict("proved", reason, execution=model.execution, excess=min(excess, 1.0))
        if found is None:
            reason = (
                f"every element lies within its bounds over {self.scope}, and the excess is "
                f"{excess:.2g}, so nothing shows the result to be wrong; but no common order "
                "gives all of it"
            )
            return Verdict("unknown", reason, excess=excess)
        execution = self.under if isinstance(self.under, Execution) else Execution._wrap(found)
        reason = f"every element is given by {execution}"
        if self.under is None and execution.engine == "mi200":
            reason += "; that engine flushes subnormal operands"
        if self.product.result.overflow == "saturate":
            reason += ", and a result that saturates"
        return Verdict("proved", reason, execution=execution, excess=excess)

    def fails(self, verdict: Verdict) -> bool:
        return verdict.status == "refuted" or (verdict.excess or 0) > self.limit

    def _failure(self, fault: _native.Fault, excess: float) -> Verdict:
        shape, got, bound = self.product.shape, self.c[fault.element], fault.bound
        worst = f"The worst is {place('c', shape, fault.element)}, which is {show(got)}"
        covered = "the revealed model" if isinstance(self.under, RevealedMatmul) else self.scope
        if fault.outside:
            legal = f"from {show(bound.least)} to {show(bound.greatest)}"
            if bound.nan_possible:
                legal = "nan" if np.isnan(bound.least) else f"{legal}, or nan"
            what = (
                f"{fault.outside:,} of {self.c.size:,} elements lie outside their bounds. "
                f"{worst}; its legal range is {legal}"
            )
        else:
            what = (
                f"the excess is {excess:.3g}, above the limit of {self.limit:g}: the result errs "
                "that many times as much as ordinary kernels do. That is evidence of a bug and not "
                f"a proof, since every element lies within its bounds. {worst}; its real value is "
                f"{show(fault.real)}"
            )
        cause = "No coarser arithmetic or common mistake that was tried explains the whole result"
        if fault.cause:
            cause = f"The whole result would be legal with {fault.cause}"
        where = _where(fault.is_wrong.reshape(shape), self.product.axes)
        return Verdict(
            "refuted" if fault.outside else "unknown",
            f"{what}. {where}{cause}. The bounds cover {covered}",
            input=tuple(int(i) for i in np.unravel_index(fault.element, shape)),
            expected=(bound.least, bound.greatest),
            got=got,
            excess=excess,
        )


def _where(is_wrong: NDArray[np.bool_], axes: tuple[str, ...]) -> str:
    """A sentence on the matrices, rows and columns that have wrong elements."""
    if is_wrong.size == 1:
        return ""
    if is_wrong.ndim > len(axes):
        is_wrong = is_wrong.reshape(-1, *is_wrong.shape[is_wrong.ndim - len(axes) :])
        axes = ("matrix", *axes)
    parts = []
    for axis, name in enumerate(axes):
        chosen = is_wrong.any(axis=tuple(it for it in range(len(axes)) if it != axis))
        parts.append(f"every {name}" if chosen.all() else ranges(name, chosen))
    count = int(is_wrong.sum())
    return f"{count:,} {'is' if count == 1 else 'are'} wrong, in {' and '.join(parts)}. "
