"""What a network is to compute: arrays, a function, or a piecewise-constant rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format
from .._base.arrays import Array, Doubles, as_doubles, as_rows, as_vector
from .._base.errors import InputError, LimitError
from .._base.limits import MOST_NUMBERS, limit_numbers, limit_size, shape_of
from .domain import DomainLike, Interval, interval_ends


class Piecewise:
    """`values[i]` from `breakpoints[i - 1]`, included, up to `breakpoints[i]`, excluded.

    The first and last pieces have no outer end. `values` is (pieces,) or (pieces, m).
    """

    __module__ = "exactnet"

    def __init__(self, breakpoints: ArrayLike, values: ArrayLike) -> None:
        self.breakpoints = as_vector(breakpoints, "breakpoints")
        rows, shape = as_rows(values, "values")
        self.values = rows.reshape(shape or 1)
        if len(rows) != len(self.breakpoints) + 1:
            raise InputError(
                f"{len(self.breakpoints)} breakpoints make {len(self.breakpoints) + 1} pieces, "
                f"but there are {len(rows)} values"
            )
        is_astray = np.isnan(self.breakpoints)
        is_astray[1:] |= self.breakpoints[1:] <= self.breakpoints[:-1]
        for index in np.flatnonzero(is_astray)[:1]:
            raise InputError(f"breakpoints[{index}] is {self.breakpoints[index]}; they must ascend")

    def __call__(self, x: ArrayLike) -> Doubles:
        limit_numbers(math.prod(shape_of(x) + self.values.shape[1:]), "the result would have")
        return self.values[np.searchsorted(self.breakpoints, as_doubles(x, "x"), side="right")]

    def __repr__(self) -> str:
        return f"<Piecewise: {len(self.values):,} pieces>"


TargetsLike: TypeAlias = ArrayLike | Piecewise | Callable[[Array], Any]


@dataclass(frozen=True)
class TargetTable:
    """A table, with the shapes of one of its inputs and of one of its targets."""

    core: _native.TargetTable
    input_shape: tuple[int, ...]
    target_shape: tuple[int, ...]
    # The inputs and targets, unless the table is made of pieces.
    rows: tuple[Doubles, Doubles] | None


def target_table(
    x: DomainLike, y: TargetsLike, fmt: Format, most_rows: int = MOST_NUMBERS
) -> TargetTable:
    def limit(rows: int, remark: str = "Piecewise covers whole intervals") -> None:
        if rows > most_rows:
            raise LimitError(f"a table may have {most_rows:,} rows, not {rows:,}; {remark}")

    if x is None or isinstance(x, Interval):
        ends = interval_ends(x, "x")
        if isinstance(y, Piecewise):
            first, last = np.searchsorted(y.breakpoints, ends, side="right").tolist()
            limit(min(last - first + 1, fmt._core.count(*ends)), "each piece is a row")
            values = as_rows(y.values, "values")[0]
            core = _native.TargetTable.of_pieces(y.breakpoints, values, ends, fmt._core)
            return TargetTable(core, (), y.values.shape[1:], rows=None)
        limit(fmt._core.count(*ends))
        x = fmt.values(*ends)
    limit_size(x, "x")
    limit((*shape_of(x), 1)[0])
    inputs, x_shape = as_rows(x, "x")
    if callable(y):
        given = fmt._result(fmt._require(inputs, "x"), x_shape or (1,))
        targets, y_shape = as_rows(y(given), "the function's result")
    else:
        targets, y_shape = as_rows(y, "y")
    return TargetTable(
        _native.TargetTable(inputs, targets, fmt._core), x_shape[1:], y_shape[1:], (inputs, targets)
    )
