"""A table from a file of arrays: one with all the columns, or `x` and `y`."""

from pathlib import Path

import numpy as np

from .._arrays import Array, Doubles, as_rows
from .._errors import ArgumentTypeError, InputError
from .._format import Format
from .rows import Rows, check_order

_NAMES = [("x", "y"), ("inputs", "targets"), ("input", "target"), ("arr_0", "arr_1")]


def rows_of_arrays(
    path: Path, arrays: dict[str, Array], fmt: Format, round: bool, bits: bool
) -> Rows:
    spellings = {name.lower(): name for name in arrays}
    pairs = ([spellings[name] for name in pair] for pair in _NAMES if set(pair) <= set(spellings))
    names = list(arrays) if len(arrays) == 1 else next(pairs, None)
    if names is None:
        raise InputError(f"{path} has the arrays {list(arrays)}; a table is one, or 'x' and 'y'")
    try:
        parts = [_columns(arrays[name], name or "table", fmt, round, bits) for name in names]
    except (InputError, ArgumentTypeError) as error:
        raise InputError(f"{path}: {error}") from None
    counts = [len(part) for part in parts]
    if min(counts) != max(counts) or not counts[0]:
        raise InputError(f"{path} has {' and '.join(map(str, counts))} rows of numbers")
    written = np.hstack(parts)
    values = as_rows(fmt.round(written), "table")[0] if round else written
    inputs = parts[0].shape[1] if len(parts) == 2 else None
    return Rows(path, values, written, range(len(values)), "row", inputs)


def _columns(array: Array, name: str, fmt: Format, round: bool, bits: bool) -> Doubles:
    if not array.size:
        raise InputError(f"{name} is empty")
    if array.dtype.names:
        check_order(array.dtype.names, name)
        array = np.column_stack([array[field] for field in array.dtype.names])
    # numpy saves the dtypes of ml_dtypes as bare bytes. Of two bytes there is only bfloat16.
    if array.dtype.type is np.void:
        is_known = bits or fmt.name == "bfloat16"
        if array.itemsize != fmt.dtype.itemsize or not is_known:
            raise InputError(f"{name} has lost its dtype; if it is {fmt}, read it as bit patterns")
        array, bits = array.view(f"u{array.itemsize}"), True
    values = as_rows(fmt.from_bits(array) if bits else array, name)[0]
    return values if round else fmt._require(values, name)
