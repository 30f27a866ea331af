"""The rounding rules of elementwise operators, and of those that only copy."""

from typing import Any

import numpy as np

from .._base.extras import require
from .._interop.dispatch.operators import is_dense, is_narrow
from .._interop.from_torch.calls import FUNCTIONS
from .._interop.model.graph import Unsupported
from .._native import Traced
from .memory import constant, doubles
from .rules import UNIT, Rules

NAMED = FUNCTIONS | {"atan": "atan", "erfinv": "erfinv"}
_OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}
# Each with the core's name, and whether the operands change places.
_COMPARISONS = {
    "lt": ("less", False),
    "gt": ("less", True),
    "le": ("less_or_equal", False),
    "ge": ("less_or_equal", True),
    "eq": ("equal", False),
    "ne": ("equal", False),
}


class Pointwise(Rules):
    def on_add(self, a: Any, b: Any, alpha: Any = 1, rounding_mode: Any = None) -> Traced:
        if rounding_mode:
            raise Unsupported("with a rounding_mode it rounds to an integer")
        if not self.dtype.is_floating_point:
            return self.on_logical_and(a, b)
        second = self.read(b)
        if alpha != 1:
            second = self.narrowed(second.combined("multiply", self.read(alpha)))
        first = self.read(a)
        result = first.combined(_OPERATORS[self.name], second)
        for own, other in ((a, second), (b, first)) if self.name in ("add", "sub") else ():
            if count := self.memory.terms(own):
                result = self.with_term(result, other, count)
        return result

    on_sub = on_mul = on_div = on_add

    def on_maximum(self, a: Any, b: Any) -> Traced:
        return self._copied(a).combined(self.name, self._copied(b))

    on_minimum = on_maximum

    def on_clamp(self, x: Any, low: Any = None, high: Any = None) -> Traced:
        values = self._copied(x)
        for operator, end in (("maximum", low), ("minimum", high)):
            values = values if end is None else values.combined(operator, self._copied(end))
        return values

    on_clamp_min = on_clamp

    def on_relu(self, x: Any) -> Traced:
        return self.on_clamp(x, 0)

    def on_neg(self, x: Any) -> Traced:
        return self._copied(x).negated()

    def on_abs(self, x: Any) -> Traced:
        return self._copied(x).abs()

    def function(self, x: Any) -> Traced:
        return self.read(x).applied(f"{NAMED[self.name]}(x)")

    def on_gelu(self, x: Any, approximate: str = "none") -> Traced:
        return self.read(x).applied("gelu_tanh" if approximate == "tanh" else "gelu")

    def on_rsqrt(self, x: Any) -> Traced:
        """PyTorch rounds the root to the dtype at some positions in a tensor."""
        y = self.read(x).applied("rsqrt")
        return y.blurred(y, 1.01 * self.unit, self.unit) if is_narrow(self.dtype) else y

    def on_exp(self, x: Any) -> Traced:
        return self.read(x).exponentials(constant(0))

    def on_softplus(self, x: Any, beta: float = 1, threshold: float = 20) -> Traced:
        values = self.read(x)
        is_past = constant(threshold).compared("less", values.combined("multiply", constant(beta)))
        return is_past.choose(values, values.applied(f"softplus(x, {beta!r})"))

    def on_pow(self, base: Any, exponent: Any) -> Traced:
        x, power = self.read(base), self.read(exponent)
        only = float(power.reals()[0]) if len(power) == 1 and power.is_exact() else None
        if only in (0.5, -0.5):
            return x.applied("sqrt") if only > 0 else self.on_rsqrt(base)
        if only is not None and only.is_integer():
            y = self._whole_power(x, abs(int(only)))
            y = self.narrowed(y).applied("reciprocal") if only < 0 else y
            # A library's own power errs by up to four ulps.
            return y.blurred(y, 8 * UNIT, 2 * UNIT) if abs(only) > 2 else y
        if len(power) > 1 and (x.reals() < 0).any():
            raise Unsupported("it raises negative numbers to a tensor of powers")
        return x.applied("log").combined("multiply", power).exponentials(constant(0))

    def _whole_power(self, x: Traced, count: int) -> Traced:
        """PyTorch rounds each product to the dtype."""
        if count < 3:
            return x.squared() if count == 2 else x if count else constant(1)
        if count % 2:
            return self.narrowed(self._whole_power(x, count - 1)).combined("multiply", x)
        return self.narrowed(self._whole_power(x, count // 2)).squared()

    def on_lt(self, a: Any, b: Any) -> Traced:
        comparison, is_swapped = _COMPARISONS[self.name]
        dtype = require("torch").result_type(a, b)
        a, b = (self.memory.operand(it, dtype) for it in ((b, a) if is_swapped else (a, b)))
        is_true = a.compared(comparison, b)
        return _is_zero(is_true) if self.name == "ne" else is_true

    on_gt = on_le = on_ge = on_eq = on_ne = on_lt

    def on_isnan(self, x: Any) -> Traced:
        values = self.read(x)
        return values.compared("unordered", values)

    def on_logical_not(self, x: Any) -> Traced:
        return _is_zero(self.read(x))

    def on_logical_and(self, a: Any, b: Any) -> Traced:
        operator = "maximum" if self.name.endswith(("and", "mul")) else "minimum"
        return _is_zero(self.on_logical_not(a).combined(operator, self.on_logical_not(b)))

    on_bitwise_not = on_logical_not
    on_logical_or = on_bitwise_and = on_bitwise_or = on_logical_and

    def on_where(self, condition: Any, a: Any, b: Any) -> Traced:
        return self.memory.stored(condition).choose(self._copied(a), self._copied(b))

    def on_to_copy(self, x: Any, **_: Any) -> Traced:
        return self._copied(x)

    on_clone = on_scalar_tensor = on_to_copy

    def on_copy(self, _: Any, source: Any, *__: Any, **___: Any) -> Traced:
        return self._copied(source)

    on_full = on_full_like = on_fill = on_copy

    def on_new_full(self, _: Any, size: Any, value: Any, **__: Any) -> Traced:
        return constant(value)

    def made(self, function: Any, *args: Any, **kwargs: Any) -> Traced:
        """For an operator that makes a range or a window from a few numbers, in a few steps."""
        precise = doubles(function(*args, **kwargs | {"dtype": require("torch").float64}))
        values = constant(precise).reshaped(self.result.shape)
        if np.array_equal(precise, doubles(self.result)):
            return values
        unit = max(self.unit, UNIT)
        return values.blurred(constant(abs(precise).max()), 8 * unit, unit)

    def _copied(self, x: Any) -> Traced:
        """Omits the rounding to the result's dtype, which is applied when the result is read."""
        if not is_dense(x):
            return constant(x)
        if x.dtype == self.result.dtype:
            return self.memory.stored(x)
        values = self.memory.operand(x, x.dtype)
        return values if self.dtype.is_floating_point else _is_zero(_is_zero(values))

    def moved(self, function: Any, *args: Any, **kwargs: Any) -> Traced:
        """For an operator that copies values or makes zeros. It is run on their positions."""
        torch, sources = require("torch"), list[Traced]()

        def positions(tensor: Any) -> Any:
            if not (tensor.is_floating_point() or self.name in ("cat", "stack")):
                if self.memory.is_traced(tensor):
                    raise Unsupported("rounding can change which values it takes")
                return tensor
            start = 1 + sum(map(len, sources))
            sources.append(self._copied(tensor))
            return torch.arange(tensor.numel(), device=tensor.device).view(tensor.shape) + start

        own, named = require("torch.utils._pytree").tree_map_only(
            torch.Tensor, positions, (args, kwargs)
        )
        places = doubles(function(*own, **named)).astype(np.uintp)
        return Traced.gathered(sources, self.result.shape, places)


def _is_zero(values: Traced) -> Traced:
    return values.compared("equal", constant(0))
