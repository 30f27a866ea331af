"""The numbers that cells of text stand for."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import repeat

import numpy as np

from ..._arithmetic.format import Format
from ..._base.errors import InputError, NotANumberError
from .request import Request

_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?")
_DECIMAL = re.compile(r"[-+\u2212]?([\d.]+(e[-+]?\d+)?)", re.I)
_MARK_NAMES = {".": "point", ",": "comma"}
_PATTERN = re.compile(r"0x[\da-f]+|0b[01]+", re.I)
_OR_ROUND = "; to accept that, pass --round (round=True)"

# Names the cell at an index, by its file, line and column.
_Place = Callable[[int], str]


def parse(
    cells: list[str], place: _Place, hints: list[str], fmt: Format, request: Request, to: Format
) -> list[float]:
    """Numbers are read as values of `to`. Bit patterns are always those of `fmt`.

    `hints` has advice for each of the first cells, in case that cell contains a word.
    """
    round, bits = request.round, request.bits
    if not bits:
        try:
            return list(map(to._core.parse, cells, repeat(round)))
        except InputError:
            pass  # The slower loop below reads any bit patterns, and finds the cell to blame.
    values = []
    for index, cell in enumerate(cells):
        try:
            is_pattern = bits or _PATTERN.fullmatch(cell)
            values.append(_pattern(cell, fmt, bits) if is_pattern else to._core.parse(cell, round))
        except InputError as error:
            cause = str(error) if cell else "the cell is empty"
            if isinstance(error, NotANumberError):
                cause += hints[index] if cell and index < len(hints) else ""
            elif "; the nearest is " in cause:
                cause += _OR_ROUND
            raise InputError(f"{place(index)}: {cause}") from None
    return values


def _pattern(cell: str, fmt: Format, is_asked_for: bool) -> float:
    """Without `bits`, a pattern must have the format's width: `0x10` could also be sixteen."""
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


def check_large(
    cells: list[str], values: list[float], place: _Place, fmt: Format, request: Request
) -> None:
    """Refuse the large numbers that `parse` lets through, though they may mean another value."""
    # Smaller whole numbers are values of the format.
    least = math.inf if request.round else 2.0**fmt.fraction_bits
    for index in np.flatnonzero(np.abs(values) >= least).tolist():
        cell, value = cells[index], values[index]
        if request.round and re.search(r"\d", cell) and not _PATTERN.fullmatch(cell):
            raise InputError(f'{place(index)}: "{cell}" is outside the range of {fmt}')
        if doubt := whole_number_doubt(cell, value, fmt):
            raise InputError(f"{place(index)}: {doubt}{_OR_ROUND}")


def whole_number_doubt(text: str, value: float, fmt: Format) -> str | None:
    """448 is 450 to two digits, but whoever writes 450, 450.0 or 4.5e2 may mean just that number.

    With an exponent, it is taken for the value if `%g`, a finer format or numpy prints that so.
    """
    if not (match := _DECIMAL.fullmatch(text.strip())) or not value:
        return None
    written, size = Decimal(match[1]), abs(value)
    if written == Decimal.from_float(size) or written != written.to_integral_value():
        return None
    if match[2] and (
        math.isclose(written, size, rel_tol=5e-6)
        or match[1].replace(".e", "e") == np.format_float_scientific(fmt.dtype.type(size), trim="-")
    ):
        return None
    return f'"{text}" is not a {fmt} value; the nearest is {value!r}'


@dataclass
class DecimalMarks:
    """A table has one decimal mark, a point or a comma, and no mark that groups digits."""

    delimiter: str
    stated: str | None
    # The place and text of the first cell with each mark.
    first: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The marks that some cell shows to be decimal, since they cannot be grouping its digits.
    decimal: set[str] = field(default_factory=set)

    def with_points(self, cells: list[str], place: _Place) -> list[str]:
        text = "".join(cells)
        for mark in {".", ","} - self.decimal:
            for index, cell in enumerate(cells if mark in text else ()):
                if mark not in cell or not re.fullmatch(r"(?=.*\d)[-+\u2212\d.,eE]+", cell):
                    continue
                if self.stated not in (None, mark):
                    raise InputError(
                        f'{place(index)}: "{cell}" has a {_MARK_NAMES[mark]}, which is not the '
                        "decimal mark; save the table without grouping of digits"
                    )
                self.first.setdefault(mark, (place(index), cell))
                if self.stated or not _THOUSANDS.fullmatch(cell):
                    self.decimal.add(mark)
                    break
        return [cell.replace(",", ".") for cell in cells] if "," in text else cells

    def check(self) -> None:
        # Semicolons suggest decimal commas, beside which a point groups digits.
        usual, other = (",", ".") if self.delimiter == ";" else (".", ",")
        suspects = [mark for mark in (other, usual) if mark in self.first.keys() - self.decimal]
        if len(self.first) == 2 and not suspects:
            (place, cell), (rival_place, rival) = self.first[other], self.first[usual]
            raise InputError(
                f'{place}: "{cell}" has a different decimal mark from "{rival}" in {rival_place}; '
                "save the table with one kind"
            )
        for mark in suspects:
            if mark == "," or self.delimiter == ";" or len(self.first) == 2:
                (place, cell), name = self.first[mark], _MARK_NAMES[mark]
                option = f", or pass --decimal {name} (decimal={mark!r})"
                raise InputError(
                    f'{place}: the {name} in "{cell}" may be a decimal mark or group digits; save '
                    "the table without grouping"
                    + (option if len(self.first) == 1 else ", and with one kind of decimal mark")
                )
