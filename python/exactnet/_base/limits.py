"""Refusing arrays that are too large, before any memory is spent on them."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import LimitError

# Two gibibytes as float64.
MOST_NUMBERS = 2**28


def limit_numbers(count: int, subject: str) -> None:
    """`subject` begins the message, as in "x has"."""
    if count > MOST_NUMBERS:
        raise LimitError(f"{subject} {count:,} numbers; the limit is {MOST_NUMBERS:,}")


def shape_of(values: Any) -> tuple[int, ...]:
    """The shape that `values` has if it is rectangular, found without making an array of it."""
    if type(values) is np.ndarray:
        return tuple(values.shape)
    shape: tuple[int, ...] = ()
    # A list may contain itself, and numpy has at most 64 dimensions.
    while isinstance(values, Sequence) and not isinstance(values, str | bytes) and len(shape) < 64:
        if isinstance(values, memoryview) or not (length := _length(values)):
            break
        shape, values = (*shape, length), values[0]
    try:
        return shape + tuple(map(int, np.shape(values)))
    except (ValueError, TypeError, RuntimeError):  # Reading it as an array will say what is wrong.
        return shape


def _length(values: Sequence[Any]) -> int:
    try:
        return len(values)
    except OverflowError:
        return sys.maxsize


def limit_size(values: object, name: str) -> None:
    """A view, a range or a list of one list can stand for far more numbers than it stores."""
    limit_numbers(math.prod(shape_of(values)), f"{name} has")
