"""A table from text, which is read as a stream: only its numbers are kept."""

import io
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np

from ..._arithmetic.format import Format
from ..._base.errors import InputError
from ..._base.files import decode
from ..._base.text import counted
from .cells import DecimalMarks, check_large, parse
from .columns import CHOOSE, choose
from .headings import Row, TextLayout, filled, find_layout, is_comment, split
from .request import Request
from .rows import Rows, limit_rows

# The layout is judged from the first lines: at least this many, with this many characters.
_HEAD_LINES, _HEAD_CHARACTERS = 8, 2**16
_BYTES_AT_ONCE, _CELLS_AT_ONCE = 2**16, 2**13


def rows_of_text(path: Path, file: io.BufferedReader, fmt: Format, request: Request) -> Rows:
    lines = _lines(decode(iter(partial(file.read, _BYTES_AT_ONCE), b""), str(path)))
    head = _head(lines)
    layout = find_layout(path, head, request)
    rows = split(path, chain(head, lines), layout.delimiter)
    rows = dropwhile(lambda row: row[0] < layout.first_line, rows)
    return _read(path, rows, layout, fmt, request)


def _lines(pieces: Iterator[str]) -> Iterator[str]:
    """The lines, without spaces at their ends. One may span many pieces."""
    begun: list[str] = []
    for piece in chain(pieces, "\n"):
        *ends, rest = piece.split("\n")
        for end in ends:
            yield "".join([*begun, end]).strip(" ")
            begun = []
        begun.append(rest)


def _head(lines: Iterator[str]) -> list[str]:
    head, count, characters = [], 0, 0
    for line in lines:
        head.append(line)
        if line and not is_comment(line):
            count, characters = count + 1, characters + len(line)
        if count >= _HEAD_LINES and characters >= _HEAD_CHARACTERS:
            break
    return head


def _read(
    path: Path, rows: Iterator[Row], layout: TextLayout, fmt: Format, request: Request
) -> Rows:
    columns = choose(layout.top, request)
    values, written, lines = array("d"), array("d"), array("Q")
    marks = DecimalMarks(layout.delimiter, request.decimal)

    def place(start: int, index: int) -> str:
        row, column = divmod(index, len(columns))
        return f"{path}, line {lines[start + row]}, column {columns[column] + 1}"

    while batch := list(islice(rows, 1 + _CELLS_AT_ONCE // layout.top.width)):
        start, where = len(lines), partial(place, len(lines))
        limit_rows(path, start + len(batch), len(columns), request)
        lines.extend(line for line, _ in batch)
        cells = marks.with_points(_chosen(path, batch, layout, columns), where)
        hints = [_hint(layout)] * len(columns) if batch[0][0] == layout.first_line else []
        read = partial(parse, cells, where, hints, fmt, request)
        try:
            numbers = read(fmt)
            if not request.bits:
                check_large(cells, numbers, where, fmt, request)
        except InputError:
            # A misread decimal mark would be the true cause, so it is reported first.
            marks.check()
            raise
        values.extend(numbers)
        if request.round:
            written.extend(read(Format("float64")))
    marks.check()
    matrix = np.frombuffer(values).reshape(-1, len(columns))
    unrounded = np.frombuffer(written).reshape(matrix.shape) if request.round else matrix
    table = Rows(path, matrix, unrounded, lines, columns, layout.top.headings_of(columns), request)
    if request.round:
        table.check_overflow(fmt)
    return table


def _chosen(path: Path, batch: list[Row], layout: TextLayout, columns: Sequence[int]) -> list[str]:
    """The cells of those columns, row after row."""
    width = layout.top.width
    for line, cells in batch:
        if len(cells) != width and not filled(cells) <= width < len(cells):
            raise InputError(
                f"{path}, line {line} has {counted(filled(cells), 'column')}, "
                f"but line {layout.first_line} has {width}"
            )
    return [cells[column] for _, cells in batch for column in columns]


def _hint(layout: TextLayout) -> str:
    """Words in the very first row suggest headings, or a column that is not for reading."""
    if not layout.top.headings:
        return "; if the line contains headings, pass --header (header=True)"
    return f"; to leave this column out, {CHOOSE}" if layout.top.width > 2 else ""
