"""The numbers of a file, with the place of each."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Doubles, as_doubles
from ..._base.errors import InputError, LimitError
from ..._base.limits import MOST_NUMBERS
from ..._base.text import counted, show
from .columns import CHOOSE
from .request import Request
from .roles import check_roles


@dataclass(frozen=True)
class Rows:
    path: Path
    values: Doubles
    # The numbers before any rounding that was asked for.
    written: Doubles
    # Where each row stands, in the file's `unit`: "line" or "row".
    lines: Sequence[int]
    # Where each column stands in the file, from 0.
    columns: Sequence[int]
    # Each line of headings, for those columns.
    headings: Sequence[Sequence[str]]
    request: Request
    unit: str = "line"
    # The number of input columns, if the file says.
    inputs: int | None = None

    def where(self, *rows: int) -> str:
        places = " and ".join(str(self.lines[row]) for row in rows)
        return f"{self.path}, {self.unit}{'s' * (len(rows) > 1)} {places}"

    def check_roles(self, inputs: int, is_count_known: bool = True) -> None:
        for names in self.headings:
            check_roles(self.path, names, inputs, is_count_known, self.request.columns is not None)

    def split(self, inputs: int | None) -> tuple[Doubles, Doubles]:
        """The first columns, which must be finite, and the rest, which must be numbers."""
        columns = self.values.shape[1]
        is_count_known = inputs is not None
        inputs = (self.inputs or columns - 1) if inputs is None else inputs
        if inputs < 1 < columns:
            raise InputError(f"a table has at least one input column, not {inputs}")
        if self.inputs is not None and self.inputs != inputs:
            raise InputError(
                f"{self.path} has {counted(self.inputs, 'input column')}, not {inputs}"
            )
        if not 0 < inputs < columns:
            raise InputError(
                f"{self.path} has {counted(columns, 'column')}; "
                f"it needs {max(inputs, 1)} for inputs and then at least one for targets"
                + self.left_out()
            )
        self.check_roles(inputs, is_count_known)
        x, y = self.values[:, :inputs], self.values[:, inputs:]
        for row, column in np.argwhere(np.hstack([~np.isfinite(x), np.isnan(y)]))[:1]:
            rule = "inputs must be finite" if column < inputs else "a target cannot be NaN"
            value, number = self.values[row, column], self.columns[column] + 1
            raise InputError(f"{self.where(row)}, column {number} is {value}; {rule}")
        return x, y

    def left_out(self) -> str:
        """Advice to append to a message about too few columns."""
        if self.request.columns is not None or not self.columns[0]:
            return ""
        return f". Its first column is left out as row numbers; to read it, {CHOOSE}"

    def check_overflow(self, fmt: Format) -> None:
        """Rounding may move a number to a neighbour, but not to infinity, NaN or saturation."""
        is_inside = (-fmt.greatest < self.values) & (self.values < fmt.greatest)
        rows, columns = np.nonzero(~is_inside & ~np.isnan(self.written))
        values, written = self.values[rows, columns], self.written[rows, columns]
        # Rounding half of a number shows an overflow that saturation hides.
        is_beyond = np.abs(as_doubles(fmt.round(written / 2), "table")) > fmt.greatest / 2
        for at in np.flatnonzero((values != written) & (is_beyond | ~np.isfinite(values)))[:1]:
            raise InputError(
                f"{self.where(rows[at])}, column {self.columns[columns[at]] + 1}: {written[at]} is "
                f"outside the range of {fmt}, whose greatest value is {fmt.greatest}, "
                f"and would become {values[at]}"
            )

    def warn_of_merges(self, inputs: int, stacklevel: int = 1) -> None:
        """Warn of distinct inputs that round to one value. `stacklevel` counts from the caller."""
        if self.written is self.values:
            return
        x, written = self.values[:, :inputs] + 0.0, self.written[:, :inputs]
        _, firsts, groups = np.unique(x, axis=0, return_index=True, return_inverse=True)
        firsts = firsts[groups.ravel()]
        rows = np.flatnonzero((written != written[firsts]).any(axis=1))
        shown = [
            f"{self.where(firsts[row], row)}: {show(written[firsts[row]])} and "
            f"{show(written[row])} both become {show(x[row])}"
            for row in rows[:3]
        ]
        if shown:
            message = f"rounding merges {counted(len(rows), 'input')}; {'; '.join(shown)}"
            warnings.warn(message, stacklevel=stacklevel + 1)


def limit_rows(path: Path, rows: int, columns: int, request: Request) -> None:
    """`rows` may be only those that were read so far."""
    if request.most_rows is not None and rows > request.most_rows:
        raise LimitError(f"{path} has more than {request.most_rows:,} rows, which is the limit")
    if rows * columns > MOST_NUMBERS:
        raise LimitError(f"{path} has more than {MOST_NUMBERS:,} numbers, which is the limit")
