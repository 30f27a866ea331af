"""Kernels that were captured elsewhere."""

from pathlib import Path

import numpy as np

from ._arrays import Doubles, as_doubles
from ._errors import InputError
from ._files import read_arrays
from ._format import Format
from ._tables import read_rows


def read_pairs(path: Path, fmt: Format, key: str | None) -> tuple[Doubles, Doubles]:
    """Inputs and results, from two columns or from a table of bit patterns."""
    arrays = read_arrays(path, path.read_bytes()) or {}
    if key is not None and key not in arrays:
        raise InputError(f"{path} has no array {key!r}; it has {', '.join(arrays) or 'none'}")
    if key is None and len(arrays) > 1 and set(arrays) != {"x", "y"}:
        raise InputError(f"{path} has several arrays; choose one of {', '.join(arrays)}")
    chosen = list(arrays.values()) if key is None else [arrays[key]]
    if len(chosen) == 1 and chosen[0].ndim == 1:
        if len(chosen[0]) != 2**fmt.bits:
            raise InputError(
                f"{path} has {len(chosen[0])} entries; a table of {fmt} has {2**fmt.bits}"
            )
        x, y = fmt.from_bits(np.arange(2**fmt.bits)), fmt.from_bits(chosen[0])
        return as_doubles(x, "x"), as_doubles(y, "y")
    # A kernel's results are seldom all whole numbers, so integers are bit patterns.
    are_bits = bool(chosen) and all(array.dtype.kind in "iu" for array in chosen)
    rows = read_rows(path, fmt, bits=are_bits).values
    if rows.shape[1] != 2:
        raise InputError(f"{path} has {rows.shape[1]} column(s), not an input and a result")
    return rows[:, 0], rows[:, 1]
