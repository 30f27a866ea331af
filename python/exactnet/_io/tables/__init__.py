"""Tables as people save them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..._arithmetic.format import Format, FormatLike
from ..._base.arguments import as_count, as_path
from ..._base.arrays import Array
from .arrays import rows_of_arrays
from .containers import find_arrays, open_file
from .request import Numeral, Request
from .rows import Rows
from .text import rows_of_text

__all__ = ["Numeral", "Request", "Rows", "read_rows", "read_table"]


class Table(NamedTuple):
    """Inputs and their targets, from `read_table`. It is a named tuple.

    Attributes
    ----------
    x : ndarray
        The inputs, in the format's dtype, shaped (n, d), or (n,) for one column.
    y : ndarray
        The targets, shaped likewise.

    Examples
    --------
    >>> np.save("table.npy", [[1, 2, 3], [4, 5, 6]])
    >>> x, y = en.read_table("table.npy", "float16")
    >>> x.shape, y.shape
    ((2, 2), (2,))
    """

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
    decimal: str | None = None,
) -> Table:
    r"""Read inputs and targets from a file that has a row for each point.

    A number in a text must be a value of the format, or such a value printed to fewer digits:
    float16 accepts 0.1, but not 2049 or 65500. Inputs must be finite. Targets may be infinite, but
    not NaN. A file that can be read in two ways is refused, and the error names the option to pass.

    Parameters
    ----------
    path : str or path
        CSV, TSV or similar text, or a `.npy`, `.npz` or safetensors file.
    fmt : Format
        The format of the numbers.
    inputs : int, optional
        How many of the columns are inputs. The rest are targets. By default only the last is.
    round : bool
        Whether to round any other number to the format, instead of refusing it. It is rounded
        once, straight from its text. A number outside the format's range is still refused.
    bits : bool
        Whether integers are bit patterns.
    header : bool, optional
        Whether a text has headings, where its first rows do not show that.
    columns : iterable of str or int, optional
        The columns to read, inputs first, by heading or by position from 0.
    decimal : {'.', ','}, optional
        The decimal mark of a text, where its numbers do not show that.

    Returns
    -------
    Table
        The pair `(x, y)`, as `construct` and `verify` take them.

    Raises
    ------
    InputError
        If the file is not such a table, can be read in two ways, or has a number that is not
        allowed.
    OSError
        If it cannot be opened.

    Warns
    -----
    UserWarning
        If rounding merges inputs.

    Examples
    --------
    >>> with open("table.csv", "w") as file:
    ...     print("x,y", "1,0.1", "2,inf", sep="\n", file=file)
    >>> en.read_table("table.csv", "float16").y.tolist()
    [0.0999755859375, inf]
    """
    fmt = Format(fmt)
    inputs = None if inputs is None else as_count(inputs, "inputs")
    expected = () if inputs is None else (inputs + 1,)
    request = Request.checked(round, bits, header, columns, decimal, expected)
    rows = read_rows(Path(as_path(path)), fmt, request)
    x, y = rows.split(inputs)
    rows.warn_of_merges(x.shape[1], stacklevel=2)
    return Table(*(fmt._result(each[:, 0] if each.shape[1] == 1 else each) for each in (x, y)))


def read_rows(path: Path, fmt: Format, request: Request) -> Rows:
    with open_file(path) as file:
        if (arrays := find_arrays(path, file)) is not None:
            return rows_of_arrays(path, arrays, fmt, request)
        return rows_of_text(path, file, fmt, request)
