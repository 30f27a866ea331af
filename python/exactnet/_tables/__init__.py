"""Tables as people save them."""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

from .. import _native
from .._arguments import as_count, as_path
from .._arrays import Array
from .._format import Format, FormatLike
from .arrays import rows_of_arrays
from .containers import read_arrays
from .rows import Rows
from .text import rows_of_text

__all__ = ["Rows", "read_rows", "read_table"]


class Table(NamedTuple):
    """Each is (n,) if it has one column."""

    x: Array
    y: Array


def read_table(
    path: str | os.PathLike[str],
    fmt: FormatLike,
    inputs: int | None = None,
    *,
    round: bool = False,
    bits: bool = False,
) -> Table:
    """Read CSV, TSV, `.npy`, `.npz` or safetensors. By default the last column is the target.

    With `round`, numbers are rounded to the format, with a warning if that merges inputs.
    With `bits`, integers are bit patterns.
    """
    fmt = Format(fmt)
    rows = read_rows(Path(as_path(path)), fmt, round=round, bits=bits)
    x, y = rows.split(None if inputs is None else as_count(inputs, "inputs"))
    if merged := rows.merged(x.shape[1]):
        warnings.warn(merged, stacklevel=2)
    return Table(*(fmt._result(each[:, 0] if each.shape[1] == 1 else each) for each in (x, y)))


def read_rows(path: Path, fmt: Format, *, round: bool = False, bits: bool = False) -> Rows:
    contents = _native.read_file(str(path))
    if (arrays := read_arrays(path, contents)) is not None:
        return rows_of_arrays(path, arrays, fmt, round, bits)
    return rows_of_text(path, contents, fmt, round, bits)
