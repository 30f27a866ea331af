"""Correctly rounded activations, by MPFR with directed rounding at a rising precision.

Each function is written as its textbook definition, on intervals, so the result is certain.
"""

import math
from functools import cache, lru_cache

import gmpy2
from gmpy2 import mpfr

SELU_ALPHA = "1.6732632423543772848170429916717"
SELU_SCALE = "1.0507009873554804934193349852946"

LIMITS = {
    "identity": (-math.inf, math.inf),
    "relu": (0.0, math.inf),
    "sigmoid": (0.0, 1.0),
    "tanh": (-1.0, 1.0),
    "elu": (-1.0, math.inf),
    "selu": (None, math.inf),
    "gelu": (0.0, math.inf),
    "gelu_tanh": (0.0, math.inf),
    "swish": (0.0, math.inf),
    "mish": (0.0, math.inf),
    "sin": (math.nan, math.nan),
    "cos": (math.nan, math.nan),
    "cosh": (math.inf, math.inf),
    "one_plus_square": (math.inf, math.inf),
    "gaussian": (0.0, 0.0),
}


class Intervals:
    """Arithmetic on pairs (low, high)."""

    def __init__(self, precision):
        self.down = gmpy2.context(precision=precision, round=gmpy2.RoundDown)
        self.up = gmpy2.context(precision=precision, round=gmpy2.RoundUp)
        self.one, self.two = self.number(1), self.number(2)
        pi = self.down.const_pi(), self.up.const_pi()
        self.root_two = self.rising("sqrt", self.two)
        self.root_two_over_pi = self.rising("sqrt", self.div(self.two, pi))
        self.alpha, self.scale, self.cubic = map(self.number, (SELU_ALPHA, SELU_SCALE, "0.044715"))

    def number(self, x):
        return tuple(context.add(gmpy2.mpq(x), mpfr(0)) for context in (self.down, self.up))

    def rising(self, name, x):
        """A function that rises, or any function at an exact point."""
        return getattr(self.down, name)(x[0]), getattr(self.up, name)(x[1])

    def neg(self, x):
        return self.down.minus(x[1]), self.up.minus(x[0])

    def add(self, a, b):
        return self.down.add(a[0], b[0]), self.up.add(a[1], b[1])

    def mul(self, a, b):
        pairs = [(p, q) for p in a for q in b]
        return min(self.down.mul(*pair) for pair in pairs), max(
            self.up.mul(*pair) for pair in pairs
        )

    def div(self, a, positive):
        return self.mul(a, (self.down.div(1, positive[1]), self.up.div(1, positive[0])))

    def evaluate(self, name, x):
        add, mul, div, neg, rising = self.add, self.mul, self.div, self.neg, self.rising
        match name:
            case "tanh" | "sin" | "cos" | "cosh":
                return rising(name, x)
            case "sigmoid":
                return div(self.one, add(self.one, rising("exp", neg(x))))
            case "elu":
                return x if x[0] > 0 else rising("expm1", x)
            case "selu":
                return mul(self.scale, x if x[0] > 0 else mul(self.alpha, rising("expm1", x)))
            case "gelu":
                low, high = div(neg(x), self.root_two)
                return mul(div(x, self.two), rising("erfc", (high, low)))
            case "gelu_tanh":
                inner = mul(self.root_two_over_pi, add(x, mul(self.cubic, mul(x, mul(x, x)))))
                return mul(div(x, self.two), add(self.one, rising("tanh", inner)))
            case "swish":
                return mul(x, self.evaluate("sigmoid", x))
            case "mish":
                return mul(x, rising("tanh", rising("log1p", rising("exp", x))))
            case "one_plus_square":
                return add(self.one, mul(x, x))
            case "gaussian":
                return rising("exp", neg(mul(x, x)))


_intervals = cache(Intervals)


@cache
def _rounder(fmt):
    # MPFR's exponents count from a significand in [1/2, 1).
    emin, precision = fmt.emin - fmt.fraction_bits + 1, fmt.fraction_bits + 1
    context = gmpy2.context(precision=precision, emin=emin, emax=fmt.emax + 1, subnormalize=True)
    return lambda x: float(context.plus(x))


@lru_cache(maxsize=2**17)
def correctly_rounded(name, x, fmt):
    """The sign of a zero result means nothing."""
    if math.isnan(x):
        return x
    if math.isinf(x) and LIMITS[name][x > 0] is not None:
        return LIMITS[name][x > 0]
    if name in ("identity", "relu"):
        return x if name == "identity" else max(x, 0.0)
    precision = 64
    while True:
        low, high = map(_rounder(fmt), _intervals(precision).evaluate(name, (mpfr(x), mpfr(x))))
        if low == high:
            return low
        precision *= 2


@cache
def table(name, fmt):
    """The result for each bit pattern."""
    return [correctly_rounded(name, x, fmt) for x in fmt.patterns()]
