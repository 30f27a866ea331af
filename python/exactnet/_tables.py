"""Reading a table of numbers from a text file."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ._arrays import Doubles
from ._errors import InputError
from ._format import Format

# What a number starts with, and what programs write where one is missing.
_DATA = re.compile(r"[-+\u2212]?(\.?\d|#.*[!?]$|(inf|infinity|\u221e|nan|#?n/?a|null|none)$)", re.I)


@dataclass(frozen=True)
class TableFile:
    path: Path
    values: Doubles
    # The line of the file on which each row stands.
    lines: list[int]

    def split(self, inputs: int) -> tuple[Doubles, Doubles]:
        """The first columns, which must be finite, and the rest, which must be numbers."""
        columns = self.values.shape[1]
        if not 0 < inputs < columns:
            raise InputError(
                f"{self.path} has {columns} column(s); "
                f"it needs {max(inputs, 1)} for inputs and then at least one for targets"
            )
        x, y = self.values[:, :inputs], self.values[:, inputs:]
        for row, column in np.argwhere(np.hstack([~np.isfinite(x), np.isnan(y)]))[:1]:
            rule = "inputs must be finite" if column < inputs else "a target cannot be NaN"
            where = _cell(self.path, self.lines[row], column)
            raise InputError(f"{where} is {self.values[row, column]}; {rule}")
        return x, y


def read_table(path: Path, fmt: Format) -> TableFile:
    """Read rows parted by commas, semicolons, tabs or spaces. Headings above them are skipped."""
    rows = _rows(path)
    start = next((i for i, (_, cells) in enumerate(rows) if not _is_heading(cells)), None)
    if start is None:
        raise InputError(f"{path} has no rows of numbers")
    first_line, first = rows[start]
    if start:
        _check_heading(path, *rows[start - 1], columns=len(first))
    values = np.empty((len(rows) - start, len(first)))
    for row, (line, cells) in zip(values, rows[start:], strict=True):
        if len(cells) != len(first):
            raise InputError(
                f"{path}, line {line} has {len(cells)} column(s), "
                f"but line {first_line} has {len(first)}"
            )
        for column, cell in enumerate(cells):
            try:
                row[column] = fmt._core.parse(cell)
            except InputError as error:
                raise InputError(f"{_cell(path, line, column)}: {error}") from None
    return TableFile(path, values, [line for line, _ in rows[start:]])


def _cell(path: Path, line: int, column: int) -> str:
    return f"{path}, line {line}, column {column + 1}"


def _is_heading(cells: list[str]) -> bool:
    # A first row with a typo in it must be reported, not skipped.
    return not any(_DATA.match(cell) for cell in cells)


def _check_heading(path: Path, line: int, names: list[str], columns: int) -> None:
    """Catch columns that would silently be taken for others. A single cell is a title."""
    if len(names) not in (1, columns):
        raise InputError(f"{path}, line {line} names {len(names)} columns, but rows have {columns}")
    if names[0] == "":
        raise InputError(
            f"{_cell(path, line, 0)} has no heading, like a column of row numbers; "
            "remove it, or name it if it is an input"
        )
    if (names[0].lower(), names[-1].lower()) == ("y", "x"):
        raise InputError(f"{path}, line {line} has y before x; inputs come first, then targets")


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """The cells of each line that is neither blank nor a comment, with the line's number."""
    lines = [line.strip("\n ") for line in io.StringIO(_text(path), newline=None)]
    lines = ["" if line.partition(" ")[0] == "#" else line for line in lines]
    last = next((line for line in reversed(lines) if line.strip()), "")
    delimiter = next((mark for mark in "\t;," if mark in last), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells]


def _text(path: Path) -> str:
    contents = path.read_bytes()
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return contents.decode("utf-16", errors="replace")
    if b"\0" in contents:
        raise InputError(f"{path} is not a text file; a table is CSV or the like")
    # Numbers are ASCII, so only a heading can be in another encoding.
    return contents.decode("utf-8-sig", errors="replace")
