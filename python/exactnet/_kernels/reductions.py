"""The rounding rules of sums, maxima and matrix products."""

import math
from typing import Any

import numpy as np

from .._base.extras import require
from .._interop.dispatch.operators import is_narrow
from .._native import Traced
from .memory import constant, doubles
from .rules import UNIT, Rules

# A variance may be computed in one pass if the squared mean is at most this many times as large.
_ONE_PASS_REACH = 16
# PyTorch adds a batch's losses in their dtype, in up to four levels of sixteen.
_LOSS_ROUNDINGS = 64
_NO_REDUCTION, _MEAN = 0, 1


class Reductions(Rules):
    def rows(self, x: Any, dim: Any) -> Traced:
        """Merges the axes `dim` into one last axis. An empty `dim` means all axes."""
        axes = [it % max(x.ndim, 1) for it in ([dim] if isinstance(dim, int) else dim or ())]
        kept = [it for it in range(x.ndim) if axes and it not in axes]
        moved = x.permute(*kept, *(it for it in range(x.ndim) if it not in kept)) if x.ndim else x
        return self.read(moved).reshaped(
            [*moved.shape[: len(kept)], moved.shape[len(kept) :].numel()]
        )

    def shaped(self, values: Traced) -> Traced:
        return values.reshaped(self.result.shape)

    def on_sum(self, x: Any, dim: Any = None, *_: Any, **__: Any) -> Traced:
        return self.shaped(self.rows(x, dim).sums())

    def on_mean(self, x: Any, dim: Any = None, *_: Any, **__: Any) -> Traced:
        return self.shaped(_mean(self.rows(x, dim)))

    def on_amax(self, x: Any, dim: Any = None, *_: Any, **__: Any) -> Traced:
        return self.shaped(self.rows(x, dim).maxima())

    def on_amin(self, x: Any, dim: Any = None, *_: Any, **__: Any) -> Traced:
        return self.shaped(self.rows(x, dim).negated().maxima().negated())

    on_max, on_min = on_amax, on_amin

    def on_var(self, x: Any, dim: Any = None, correction: Any = None, **_: Any) -> Traced:
        """The error of two passes also covers Welford's. One pass loses more as the mean grows."""
        rows = self.rows(x, dim)
        count, mean = rows.shape[-1], _mean(rows)
        squares = rows.combined("subtract", mean).squared().sums()
        reach = squares.combined("multiply", constant(_ONE_PASS_REACH))
        cancelled = mean.squared().combined("multiply", constant(count)).combined("minimum", reach)
        squares = squares.blurred(cancelled, 3 * (count + 4) * UNIT, math.sqrt(count + 4) * UNIT)
        # Where the values rise or fall along the row, the running mean's errors do not cancel.
        drift = squares.combined("multiply", constant(count)).abs().applied("sqrt")
        squares = squares.blurred(drift.combined("multiply", mean), 0, math.sqrt(count) / 2 * UNIT)
        freedoms = max(count - (1 if correction is None else correction), 0)
        variance = squares.combined("divide", constant(freedoms))
        return self.shaped(variance.combined("maximum", constant(0)))

    def on_bmm(self, a: Any, b: Any) -> Traced:
        return self.read(a).products(self.read(b), self.engines._core)

    def on_baddbmm(self, bias: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Traced:
        """The bias may follow a rounding of the product, or be a term of its sum."""
        product = self.on_bmm(a, b)
        product = product if alpha == 1 else product.combined("multiply", self.read(alpha))
        if beta == 0:
            return product
        term, count = self.read(bias), a.shape[-1]
        term = term if beta == 1 else self.narrowed(term.combined("multiply", self.read(beta)))
        return self.with_term(self.narrowed(product).combined("add", term), term, count)

    def on_nll_loss_forward(
        self, x: Any, target: Any, weight: Any, reduction: int, ignore_index: int
    ) -> Traced:
        torch, axis = require("torch"), int(x.ndim > 1)
        counts = target != ignore_index
        classes = (target * counts).long().reshape(target.shape if axis else ())
        places = torch.arange(x.numel(), device=x.device).view(x.shape)
        places = places.gather(axis, classes.unsqueeze(axis)).reshape(target.shape)

        def taken(values: Traced, index: Any) -> Traced:
            positions = doubles((index + 1) * counts).astype(np.uintp)
            return Traced.gathered([values], [len(positions)], positions)

        weights = taken(self.read(x.new_ones(x.shape[axis]) if weight is None else weight), classes)
        losses = taken(self.read(x), places).negated().combined("multiply", weights)
        if reduction == _NO_REDUCTION:
            return self.shaped(losses)
        total = self._total_in_dtype(self.narrowed(losses))
        if reduction == _MEAN:
            count = weights.sums() if weight is None else self._total_in_dtype(weights)
            total = self.narrowed(total).combined("divide", self.narrowed(count))
        return self.shaped(total)

    on_nll_loss2d_forward = on_nll_loss_forward

    def _total_in_dtype(self, terms: Traced) -> Traced:
        if not is_narrow(self.dtype):
            return terms.sums()
        unit, count = self.unit, min(len(terms) - 1, _LOSS_ROUNDINGS)
        return terms.sums().blurred(terms.abs().sums(), count * unit, math.sqrt(count) / 4 * unit)


def _mean(rows: Traced) -> Traced:
    return rows.sums().combined("divide", constant(rows.shape[-1]))
