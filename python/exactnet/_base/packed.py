"""Packed arrays already have a format's own dtype, so they need no trip through float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array

_VIEWS = {1: np.uint8, 2: np.uint16, 4: np.float32}


def as_packed(values: object, dtype: np.dtype[Any]) -> Array | None:
    """A flat view that the core can read, or None unless this is a plain array of that dtype."""
    if type(values) is not np.ndarray or values.dtype != dtype or dtype.itemsize not in _VIEWS:
        return None
    packed = values.ravel().view(_VIEWS[dtype.itemsize])
    return packed if packed.flags.aligned and packed.size else None


def filled(
    shape: tuple[int, ...], dtype: np.dtype[Any], fill: Callable[[Array], bool]
) -> Array | None:
    """A new array that `fill` has written, or None if it leaves the work to the general path."""
    results = np.empty(shape, dtype)
    packed = as_packed(results, dtype)
    return results if packed is not None and fill(packed) else None
