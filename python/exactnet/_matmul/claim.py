"""The claim that an array is a product's result, and the verdict on it."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.execution import Execution, Scope, as_scope, native_scope
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import wrong_type
from .._base.arrays import as_doubles, with_dtype
from .._base.errors import InputError
from .._proof.verdict import Verdict
from .failure import Result, excess_limit
from .model import RevealedMatmul
from .product import Product, format_of

Under = str | Scope | Execution | RevealedMatmul | None
MAX_EXCESS = int(_native.MAX_EXCESS)


def result_format(c: ArrayLike, result: "FormatLike | None") -> "FormatLike | None":
    """The format of `c`. For FP8, its values decide whether the cast is taken to saturate.

    Both kinds of cast are in use, and they differ only on overflow. So this accepts every result
    that either explains, unless the result contains both a NaN and a saturated element.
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
    """The claim that `c` is a product's result."""

    def __init__(
        self, product: Product, c: ArrayLike, under: Under, max_excess: float | None
    ) -> None:
        self.limit = excess_limit(max_excess)
        values = product.result._held(with_dtype(c, "c")[0], "c")
        if values.shape != product.shape:
            raise InputError(f"c has shape {values.shape}, but a @ b has shape {product.shape}")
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
            reason = "every element is reproduced by the revealed model"
            return Verdict("proved", reason, execution=model.execution, excess=min(excess, 1.0))
        if found is None:
            reason = (
                f"every element lies within its bounds over {self.scope}, and the excess is "
                f"{excess:.2g}, so nothing shows the result to be wrong. It is not proved, "
                "because no common order reproduces every element"
            )
            return Verdict("unknown", reason, excess=excess)
        execution = self.under if isinstance(self.under, Execution) else Execution._wrap(found)
        reason = f"every element is reproduced by {execution}"
        if self.under is None and execution.engine == "mi200":
            reason += "; that engine flushes subnormal operands"
        if self.product.result.overflow == "saturate":
            reason += ", and a result that saturates"
        return Verdict("proved", reason, execution=execution, excess=excess)

    def fails(self, verdict: Verdict) -> bool:
        return verdict.status == "refuted" or (verdict.excess or 0) > self.limit

    def _failure(self, fault: _native.Fault, excess: float) -> Verdict:
        cause = "No coarser arithmetic or common mistake was found that explains the whole result"
        if fault.cause:
            cause = f"Possible cause: the whole result would be legal with {fault.cause}"
        covered = "the revealed model" if isinstance(self.under, RevealedMatmul) else self.scope
        result = Result("c", self.c.reshape(self.product.shape), self.product.axes)
        return result.failure(fault, excess, self.limit, f"{cause}. The bounds cover {covered}")
