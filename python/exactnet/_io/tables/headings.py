"""Detecting a text's separator, headings and first row from its first lines.

Lines of words above the numbers are skipped, and each that has a name for every column is a line
of headings. So is such a comment, if it is the last thing above the numbers.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..._base.errors import InputError
from .columns import Top, counts, is_index_name
from .request import Request

# A line's number, and its cells.
Row = tuple[int, list[str]]

_MARKS = "\t;,"
# A number in any spelling, or what programs write where one is missing.
_NUMBER = re.compile(
    r"[-+\u2212]?([.,]?\d[\d.,]*(e[-+]?\d+)?|0x[\da-f.]+(p[-+]?\d+)?|0b[01]+"
    r"|#.*[!?]|inf|infinity|\u221e|nan|#?n/?a|null|none)",
    re.I,
)
_WORD = re.compile(r'[^\s;,"]+')
_NUMBER_START = re.compile(r"[-+\u2212]?[.,]?\d")
_ONE_NUMBER = re.compile(r"[^,]*|[-+\u2212]?(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+(e[-+]?\d+)?", re.I)


@dataclass(frozen=True)
class TextLayout:
    """How a text separates its cells, and the line on which its numbers begin."""

    delimiter: str
    first_line: int
    top: Top


def is_comment(line: str) -> bool:
    """The fence around a block of Markdown counts as one."""
    return line == "#" or line.startswith(("# ", "```"))


def split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The cells of each line that is neither blank nor a comment."""
    kept = (
        line + "\n" if line.strip(_MARKS + " ") and not is_comment(line) else "\n" for line in lines
    )
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}") from None


def filled(cells: list[str]) -> int:
    """How many cells there are, without empty ones at the end."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def find_layout(path: Path, head: list[str], request: Request) -> TextLayout:
    delimiter = _delimiter(head, request.decimal)
    above, rows = _part(path, head, delimiter)
    if delimiter == "," and _is_one_column(path, head, above, rows, request):
        delimiter = "\t"
        above, rows = _part(path, head, delimiter)
    if request.header and not _headings(above, rows):
        above, rows = [rows[0]], rows[1:]
        if not rows:
            raise InputError(f"{path} has no rows of numbers below its headings")
    line, first = rows[0]
    headings = [] if request.header is False else _headings(above, rows)
    width = len(headings[-1]) if headings else filled(first)
    if request.header is not False:
        for place, names in above[-1:]:
            if filled(names) > 1 and not _headings(above[-1:], rows):
                raise InputError(
                    f"{path}, line {place} names {filled(names)} columns, but rows have "
                    f"{filled(first)}; if it is a title, pass --no-header (header=False)"
                )
        if not headings:
            comment = next((each for each in reversed(head[: line - 1]) if each), "")
            headings = _names_in_comment(comment, width)
            # Any remark may happen to have as many words as there are columns.
            is_named = headings and delimiter in comment[2:]
            if len(rows) > 1 and first[:width] == list(map(str, range(width))) and not is_named:
                raise InputError(
                    f"{path}, line {line} may be numbers, or the headings 0, 1, ... that pandas "
                    "writes; say which with --no-header or --header (header=)"
                )
    return TextLayout(
        delimiter, line, Top(str(path), width, headings, [cells for _, cells in rows])
    )


def _delimiter(head: list[str], decimal: str | None) -> str:
    """The mark in the last of the lines that are most purely numbers."""
    lines = [(line, _WORD.findall(line[:1000])[:50]) for line in head if not is_comment(line)]
    mixed = [(line, words) for line, words in lines if any(map(_NUMBER.fullmatch, words))]
    pure = [(line, words) for line, words in mixed if all(map(_NUMBER.fullmatch, words))] or mixed
    # A lone number may be a row that was cut short.
    several = [line for line, words in pure if len(words) > 1]
    last = (several or [line for line, _ in pure])[-1:]
    # Between commas, a number with a decimal comma stands in quotes.
    marks = _MARKS if decimal != "," or any('"' in line for line, _ in pure) else "\t;"
    # The heading of a single column may have spaces in it.
    default = " " if several else "\t"
    return next((mark for line in last for mark in marks if mark in line), default)


def _part(path: Path, head: list[str], delimiter: str) -> tuple[list[Row], list[Row]]:
    """The lines of words at the top, and the rows below them."""
    rows = list(split(path, head, delimiter))
    for index, (_, cells) in enumerate(rows):
        if not _are_words(cells[: filled(cells)]):
            return rows[:index], rows[index:]
    example = f'; line {rows[-1][0]} begins with "{rows[-1][1][0][:40]}"' if len(rows) > 1 else ""
    raise InputError(f"{path} has no rows of numbers{example}")


def _are_words(cells: list[str]) -> bool:
    """A row with a typo in it must be reported, so one number makes a line a row of numbers."""
    if len(cells) == 1 and re.search(r"\s[^\W\d]{3}", cells[0]):
        return True
    if numbers := [cell for cell in cells if _NUMBER.fullmatch(cell)]:
        # pandas numbers the columns that have no name, after the heading of its row numbers.
        return is_index_name(cells[0]) and counts(numbers, starts=[0])
    return any(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    has_letters = re.search(r"[^\W\deE]|^[eE]", cell)
    return bool(
        cell and not _NUMBER_START.match(cell) and (has_letters or not re.search(r"\d", cell))
    )


def _headings(above: list[Row], rows: list[Row]) -> list[list[str]]:
    """The lines that have a name for each column."""
    first = rows[0][1]
    # Empty cells at the end of the row may be padding, or columns that lack a value.
    widths = range(filled(first), len(first) + 1)
    lines = (cells[: filled(cells)] for _, cells in above if filled(cells) in widths)
    found = [[re.sub(r"^#(?=.)", "", name) for name in names] for names in lines]
    return [names for names in found if len(names) == len(found[-1])]


def _names_in_comment(line: str, width: int) -> list[list[str]]:
    """`np.savetxt` writes its header as a comment, separated in whatever way its caller chose."""
    if line.startswith("# "):
        for mark in (*_MARKS, None):
            names = [name.strip(' "') for name in line[2:].split(mark)]
            if len(names) == width:
                return [names]
    return []


def _is_one_column(
    path: Path, head: list[str], above: list[Row], rows: list[Row], request: Request
) -> bool:
    """Whether lines such as 0,5 are each one number with a decimal comma, and not two cells."""
    if request.decimal == "." or not all(_ONE_NUMBER.fullmatch(head[line - 1]) for line, _ in rows):
        return False
    names = filled(above[-1][1]) if above and request.header is not False else 0
    comment = head[rows[0][0] - 2] if rows[0][0] > 1 and request.header is not False else ""
    if names > 1 or (is_comment(comment) and comment.count(",") == 1):
        return False
    pairs = [line for line, cells in rows if len(cells) == 2]
    is_wanted, is_ragged = 1 in request.expected, len(pairs) < len(rows)
    if not pairs or (is_wanted and names and (request.header or is_ragged)):
        return True
    # A job that needs two columns leaves no doubt, unless a lone heading says that there is one.
    if not is_wanted and (is_ragged or not names):
        return False
    line = pairs[0]
    raise InputError(
        f'{path}, line {line}: "{head[line - 1]}" may be two columns, or one number with a decimal '
        "comma; say which with --decimal point or --decimal comma (decimal=)"
    )
