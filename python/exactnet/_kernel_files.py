"""Kernels that were captured elsewhere."""

from pathlib import Path

import numpy as np

from . import _native
from ._arrays import Doubles, as_doubles
from ._errors import InputError
from ._format import Format
from ._tables.arrays import rows_of_arrays
from ._tables.containers import read_arrays
from ._tables.text import rows_of_text


def is_ours(path: str) -> bool:
    """Whether it begins as a saved network or activation does."""
    with open(path, "rb") as file:
        return file.read(100)[8:].startswith(b'{"__metadata__":{"exactnet"')


def read_pairs(name: str, fmt: Format, key: str | None, bits: bool) -> tuple[Doubles, Doubles]:
    """Inputs and results, from two columns or from a table of bit patterns."""
    path = Path(name)
    contents = _native.read_file(name)
    arrays = read_arrays(path, contents) or {}
    if key is not None and key not in arrays:
        raise InputError(f"{path} has no array {key!r}; it has {', '.join(arrays) or 'none'}")
    if key is None and len(arrays) > 1 and set(arrays) != {"x", "y"}:
        raise InputError(f"{path} has several arrays; choose one of {', '.join(arrays)}")
    arrays = arrays if key is None else {key: arrays[key]}
    chosen = list(arrays.values())
    if len(chosen) == 1 and chosen[0].ndim == 1:
        if len(chosen[0]) != 2**fmt.bits:
            raise InputError(
                f"{path} has {len(chosen[0])} entries; a table of {fmt} has {2**fmt.bits}"
            )
        x, y = fmt.from_bits(np.arange(2**fmt.bits)), fmt.from_bits(chosen[0])
        return as_doubles(x, "x"), as_doubles(y, "y")
    if arrays:
        are_patterns = all(array.dtype == fmt.to_bits(0).dtype for array in chosen)
        rows = rows_of_arrays(path, arrays, fmt, False, bits or are_patterns).values
    else:
        rows = rows_of_text(path, contents, fmt, False, bits).values
    if rows.shape[1] != 2:
        raise InputError(f"{path} has {rows.shape[1]} column(s), not an input and a result")
    return rows[:, 0], rows[:, 1]
