"""Activations in files: those that this package saved, and kernels recorded elsewhere."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.format import Format, FormatLike
from .._base.arrays import Array, Doubles, as_doubles
from .._base.errors import InputError
from .._base.text import counted
from .tables.arrays import rows_of_arrays, table_names
from .tables.containers import Arrays, find_arrays, open_file
from .tables.request import Request
from .tables.text import rows_of_text

A = TypeVar("A", bound=Activation)


def load_activation(
    kind: type[A],
    name: str,
    fmt: "FormatLike | None",
    key: str | None,
    round: bool,
    bits: bool,
    header: bool | None,
    columns: Iterable[str | int] | None,
    decimal: str | None,
) -> A:
    with open(name, "rb") as file:
        is_saved = file.read(100)[8:].startswith(b'{"__metadata__":{"exactnet"')
    if is_saved or (fmt is None and name.endswith(".safetensors")):
        loaded = kind._wrap(_native.Activation.load(name))
        if fmt is not None and loaded.format != Format(fmt):
            raise InputError(f"{name} is in {loaded.format}, not {Format(fmt)}")
        return loaded
    if fmt is None:
        raise InputError(f"{name} is not a saved activation, so its format must be given")
    fmt, request = (
        Format(fmt),
        Request.checked(round, bits, header, columns, decimal, expected=(2,)),
    )
    return kind.from_pairs(*_pairs(Path(name), fmt, key, request), fmt)


def _pairs(path: Path, fmt: Format, key: str | None, request: Request) -> tuple[Doubles, Doubles]:
    """Inputs and results, from two columns or from a table of bit patterns."""
    with open_file(path) as file:
        arrays = _keyed(path, find_arrays(path, file) or {}, key, request)
        if arrays:
            chosen = [arrays[each]() for each in table_names(path, arrays, request)]
            if len(chosen) == 1 and chosen[0].ndim == 1 and not chosen[0].dtype.names:
                return _whole_table(path, chosen[0], fmt)
            are_patterns = all(array.dtype == fmt.to_bits(0).dtype for array in chosen)
            request = replace(request, bits=True) if are_patterns else request
            rows = rows_of_arrays(path, arrays, fmt, request)
        else:
            rows = rows_of_text(path, file, fmt, request)
    if (width := rows.values.shape[1]) != 2:
        raise InputError(
            f"{path} has {counted(width, 'column')}, "
            f"but needs two, an input and a result{rows.left_out()}"
        )
    rows.check_roles(1)
    rows.warn_of_merges(1, stacklevel=4)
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
