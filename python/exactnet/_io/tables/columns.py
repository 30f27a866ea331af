"""Which columns of a table are read. Text and arrays follow the same rule.

The columns that the user names are read, in that order. Otherwise every column is read in the
file's order, but for row numbers at the left. Any doubt about that is told to the user.
"""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Self

from ..._base.arguments import as_count, as_flag, brief, wrong_type
from ..._base.errors import InputError

# What pandas, R and their like write above row numbers, and nobody calls an input.
_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|level_\d+|__index_level_\d+__")
_INDEX = re.compile(r"index|row[ _.]?names?", re.I)
# These often head row numbers, and often a true input.
_PERHAPS_INDEX = re.compile(r"X(\.\d+)?|(?i:id|idx|row|nr|no\.?|#)")
_INPUT = re.compile(r"(x|input|feature)s?[ _]?\d*", re.I)
_TARGET = re.compile(r"(y|target|output|label)s?[ _]?\d*", re.I)
CHOOSE = "choose the columns with --columns (columns=)"
# What the user is to be warned of. Each step of reading a table adds its doubts.
Notes = list[str]


@dataclass(frozen=True)
class Request:
    """What the user says about a file, and what the job needs of it."""

    round: bool = False
    bits: bool = False
    header: bool | None = None
    columns: Sequence[str | int] | None = None
    # The numbers of columns that suit the job, if it knows them.
    expected: tuple[int, ...] = ()
    most_rows: int | None = None

    @classmethod
    def checked(
        cls, round: bool, bits: bool, header: object, columns: object, expected: tuple[int, ...]
    ) -> Self:
        """From the arguments of a public function."""
        header = None if header is None else as_flag(header, "header")
        if columns is None:
            return cls(round, bits, header, None, expected)
        if isinstance(columns, str | bytes | Set) or not isinstance(columns, Iterable):
            raise wrong_type(columns, "columns", "a list of headings or positions")
        chosen = [each if isinstance(each, str) else as_count(each, "a column") for each in columns]
        if not chosen:
            raise InputError("columns is empty; it lists the inputs and then the targets")
        return cls(round, bits, header, chosen, expected)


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


def choose(top: Top, request: Request, notes: Notes) -> Sequence[int]:
    """The positions of the columns to read. Doubts are added to `notes`."""
    if request.columns is not None:
        return [_position(top, column, notes) for column in request.columns]
    first = 0
    while first < top.width - 1 and _is_left_out(top, first, request.expected, notes):
        first += 1
    for names in top.headings:
        _check_order(top.where, names[first], names[-1], notes)
    return range(first, top.width)


def is_input_name(name: str) -> bool:
    return bool(_INPUT.fullmatch(name))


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


def _position(top: Top, column: str | int, notes: Notes) -> int:
    """An integer counts from 0. A word is a heading, or else a number from 1, as in messages."""
    number = column if isinstance(column, int) else None
    if isinstance(column, str):
        number = int(column) - 1 if re.fullmatch(r"\d{1,9}", column) else None
        named = [each for each in range(top.width) if column in top.names(each)]
        if len(named) > 1:
            raise InputError(f"{top.where} has several columns named {column!r}; give a number")
        if named and number not in (None, named[0]):
            notes.append(f"{top.where}: {column} is taken as the heading of column {named[0] + 1}")
        if named:
            return named[0]
    if number is None or not 0 <= number < top.width:
        known = f"the headings {brief(list(top.headings[-1]))}" if top.headings else "no headings"
        raise InputError(
            f"{top.where} has no column {column!r}; it has {known}, "
            f"and {top.width} column(s) numbered from {int(isinstance(column, str))}"
        )
    return number


def _is_left_out(top: Top, column: int, expected: tuple[int, ...], notes: Notes) -> bool:
    """Whether a column holds row numbers, by its heading and its first cells."""
    name = next(filter(is_index_name, top.names(column)), None)
    if name is None:
        return False
    cells = [row[column] for row in top.rows if column < len(row)]
    left = top.width - column
    fits_with, fits_without = left in expected, left - 1 in expected
    if _NO_NAME.fullmatch(name):
        is_left_out, is_sure = True, counts(cells) and left - 1 >= min(expected, default=2)
    elif None in map(_whole_number, cells) or (left == 2 and not fits_without):
        is_left_out, is_sure = False, True
    else:
        others = {each for names in top.headings for each in names}
        # R calls an empty heading X, or X.1 if X is taken.
        is_from_r = name[0] == "X" and ("x" if name == "X" else "X") in others
        is_index = is_from_r or bool(_INDEX.fullmatch(name))
        is_left_out = is_index and counts(cells) and not fits_with
        is_coordinate = name == "X" and "Y" in others
        is_plain_input = not is_index and (is_coordinate or not counts(cells))
        is_settled = (fits_without or not expected) if is_left_out else is_plain_input
        is_sure = is_settled or (fits_with and not fits_without)
    if not is_sure:
        fate = "is left out as row numbers" if is_left_out else "may be row numbers, but is read"
        notes.append(f"{top.where}: column {column + 1}, headed {name!r}, {fate}; {CHOOSE}")
    return is_left_out


def _check_order(where: str, first: str, last: str, notes: Notes) -> None:
    """Catch a target that would silently be taken for an input."""
    if not _TARGET.fullmatch(first) or _TARGET.fullmatch(last):
        return
    message = f"{where} has {first} before {last}; inputs come first, then targets, so {CHOOSE}"
    if _INPUT.fullmatch(last):
        raise InputError(message)
    # A y may well be a coordinate, as in y,z.
    if first[0] not in "yY":
        notes.append(message)
