"""The numbers that cells of text stand for."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from ..._arithmetic.format import Format
from ..._base.errors import InputError, NotANumberError
from .columns import Request

_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?")
_INTEGER = re.compile(r"[-+]?\d+")
_PATTERN = re.compile(r"0x[\da-f]+|0b[01]+", re.I)

# Names the cell at an index, by its file, line and column.
_Place = Callable[[int], str]


def parse(
    cells: list[str], place: _Place, hints: list[str], fmt: Format, request: Request, to: Format
) -> list[float]:
    """Numbers are read as values of `to`. Bit patterns are always those of `fmt`.

    `hints` has advice for each of the first cells, should that cell hold a word.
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
            is_word = isinstance(error, NotANumberError) and index < len(hints)
            cause = f"{error}{hints[index] if is_word else ''}" if cell else "the cell is empty"
            raise InputError(f"{place(index)}: {cause}") from None
    return values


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


@dataclass
class InexactIntegers:
    """`65500` is how a float16 value prints, but whoever types it may mean just that number."""

    fmt: Format
    count: int = 0
    examples: dict[str, float] = field(default_factory=dict)

    def see(self, texts: Iterable[str], values: Iterable[float]) -> None:
        all_exact_below = 2.0**self.fmt.fraction_bits
        for text, x in zip(texts, values, strict=True):
            if abs(x) >= all_exact_below and _INTEGER.fullmatch(text) and int(text) != x:
                self.count += 1
                if len(self.examples) < 3:
                    self.examples[text] = x

    def notes(self) -> list[str]:
        shown = ", ".join(f"{text} as {x!r}" for text, x in self.examples.items())
        note = f"{self.count:,} integer(s) are read as the {self.fmt} value that prints so: {shown}"
        return [note] if self.count else []


@dataclass
class DecimalMarks:
    """A table has one decimal mark, a point or a comma, and no mark that groups digits."""

    delimiter: str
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
                self.first.setdefault(mark, (place(index), cell))
                if not _THOUSANDS.fullmatch(cell):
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
                f'{place}: "{cell}" has another decimal mark than "{rival}" in {rival_place}; '
                "save the table with one kind"
            )
        if suspects and (len(self.first) == 2 or suspects[0] == other):
            place, cell = self.first[suspects[0]]
            raise InputError(
                f'{place}: the {"comma" if suspects[0] == "," else "point"} in "{cell}" may be a '
                "decimal mark or group digits; save the table without grouping, and with one kind "
                "of decimal mark"
            )
