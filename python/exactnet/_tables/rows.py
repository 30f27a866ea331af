"""The numbers of a file, with the place of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._arrays import Doubles
from .._errors import InputError
from .._text import show


@dataclass(frozen=True)
class Rows:
    path: Path
    values: Doubles
    # The numbers before any rounding that was asked for.
    written: Doubles
    # Where each row stands, in the file's `unit`: "line" or "row".
    lines: Sequence[int]
    unit: str = "line"
    # The number of input columns, if the file says.
    inputs: int | None = None

    def where(self, *rows: int) -> str:
        places = " and ".join(str(self.lines[row]) for row in rows)
        return f"{self.path}, {self.unit}{'s' * (len(rows) > 1)} {places}"

    def split(self, inputs: int | None) -> tuple[Doubles, Doubles]:
        """The first columns, which must be finite, and the rest, which must be numbers."""
        columns = self.values.shape[1]
        inputs = (self.inputs or columns - 1) if inputs is None else inputs
        if inputs < 1 < columns:
            raise InputError(f"a table has at least one input column, not {inputs}")
        if self.inputs not in (None, inputs):
            raise InputError(f"{self.path} has {self.inputs} input column(s), not {inputs}")
        if not 0 < inputs < columns:
            raise InputError(
                f"{self.path} has {columns} column(s); "
                f"it needs {max(inputs, 1)} for inputs and then at least one for targets"
            )
        x, y = self.values[:, :inputs], self.values[:, inputs:]
        for row, column in np.argwhere(np.hstack([~np.isfinite(x), np.isnan(y)]))[:1]:
            rule = "inputs must be finite" if column < inputs else "a target cannot be NaN"
            value = self.values[row, column]
            raise InputError(f"{self.where(row)}, column {column + 1} is {value}; {rule}")
        return x, y

    def merged(self, inputs: int) -> str | None:
        """Says which different inputs rounding has made one, if any."""
        if self.written is self.values:
            return None
        x, written = self.values[:, :inputs] + 0.0, self.written[:, :inputs]
        _, firsts, groups = np.unique(x, axis=0, return_index=True, return_inverse=True)
        firsts = firsts[groups.ravel()]
        rows = np.flatnonzero((written != written[firsts]).any(axis=1))
        shown = [
            f"{self.where(firsts[row], row)}: {show(written[firsts[row]])} and "
            f"{show(written[row])} both become {show(x[row])}"
            for row in rows[:3]
        ]
        return f"rounding merges {len(rows):,} input(s); {'; '.join(shown)}" if shown else None


def check_order(names: Sequence[str], where: str) -> None:
    """Catch a target that would silently be taken for an input."""
    is_target = re.fullmatch(r"(y|target|output|label)s?[ _]?\d*", names[0], re.I)
    if is_target and re.fullmatch(r"(x|input|feature)s?[ _]?\d*", names[-1], re.I):
        raise InputError(
            f"{where} has {names[0]} before {names[-1]}; inputs come first, then targets"
        )
