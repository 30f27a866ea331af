"""Packed arrays already have a format's own dtype, so they need no trip through float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array

_Job = Callable[[Array, Array], bool]
_VIEWS = {1: np.uint8, 2: np.uint16, 4: np.float32}


def _view(values: object, dtype: np.dtype[Any]) -> Array | None:
    """A flat view that the core can read, or None unless this is a plain array of that dtype."""
    if type(values) is not np.ndarray or values.dtype != dtype or dtype.itemsize not in _VIEWS:
        return None
    packed = values.ravel().view(_VIEWS[dtype.itemsize])
    return packed if packed.flags.aligned and packed.size else None


def run_packed(
    job: _Job, x: Any, given: np.dtype[Any], to: np.dtype[Any], shape: tuple[int, ...] | None = None
) -> Array | None:
    """The results of `job` on `x`. None unless `x` has the `given` dtype and the job accepts it."""
    if (inputs := _view(x, given)) is None:
        return None
    results = np.empty(shape or x.shape, to)
    return results if (view := _view(results, to)) is not None and job(inputs, view) else None
