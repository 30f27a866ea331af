"""A table from a file of arrays: one with all the columns, or an array of inputs and of targets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Array, Doubles, as_rows
from ..._base.errors import ArgumentTypeError, InputError
from .columns import Top, choose
from .containers import Arrays
from .request import Request
from .rows import Rows, limit_rows

_NAMES = [("x", "y"), ("inputs", "targets"), ("input", "target"), ("arr_0", "arr_1")]
# Row numbers are recognised in this many rows.
_TOP_ROWS = 1000


def rows_of_arrays(path: Path, arrays: Arrays, fmt: Format, request: Request) -> Rows:
    names = table_names(path, arrays, request)
    if len(arrays) > 1:
        request = replace(request, columns=None)
    parts, columns = list[Doubles](), list[int]()
    for name in names:
        array, label = arrays[name](), name or "table"
        limit_rows(path, len(array) if array.ndim else 1, 0, request)
        try:
            array, chosen, headings = _chosen(array, label, request)
            limit_rows(path, sum(part.size for part in parts) + array.size, 1, Request())
            parts.append(_values(array, label, fmt, request.round, request.bits))
        except (InputError, ArgumentTypeError) as error:
            raise InputError(f"{path}: {error}") from None
        start = len(columns)
        columns += (start + column for column in chosen or range(parts[-1].shape[1]))
    counts = [len(part) for part in parts]
    if min(counts) != max(counts):
        raise InputError(f"{path} has {' and '.join(map(str, counts))} rows of numbers")
    written = np.hstack(parts)
    values = as_rows(fmt.round(written), "table")[0] if request.round else written
    # The last array contains the targets, unless it is one of several single columns.
    targets = parts[-1].shape[1]
    inputs = len(columns) - targets if len(parts) == 2 or (len(parts) > 2 and targets > 1) else None
    headings = headings if len(parts) == 1 else []
    rows = Rows(
        path, values, written, range(len(values)), columns, headings, request, "row", inputs
    )
    if request.round:
        rows.check_overflow(fmt)
    return rows


def table_names(path: Path, arrays: Arrays, request: Request) -> list[str]:
    """The arrays that make the table. Among several, the user's columns are whole arrays."""
    if len(arrays) == 1:
        return list(arrays)
    if request.columns is not None:
        for name in (each for each in request.columns if each not in arrays):
            raise InputError(f"{path} has no array {name!r}; choose among {list(arrays)} by name")
        return list(map(str, request.columns))
    found = [
        [x, y]
        for inputs, targets in _NAMES
        for x in arrays
        if x.lower() == inputs
        for y in arrays
        if y.lower() == targets
    ]
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"{path} has the arrays {list(arrays)}; save one array, or two named 'x' and 'y', "
        "or choose among them with --columns (columns=)"
    )


def _chosen(array: Array, name: str, request: Request) -> tuple[Array, list[int], list[list[str]]]:
    """The columns to read, their positions unless they are a whole plain array, and headings."""
    if not array.size:
        raise InputError(f"{name} is empty")
    if fields := array.dtype.names:
        records = array.ravel()[:_TOP_ROWS]
        rows = [[str(record[field]) for field in fields[:4]] for record in records]
        headings = [] if request.header is False else [fields]
        top = Top(name, len(fields), headings, rows)
        chosen = list(choose(top, request))
        # Each field is converted by itself, since a common dtype might round some of them.
        stack = [array[fields[column]] for column in chosen]
        if len({each.dtype for each in stack}) > 1 and not request.bits:
            stack = [
                as_rows(each, f"{name}[{fields[c]!r}]")[0]
                for each, c in zip(stack, chosen, strict=True)
            ]
        array = np.column_stack(stack)
        if array.shape[1] != len(chosen):
            return array, [], []
        return array, chosen, top.headings_of(chosen)
    if request.columns is None or array.ndim not in (1, 2):
        return array, [], []
    matrix = array.reshape(len(array), -1)
    chosen = list(choose(Top(name, matrix.shape[1], [], []), request))
    return matrix[:, chosen], chosen, []


def with_lost_dtype(array: Array, name: str, fmt: Format, bits: bool) -> Array:
    """numpy saves the dtypes of ml_dtypes as bare bytes. This returns those as integers."""
    if array.dtype.type is not np.void:
        return array
    # bfloat16 is the only such dtype of two bytes.
    is_known = bits or fmt.name == "bfloat16"
    if array.itemsize != fmt.dtype.itemsize or not is_known:
        raise InputError(f"{name} has lost its dtype; if it is {fmt}, read it as bit patterns")
    return array.view(f"u{array.itemsize}")


def _values(array: Array, name: str, fmt: Format, round: bool, bits: bool) -> Doubles:
    array, bits = with_lost_dtype(array, name, fmt, bits), bits or array.dtype.type is np.void
    values = as_rows(fmt.from_bits(array) if bits else array, name)[0]
    try:
        return values if round else fmt._require(values, name)
    except InputError as error:
        # The core's advice is for arrays in Python. A file's reader has an option for this.
        advice = str(error).replace("first with Format.round", "with --round (round=True)")
        raise InputError(advice) from None
