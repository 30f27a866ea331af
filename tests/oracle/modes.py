"""Any signed format in any rounding mode, by exact fractions. gfloat supplies the constants."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import gfloat
from gfloat import formats
from gmpy2 import mpq

from .exact import product, total

MODES = ["nearest-even", "nearest-away", "toward-zero", "up", "down", "odd"]


@dataclass(frozen=True)
class Moded:
    """Like `Exact`, with every rounding in `mode`. `overflow` is what a positive overflow gives."""

    bits: int
    fraction_bits: int
    emin: int
    greatest: float
    overflow: float
    has_negative_zero: bool
    mode: str = "nearest-even"

    @classmethod
    def of(cls, info, saturates=False):
        overflow = math.inf if info.num_infs else math.nan
        overflow = info.max if saturates or not info.num_nans else overflow
        return cls(info.k, info.precision - 1, 1 - info.bias, info.max, overflow, info.has_nz)

    def by(self, mode):
        return replace(self, mode=mode)

    def round(self, x):
        if isinstance(x, float) and not math.isfinite(x):
            return math.copysign(self.overflow, x) if x == x else x
        rounded = x if isinstance(x, float) and x == 0 else _round(self, mpq(x))
        return rounded if self.has_negative_zero else rounded + 0.0

    def add(self, a, b):
        exact = total(a, b)
        # An exact zero is negative when rounding down, unless both operands are positive zeros.
        return self.round(-total(-a, -b) if self.mode == "down" and exact == 0 else exact)

    def mul(self, a, b):
        return self.round(product(a, b))

    def fma(self, a, b, c):
        return self.add(product(a, b), c)

    def flush(self, x):
        return math.copysign(0.0, x) if abs(x) < 2.0**self.emin else x


@lru_cache(maxsize=2**18)
def _round(fmt, x):
    size, sign = abs(x), -1.0 if x < 0 else 1.0
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < mpq(2) ** exponent), fmt.emin)
    quantum = mpq(2) ** (exponent - fmt.fraction_bits)
    below, rest = divmod(size, quantum)
    pattern = below + (exponent - fmt.emin << fmt.fraction_bits)
    is_outwards = fmt.mode == ("down" if x < 0 else "up")
    goes_out = {
        "nearest-even": 2 * rest > quantum or (2 * rest == quantum and pattern % 2 == 1),
        "nearest-away": 2 * rest >= quantum,
        "odd": pattern % 2 == 0,
    }.get(fmt.mode, is_outwards)
    rounded = (below + (rest > 0 and goes_out)) * quantum
    if rounded <= fmt.greatest:
        return sign * float(rounded)
    return sign * (fmt.overflow if is_outwards or "nearest" in fmt.mode else fmt.greatest)


def ieee(exponent_bits, fraction_bits, bias=None):
    return gfloat.FormatInfo(
        f"e{exponent_bits}m{fraction_bits}",
        k=1 + exponent_bits + fraction_bits,
        precision=1 + fraction_bits,
        bias=2 ** (exponent_bits - 1) - 1 if bias is None else bias,
        has_nz=True,
        domain=gfloat.Domain.Extended,
        num_high_nans=2**fraction_bits - 1,
        has_subnormals=True,
        is_signed=True,
        is_twos_complement=False,
    )


def p3109(width, precision, is_extended=True):
    domain = gfloat.Domain.Extended if is_extended else gfloat.Domain.Finite
    return formats.format_info_p3109(width, precision, gfloat.Signedness.Signed, domain)


def patterns(info):
    return [float(gfloat.decode_float(info, n).fval) for n in range(2**info.k)]
