"""Which columns of a table are read. Text and arrays follow the same rule.

The columns that the user names are read, in that order. Otherwise every column is read in the
file's order, except for row numbers at the left. A column that may be either is an error.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..._base.arguments import brief
from ..._base.errors import InputError
from ..._base.text import counted
from .request import Numeral, Request

# What pandas, R and their like write above row labels, and nobody calls an input.
_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|level_\d+|__index_level_\d+__")
_INDEX = re.compile(r"index|row[ _.]?names?", re.I)
# These often head row numbers, and often a true input. R calls an empty heading X.
_PERHAPS_INDEX = re.compile(r"X(\.\d+)?|(?i:id|idx|row|nr\.?|no\.?|#)")
CHOOSE = "choose the columns with --columns (columns=)"


@dataclass(frozen=True)
class Top:
    """The top of a table: enough to choose its columns by."""

    where: str
    width: int
    # Each line that has a name for every column.
    headings: Sequence[Sequence[str]]
    # The first rows, as text.
    rows: Sequence[Sequence[str]]

    def names(self, column: int) -> list[str]:
        return [names[column] for names in self.headings]

    def headings_of(self, columns: Sequence[int]) -> list[list[str]]:
        return [[names[column] for column in columns] for names in self.headings]


def choose(top: Top, request: Request) -> Sequence[int]:
    """The positions of the columns to read."""
    if request.columns is not None:
        # Among the headings 0, 1, ..., a 0 shows that headings are meant.
        are_headings = "0" in request.columns
        return [_position(top, column, are_headings) for column in request.columns]
    first = 0
    while first < top.width - 1 and _is_left_out(top, first, request.expected):
        first += 1
    return range(first, top.width)


def is_index_name(name: str) -> bool:
    return any(kind.fullmatch(name) for kind in (_NO_NAME, _INDEX, _PERHAPS_INDEX))


def counts(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    numbers = [_whole_number(cell) for cell in cells]
    return any(numbers == list(range(start, start + len(cells))) for start in starts)


def _whole_number(cell: str) -> int | None:
    try:
        number = float(cell)
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def _position(top: Top, column: str | int, are_headings: bool) -> int:
    named = [each for each in range(top.width) if column in top.names(each)]
    if len(named) > 1:
        raise InputError(
            f"{top.where} has several columns named {column!r}; choose one by its number"
        )
    position = column.position if isinstance(column, Numeral) else column
    if isinstance(position, int) and 0 <= position < top.width and not (named and are_headings):
        if named and named != [position]:
            raise InputError(
                f"{top.where}: {column} is the number of one column and the heading of another; "
                f"in --columns, write @{column} for the first or @{named[0] + 1} for the second"
            )
        return position
    if not named:
        known = f"the headings {brief(list(top.headings[-1]))}" if top.headings else "no headings"
        raise InputError(
            f"{top.where} has no column {column!r}; it has {known}, "
            f"and {counted(top.width, 'column')} numbered from {int(isinstance(column, Numeral))}"
        )
    return named[0]


def _is_left_out(top: Top, column: int, expected: tuple[int, ...]) -> bool:
    """Whether a column only labels the rows, by its heading and its first cells."""
    name = next(filter(is_index_name, top.names(column)), None)
    if name is None:
        return False
    cells = [row[column] for row in top.rows if column < len(row)]
    left = top.width - column
    fits_with = left in expected or not expected
    fits_without = left - 1 in expected if expected else left > 2
    if _NO_NAME.fullmatch(name):
        are_words = all(re.match(r"[^\W\d]", cell) for cell in cells)
        if counts(cells) or are_words or (fits_without and not fits_with):
            return True
    else:
        others = {each for names in top.headings for each in names}
        is_from_r = name[0] == "X" and ("x" if name == "X" else "X") in others
        is_coordinate = name[0] == "X" and not (is_from_r or others.isdisjoint("yY"))
        if is_coordinate or (name[0] == "X" and not counts(cells)):
            return False
        if None in map(_whole_number, cells) or (fits_with and not fits_without):
            return False
        is_index = (is_from_r or _INDEX.fullmatch(name)) and counts(cells)
        if is_index and not (expected and fits_with):
            return True
    raise InputError(
        f"{top.where}: column {column + 1}, headed {name!r}, may be row numbers or an input; "
        f"{CHOOSE}"
    )
