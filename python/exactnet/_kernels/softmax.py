"""The rounding rules of softmax, log-softmax, log-sum-exp and attention."""

from typing import Any

import numpy as np

from .._base.extras import require
from .._interop.dispatch.operators import IN_TRAINING, is_narrow
from .._interop.model.graph import Unsupported
from .._native import Traced
from .memory import constant, format_of
from .reductions import Reductions

# Attention is traced for about this many scores at a time.
_SCORES = 2**18


class Softmax(Reductions):
    def on_softmax(self, x: Any, dim: int, *_: Any, **__: Any) -> Traced:
        """Along any axis but the last, PyTorch may round the exponentials to the dtype."""
        is_last = not x.ndim or dim % x.ndim == x.ndim - 1
        rows, is_safe = self.rows(x, dim), self.name == "safe_softmax"
        return self._along(dim, self._weights(rows, is_safe, may_round=not is_last))

    on_safe_softmax = on_softmax

    def on_log_softmax(self, x: Any, dim: int, *_: Any) -> Traced:
        """PyTorch rounds the sum and its logarithm to the dtype."""
        rows = self.rows(x, dim)
        logarithm = self._log_of_total(rows, _shifts(rows), rounds_powers=False)
        return self._along(dim, rows.combined("subtract", logarithm))

    def on_logsumexp(self, x: Any, dim: Any, *_: Any, **__: Any) -> Traced:
        """PyTorch also rounds each difference and each exponential to the dtype."""
        rows = self.rows(x, dim)
        return self.shaped(self._log_of_total(rows, _shifts(rows, 0), rounds_powers=True))

    def _weights(self, rows: Traced, is_safe: bool, may_round: bool) -> Traced:
        """A safe softmax returns zeros instead of NaN for a fully masked row."""
        powers = rows.exponentials(_shifts(rows))
        totals = powers.sums()
        if is_safe:
            totals = totals.compared("equal", constant(0)).choose(constant(1), totals)
        rounds = may_round and is_narrow(self.dtype)
        return powers.shares(totals, format_of(self.dtype)._core if rounds else None)

    def _log_of_total(self, rows: Traced, shift: Traced, rounds_powers: bool) -> Traced:
        # A kernel subtracts its own maximum. If that differs from ours, it rounds other numbers.
        may_differ = is_narrow(self.dtype) and not rows.is_exact()

        def rounded(values: Traced) -> Traced:
            values = self.narrowed(values)
            return values.blurred(values, 1.01 * self.unit, self.unit / 2) if may_differ else values

        if rounds_powers and is_narrow(self.dtype):
            rows = rounded(rows.combined("subtract", shift)).combined("add", shift)
        powers = rows.exponentials(shift)
        total = (rounded(powers) if rounds_powers else powers).sums()
        return rounded(rounded(total).applied("log")).combined("add", shift)

    def _along(self, dim: int, rows: Traced) -> Traced:
        """Puts the last axis back in its place."""
        layout = require("torch").empty(rows.shape, device="meta")
        layout = layout.movedim(-1, dim if self.result.ndim else 0)
        return self.shaped(rows.read((layout.shape, layout.stride(), 0)))

    def on_scaled_dot_product_attention(
        self,
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Traced:
        """The scores stay in float32, and the weights may be rounded to the dtype."""
        if dropout_p:
            raise Unsupported(f"its dropout draws random numbers; {IN_TRAINING}")
        heads, (queries, keys) = self.result.shape[:-2], (query.shape[-2], key.shape[-2])
        factor = constant(query.shape[-1] ** -0.5 if scale is None else scale)
        mask = None if attn_mask is None else attn_mask.expand(*heads, queries, keys)
        step = max(1, _SCORES // keys)
        for head in np.ndindex(*heads):
            k, v = self.read(_of_head(key, head, heads).mT), self.read(_of_head(value, head, heads))
            for start in range(0, queries, step):
                rows = slice(start, start + step)
                q = self.read(_of_head(query, head, heads)[:, rows])
                scores = q.combined("multiply", factor).products(k, self.engines._core)
                if is_causal:
                    is_seen = constant(np.tri(scores.shape[1], keys, start))
                    scores = is_seen.choose(scores, constant(-np.inf))
                if mask is not None:
                    scores = self._masked(scores, mask[head][rows])
                weights = self._weights(scores, is_safe=True, may_round=True)
                mixed = weights.products(v, self.engines._core)
                if is_narrow(self.dtype):
                    alike = mixed.combined("multiply", weights.repeats(2 * self.unit))
                    mixed = mixed.blurred(alike, 0, self.unit / 2)
                self.memory.write(self.result[head][None, rows], mixed)
        return self.memory.stored(self.result)

    def _masked(self, scores: Traced, mask: Any) -> Traced:
        if mask.is_floating_point():
            return scores.combined("add", self.read(mask))
        return self.memory.stored(mask).choose(scores, constant(-np.inf))


def _of_head(x: Any, head: tuple[int, ...], heads: tuple[int, ...]) -> Any:
    """One head's matrix, as a stack of one. If `x` has fewer heads, adjacent ones share it."""
    x = x[(None,) * (len(heads) + 2 - x.ndim)]
    index = tuple(at * own // size for at, own, size in zip(head, x.shape, heads, strict=False))
    return x[index][None]


def _shifts(rows: Traced, at_infinity: float = np.inf) -> Traced:
    """The value that is subtracted from each row. It cancels, so its own error does not count."""
    tops = rows.maxima()
    shifts = np.nan_to_num(tops.reals(), nan=np.nan, posinf=at_infinity, neginf=0)
    return Traced(tops.shape, shifts)
