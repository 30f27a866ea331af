"""Comparisons in a VNN-LIB 2.0 query with a float type, whose numbers and arithmetic round.

Rounding is monotone, so comparing one rounded result with a number is the same as comparing the
exact result with a threshold. Anything that rounds more often is not linear.
"""

import math
from fractions import Fraction

import numpy as np

from .._arithmetic.format import Format


def rounded(value: Fraction, fmt: Format, mode: str = "nearest-even") -> Fraction | None:
    """The value rounded to the format, or `None` if that is not finite."""
    result = fmt._core.round_ratio(mode, *value.as_integer_ratio())
    return Fraction(result) if math.isfinite(result) else None


def last_value(limit: Fraction, is_strict: bool, fmt: Format) -> Fraction | None:
    """The greatest finite value that is at most the limit, or below it. `None` if there is none."""
    value = rounded(limit, fmt, "down")
    return _neighbour(value, fmt, up=False) if value == limit and is_strict else value


def before_rounding(limit: Fraction, is_strict: bool, fmt: Format) -> tuple[Fraction, bool]:
    """The limit, and its strictness, that a number meets just when its rounding meets this one."""
    other = _neighbour(limit, fmt, up=not is_strict)
    if other is None:
        # Past the last value, rounding acts as if the values continued with the same gap.
        inner = _neighbour(limit, fmt, up=is_strict)
        assert inner is not None
        other = 2 * limit - inner
    tie = (limit + other) / 2
    return tie, (rounded(tie, fmt) == limit) == is_strict


def _neighbour(value: Fraction, fmt: Format, up: bool) -> Fraction | None:
    (result,) = fmt._core.neighbours(np.array([float(value)]), up).tolist()
    return Fraction(result) if math.isfinite(result) else None
