"""Kernels that were captured elsewhere."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ._arrays import Array, Doubles, as_doubles
from ._errors import InputError
from ._format import Format
from ._tables.arrays import rows_of_arrays, table_names
from ._tables.columns import Request
from ._tables.containers import Arrays, find_arrays, open_file
from ._tables.text import rows_of_text


def is_ours(path: str) -> bool:
    """Whether it begins as a saved network or activation does."""
    with open(path, "rb") as file:
        return file.read(100)[8:].startswith(b'{"__metadata__":{"exactnet"')


def read_pairs(
    name: str,
    fmt: Format,
    key: str | None,
    bits: bool,
    header: bool | None = None,
    columns: Iterable[str | int] | None = None,
) -> tuple[Doubles, Doubles]:
    """Inputs and results, from two columns or from a table of bit patterns."""
    path, request = Path(name), Request.checked(False, bits, header, columns, expected=(2,))
    with open_file(path) as file:
        arrays = _keyed(path, find_arrays(path, file) or {}, key, request)
        if arrays:
            chosen = [arrays[each]() for each in table_names(path, arrays, request)]
            if len(chosen) == 1 and chosen[0].ndim == 1 and not chosen[0].dtype.names:
                return _whole_table(path, chosen[0], fmt)
            are_patterns = all(array.dtype == fmt.to_bits(0).dtype for array in chosen)
            rows = rows_of_arrays(path, arrays, fmt, replace(request, bits=bits or are_patterns))
        else:
            rows = rows_of_text(path, file, fmt, request)
    if (width := rows.values.shape[1]) != 2:
        raise InputError(
            f"{path} has {width} column(s), not an input and a result"
            + "".join(f". {note}" for note in rows.notes)
        )
    for note in rows.notes:
        warnings.warn(note, stacklevel=3)
    return rows.values[:, 0], rows.values[:, 1]


def _keyed(path: Path, arrays: Arrays, key: str | None, request: Request) -> Arrays:
    if key is not None:
        if key not in arrays:
            raise InputError(f"{path} has no array {key!r}; it has {', '.join(arrays) or 'none'}")
        return {key: arrays[key]}
    # Two arrays with other names could as well be the whole tables of two kernels.
    if len(arrays) > 1 and request.columns is None and not {"x", "y"} <= set(arrays):
        raise InputError(f"{path} has several arrays; choose one of {', '.join(arrays)}")
    return arrays


def _whole_table(path: Path, patterns: Array, fmt: Format) -> tuple[Doubles, Doubles]:
    if len(patterns) != 2**fmt.bits:
        raise InputError(f"{path} has {len(patterns)} entries; a table of {fmt} has {2**fmt.bits}")
    x, y = fmt.from_bits(np.arange(2**fmt.bits)), fmt.from_bits(patterns)
    return as_doubles(x, "x"), as_doubles(y, "y")
