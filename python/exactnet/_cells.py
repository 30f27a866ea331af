"""The short cut for arrays that already have a format's dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array

_VIEWS = {1: np.uint8, 2: np.uint16, 4: np.float32}


def as_cells(values: object, dtype: np.dtype[Any]) -> Array | None:
    """A flat view, if this is a plain array of that dtype."""
    if type(values) is not np.ndarray or values.dtype != dtype or dtype.itemsize not in _VIEWS:
        return None
    cells = values.ravel().view(_VIEWS[dtype.itemsize])
    return cells if cells.flags.aligned and cells.size else None


def filled(
    shape: tuple[int, ...], dtype: np.dtype[Any], fill: Callable[[Array], bool]
) -> Array | None:
    """None if `fill` declines."""
    results = np.empty(shape, dtype)
    cells = as_cells(results, dtype)
    return results if cells is not None and fill(cells) else None
