"""The options for a table file, and reading it as they say."""

import argparse
import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .._arithmetic.format import Format
from .._base.arrays import Doubles
from .._base.errors import ConflictError, InputError
from .._io.tables import Numeral, Request, Rows, read_rows

DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_table(
    parser: argparse.ArgumentParser, columns: str = "inputs, then targets", nargs: str | None = None
) -> None:
    parser.add_argument(
        "table", type=Path, nargs=nargs, help=f"CSV, TSV, .npy, .npz or safetensors: {columns}"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--round", action="store_true", help="round the table's numbers to the format")
    how.add_argument(
        "--bits", action="store_true", help="read the table's integers as bit patterns"
    )
    add_column_flags(parser, "the table", "", "")


def add_column_flags(parser: argparse.ArgumentParser, what: str, flag: str, dest: str) -> None:
    """The options that settle how a file is laid out, with prefixes for their names."""
    parser.add_argument(
        f"--{flag}header",
        dest=f"{dest}header",
        action=argparse.BooleanOptionalAction,
        help=f"whether {what} has a row of headings, if that is ambiguous",
    )
    parser.add_argument(
        f"--{flag}columns",
        dest=f"{dest}columns",
        type=_columns,
        metavar="A,B",
        help=f"the columns of {what} to read, inputs first, by heading or by number from 1",
    )
    parser.add_argument(
        f"--{flag}decimal",
        dest=f"{dest}decimal",
        choices=DECIMAL_MARKS,
        help=f"the decimal mark of {what}, if that is ambiguous",
    )


def _columns(text: str) -> list[str]:
    names = [name.strip() for name in next(csv.reader([" ".join(text.splitlines())]))] or [""]
    return [Numeral(name) if re.fullmatch(r"@?\d{1,9}", name) else name for name in names]


def read(
    arguments: argparse.Namespace,
    fmt: Format,
    expected: tuple[int, ...],
    most_rows: int | None = None,
) -> Rows:
    """`expected` has the numbers of columns that suit the command, if it knows them."""
    said = arguments.round, arguments.bits, arguments.header, arguments.columns
    request = Request(*said, DECIMAL_MARKS.get(arguments.decimal), expected, most_rows)
    return read_rows(arguments.table, fmt, request)


def count_points(x: Doubles) -> int:
    # Adding zero makes -0 the same point as +0.
    return len(np.unique(x + 0.0, axis=0))


@contextmanager
def naming_lines(table: Rows, inputs: int) -> Iterator[None]:
    """Warn of inputs that rounding has merged, and locate conflicting rows in the file."""
    table.warn_of_merges(inputs)
    try:
        yield
    except ConflictError as error:
        raise InputError(f"{table.where(*error.rows)}: {error}") from None
