"""Floating-point arithmetic by exact fractions. Values are Python floats."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache

import ml_dtypes
import numpy as np
from gmpy2 import mpq


@dataclass(frozen=True)
class Exact:
    """An IEEE-style format."""

    exponent_bits: int
    fraction_bits: int
    overflow = math.inf

    @property
    def name(self):
        return f"ieee_e{self.exponent_bits}m{self.fraction_bits}"

    @property
    def bits(self):
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def emax(self):
        return 2 ** (self.exponent_bits - 1) - 1

    @property
    def emin(self):
        return 1 - self.emax

    @property
    def least(self):
        return math.ldexp(1, self.emin - self.fraction_bits)

    @property
    def greatest(self):
        return math.ldexp(2 - 2.0**-self.fraction_bits, self.emax)

    def decode(self, pattern):
        sign = -1.0 if pattern >> (self.bits - 1) else 1.0
        field, fraction = divmod(pattern % 2 ** (self.bits - 1), 2**self.fraction_bits)
        if field == 2**self.exponent_bits - 1:
            return math.nan if fraction else sign * math.inf
        significand = fraction + (2**self.fraction_bits if field else 0)
        return sign * math.ldexp(significand, max(field, 1) - self.emax - self.fraction_bits)

    def patterns(self):
        """The value of every bit pattern, in order."""
        return list(_patterns(self))

    def finite(self):
        return sorted({x + 0.0 for x in self.patterns() if math.isfinite(x)})

    def round(self, x):
        if isinstance(x, float) and (x == 0 or not math.isfinite(x)):
            return x
        return _round(self, mpq(x))

    def add(self, a, b):
        return self.round(total(a, b))

    def mul(self, a, b):
        return self.round(product(a, b))

    def fma(self, a, b, c):
        return self.round(total(product(a, b), c))

    def flush(self, x):
        return math.copysign(0.0, x) if abs(x) < 2.0**self.emin else x


@dataclass(frozen=True)
class Bounded:
    """A format of ml_dtypes without infinities. `overflow` is NaN or the greatest value."""

    dtype: np.dtype
    exponent_bits: int
    fraction_bits: int
    emin: int
    emax: int
    greatest: float
    overflow: float

    @classmethod
    def of(cls, dtype, saturates):
        info = ml_dtypes.finfo(dtype)
        greatest = float(info.max)
        emin, emax = (math.frexp(float(x))[1] - 1 for x in (info.smallest_normal, greatest))
        overflow = greatest if saturates else math.nan
        return cls(info.dtype, info.nexp, info.nmant, emin, emax, greatest, overflow)

    def decode(self, pattern):
        return float(np.uint8(pattern).view(self.dtype))

    def patterns(self):
        return [self.decode(n) for n in range(2 ** (1 + self.exponent_bits + self.fraction_bits))]

    def round(self, x):
        rounded = x if _is_special(x) else _round(self, mpq(x))
        return math.copysign(self.overflow, rounded) if math.isinf(rounded) else rounded


@cache
def _patterns(fmt):
    return tuple(map(fmt.decode, range(2**fmt.bits)))


@lru_cache(maxsize=2**18)
def _round(fmt, x):
    """`x` is one of GMP's fractions, which are several times as fast as Python's."""
    if x == 0:
        return 0.0
    size = abs(x)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < mpq(2) ** exponent
    quantum = mpq(2) ** (max(exponent, fmt.emin) - fmt.fraction_bits)
    rounded = round(size / quantum) * quantum  # Halves go to even.
    magnitude = float(rounded) if rounded <= fmt.greatest else math.inf
    return magnitude if x > 0 else -magnitude


def _is_special(x):
    return isinstance(x, float) and (x == 0 or not math.isfinite(x))


def _stand_in(x):
    """Beside a zero, an infinity or NaN, only the sign of another operand matters."""
    return x if _is_special(x) else 1.0 if x > 0 else -1.0


def product(a, b):
    """The unrounded product: a Fraction, or a float for a zero, an infinity or NaN."""
    if _is_special(a) or _is_special(b):
        return _stand_in(a) * _stand_in(b)
    return Fraction(a) * Fraction(b)


def total(a, b):
    """The unrounded sum, in the same form."""
    if (a == 0) != (b == 0):
        return b if a == 0 else a
    if _is_special(a) or _is_special(b):
        return _stand_in(a) + _stand_in(b)
    return (Fraction(a) + Fraction(b)) or 0.0


E4M3, E5M2 = Exact(4, 3), Exact(5, 2)
FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = Exact(5, 10), Exact(8, 7), Exact(8, 23), Exact(11, 52)
