"""A table from text: rows parted by commas, semicolons, tabs or spaces, below any headings."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from .._arrays import Doubles
from .._errors import InputError
from .._format import Format
from .rows import Rows, check_order

Lines = list[tuple[int, list[str]]]

# What a number starts with, and what programs write where one is missing.
_DATA = re.compile(
    r"[-+\u2212]?([.,]?\d|#.*[!?]$|(inf|infinity|\u221e|nan|#?n/?a|null|none)$)", re.I
)
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}([.,]\d{3})+")
_INTEGER = re.compile(r"[-+]?\d+")
_PATTERN = re.compile(r"0x[\da-f]+|0b[01]+", re.I)


def rows_of_text(path: Path, contents: bytes, fmt: Format, round: bool, bits: bool) -> Rows:
    lines, delimiter = _lines(path, _decode(path, contents))
    start = next((i for i, (_, cells) in enumerate(lines) if not _is_heading(cells)), None)
    if start is None:
        raise InputError(f"{path} has no rows of numbers")
    _check_headings(path, lines[:start], lines[start:], delimiter)
    lines = _with_decimal_points(path, lines[start:], delimiter)

    def read(to: Format, cell: str) -> float:
        is_pattern = bits or _PATTERN.fullmatch(cell)
        return _pattern(cell, fmt, bits) if is_pattern else to._core.parse(cell, round)

    values = _numbers(path, lines, partial(read, fmt))
    if not (round or bits):
        cells = [cell for _, row in lines for cell in row]
        warn_of_inexact_integers(cells, values.ravel().tolist(), fmt)
    written = _numbers(path, lines, partial(read, Format("float64"))) if round else values
    return Rows(path, values, written, [line for line, _ in lines])


def warn_of_inexact_integers(texts: list[str], values: list[float], fmt: Format) -> None:
    """`65500` is how a float16 value prints, but whoever types it may mean just that number."""
    pairs = zip(texts, values, strict=True)
    inexact = {text: x for text, x in pairs if _INTEGER.fullmatch(text) and int(text) != x}
    if inexact:
        shown = ", ".join(f"{text} as {x!r}" for text, x in list(inexact.items())[:3])
        message = f"{len(inexact):,} integer(s) are read as the {fmt} value that prints so: {shown}"
        warnings.warn(message, stacklevel=5)


def _numbers(path: Path, lines: Lines, read: Callable[[str], float]) -> Doubles:
    first_line, first = lines[0]
    values = []
    for line, cells in lines:
        if len(cells) != len(first):
            raise InputError(
                f"{path}, line {line} has {len(cells)} column(s), "
                f"but line {first_line} has {len(first)}"
            )
        for column, cell in enumerate(cells):
            try:
                values.append(read(cell))
            except InputError as error:
                raise InputError(f"{_cell(path, line, column)}: {error}") from None
    return np.reshape(values, (len(lines), -1))


def _pattern(cell: str, fmt: Format, is_asked_for: bool) -> float:
    """Unasked, it must have the format's width: `0x10` could as well be sixteen."""
    digits = fmt.bits if cell[:2].lower() == "0b" else -(-fmt.bits // 4)
    if not is_asked_for and len(cell) != 2 + digits:
        raise InputError(
            f'"{cell}" is neither a hex float, which has an exponent as in 0x1.8p+1, '
            f"nor a {fmt} bit pattern of {digits} digits"
        )
    if not (_PATTERN.fullmatch(cell) or re.fullmatch(r"-?\d{1,20}", cell)):
        raise InputError(f'"{cell}" is not a bit pattern; write an integer, 0x... or 0b...')
    pattern = int(cell, 0 if _PATTERN.fullmatch(cell) else 10)
    if not -(2 ** (fmt.bits - 1)) <= pattern < 2**fmt.bits:
        raise InputError(f'"{cell}" has more than the {fmt.bits} bits of {fmt}')
    return float(fmt._core.decode(np.array([pattern % 2**fmt.bits], np.uint64))[0])


def _with_decimal_points(path: Path, lines: Lines, delimiter: str) -> Lines:
    """Commas within cells are decimal commas, unless they might be grouping digits."""
    cells = [(line, column, cell) for line, row in lines for column, cell in enumerate(row)]
    with_commas = [each for each in cells if "," in each[2]]
    if not with_commas:
        # Semicolons suggest decimal commas, beside which a point groups digits.
        with_points = [each for each in cells if "." in each[2] and delimiter == ";"]
        if with_points and all(_THOUSANDS.fullmatch(cell) for *_, cell in with_points):
            raise _ambiguous(path, *with_points[0])
        return lines
    has_points = any("." in cell and "x" not in cell.lower() for *_, cell in cells)
    may_group = delimiter != ";" and all(_THOUSANDS.fullmatch(cell) for *_, cell in with_commas)
    if has_points or may_group:
        raise _ambiguous(path, *with_commas[0])
    return [(line, [cell.replace(",", ".") for cell in row]) for line, row in lines]


def _ambiguous(path: Path, line: int, column: int, cell: str) -> InputError:
    mark = "comma" if "," in cell else "point"
    return InputError(
        f'{_cell(path, line, column)}: the {mark} in "{cell}" may be a decimal mark or group '
        "digits; save the table without grouping, and with one kind of decimal mark"
    )


def _cell(path: Path, line: int, column: int) -> str:
    return f"{path}, line {line}, column {column + 1}"


def _is_heading(cells: list[str]) -> bool:
    """A first row with a typo in it must be reported, not skipped."""
    if len(cells) == 1 and re.search(r"\s[^\W\d]{3}", cells[0]):
        return True
    is_numeric = (
        re.search(r"\d", cell) and not re.search(r"[^\W\deE]|^[eE]", cell) for cell in cells
    )
    return not (any(map(_DATA.match, cells)) or any(is_numeric))


def _check_headings(path: Path, headings: Lines, rows: Lines, delimiter: str) -> None:
    """Catch columns that would silently be taken for others. A single cell is a title."""
    columns = len(rows[0][1])
    for line, names in headings[-1:]:
        if len(names) not in (1, columns):
            raise InputError(
                f"{path}, line {line} names {len(names)} columns, but rows have {columns}"
            )
        is_name = len(names) == 1 and re.fullmatch(r"x|inputs?", names[0], re.I)
        if is_name and (columns, delimiter) == (2, ","):
            raise InputError(f"{path}, line {line} names one column; write decimals with a point")
    for line, names in (heading for heading in headings if len(heading[1]) == columns):
        if names[0] == "":
            raise InputError(
                f"{_cell(path, line, 0)} has no heading, like a column of row numbers; "
                "remove it, or name it if it is an input"
            )
        check_order(names, f"{path}, line {line}")


def _lines(path: Path, text: str) -> tuple[Lines, str]:
    """The cells of each line that is neither blank nor a comment, and what parts them."""
    lines = [line.strip("\n ") for line in io.StringIO(text, newline=None)]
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
    return [(line, cells) for line, cells in rows if cells], delimiter


def _decode(path: Path, contents: bytes) -> str:
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return contents.decode("utf-16", errors="replace")
    if b"\0" in contents:
        raise InputError(
            f"{path} is not a text file; a table is CSV, TSV, .npy, .npz or safetensors"
        )
    # Numbers are ASCII, so only a heading can be in another encoding.
    return contents.decode("utf-8-sig", errors="replace")
