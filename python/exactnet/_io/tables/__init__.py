"""Tables as people save them."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..._arithmetic.format import Format, FormatLike
from ..._base.arguments import as_count, as_path
from ..._base.arrays import Array
from .arrays import rows_of_arrays
from .columns import Request
from .containers import find_arrays, open_file
from .rows import Rows
from .text import rows_of_text

__all__ = ["Request", "Rows", "read_rows", "read_table"]


class Table(NamedTuple):
    """Each is (n,) if it has one column."""

    x: Array
    y: Array


Table.__module__ = "exactnet"


def read_table(
    path: str | os.PathLike[str],
    fmt: FormatLike,
    inputs: int | None = None,
    *,
    round: bool = False,
    bits: bool = False,
    header: bool | None = None,
    columns: Iterable[str | int] | None = None,
) -> Table:
    """Read CSV, TSV, `.npy`, `.npz` or safetensors. By default the last column is the target.

    `columns` chooses the inputs and then the targets, by heading or by position from 0. `header`
    says whether a text has headings, where that is in doubt. With `round`, numbers are rounded to
    the format, with a warning if that merges inputs. With `bits`, integers are bit patterns.
    """
    fmt = Format(fmt)
    inputs = None if inputs is None else as_count(inputs, "inputs")
    expected = () if inputs is None else (inputs + 1,)
    request = Request.checked(round, bits, header, columns, expected)
    rows = read_rows(Path(as_path(path)), fmt, request)
    x, y = rows.split(inputs)
    for note in filter(None, [*rows.notes, rows.merged(x.shape[1])]):
        warnings.warn(note, stacklevel=2)
    return Table(*(fmt._result(each[:, 0] if each.shape[1] == 1 else each) for each in (x, y)))


def read_rows(path: Path, fmt: Format, request: Request) -> Rows:
    with open_file(path) as file:
        if (arrays := find_arrays(path, file)) is not None:
            return rows_of_arrays(path, arrays, fmt, request)
        return rows_of_text(path, file, fmt, request)
