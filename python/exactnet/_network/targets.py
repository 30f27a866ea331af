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
from .domain import Box, DomainLike, Interval, box_intervals, interval_ends


class Piecewise:
    """A function of one number that is constant between breakpoints.

    As the targets of `construct` or `verify` on an interval, each piece costs as much as one row of
    a table, however many inputs it has. So it can cover all of float32. Both parameters are also
    attributes, as float64 arrays.

    Parameters
    ----------
    breakpoints : array_like
        Where the second piece and each later one begins, strictly ascending. They need not be
        values of a format, and may be infinite. The first and last pieces have no outer end.
    values : array_like
        The value on each piece, shaped (pieces,), or (pieces, m) for m outputs. They may be
        infinite. `construct` and `verify` refuse NaN.

    Raises
    ------
    InputError
        If a breakpoint is NaN or out of order, or there is not one more value than there are
        breakpoints.

    Examples
    --------
    >>> steps = en.Piecewise([0, 1], [-1, 0, np.inf])
    >>> net = en.construct(None, steps, en.Activation("relu", "float32"))
    >>> net([-1e9, 0.5, 1]).tolist()
    [-1.0, 0.0, inf]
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
        """Look up the value at each number.

        Parameters
        ----------
        x : array_like
            Any numbers. A breakpoint belongs to the piece above it, `-0` counts as `+0`, and NaN
            falls in the last piece.

        Returns
        -------
        ndarray
            The values as float64, shaped as `x`, with one more axis if `values` has two.

        Examples
        --------
        >>> en.Piecewise([0, 1], [10, 20, 30])([-np.inf, 0, 0.5, 1]).tolist()
        [10.0, 20.0, 20.0, 30.0]
        """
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

    def rows(self) -> tuple[Doubles, Doubles]:
        """The inputs and the targets. A piece is represented by its first input."""
        x, y = self.core.values()
        return x.reshape(len(self.core), -1), y.reshape(len(self.core), -1)


def target_table(
    x: DomainLike, y: TargetsLike, fmt: Format, most_rows: int = MOST_NUMBERS
) -> TargetTable:
    def limit(rows: int, remark: str = "Piecewise covers whole intervals") -> None:
        if rows > most_rows:
            raise LimitError(f"a table may have {most_rows:,} rows, not {rows:,}; {remark}")

    if isinstance(x, Box):
        intervals = box_intervals(x, fmt)
        if x.low.ndim:
            counts = [fmt._core.count(*ends) for ends in intervals]
            if math.prod(counts) > most_rows:
                raise LimitError(
                    f"a table may have {most_rows:,} rows, and the box has more points"
                )
            x = _all_points([fmt.values(*ends) for ends in intervals])
        else:
            x = Interval(*intervals[0])
    if x is None or isinstance(x, Interval):
        ends = interval_ends(x, "x")
        if isinstance(y, Piecewise):
            first, last = np.searchsorted(y.breakpoints, ends, side="right").tolist()
            limit(min(last - first + 1, fmt._core.count(*ends)), "each piece is a row")
            values = as_rows(y.values, "values")[0]
            core = _native.TargetTable.of_pieces(y.breakpoints, values, ends, fmt._core)
            return TargetTable(core, (), y.values.shape[1:])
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
    return TargetTable(_native.TargetTable(inputs, targets, fmt._core), x_shape[1:], y_shape[1:])


def _all_points(axes: list[Array]) -> Array:
    """Each combination of a value from each axis. The last axis changes fastest."""
    rows = run = math.prod(map(len, axes))
    limit_numbers(rows * len(axes), "the box's points have")
    points = np.empty((rows, len(axes)), axes[0].dtype)
    for column, values in zip(points.T, axes, strict=True):
        run //= len(values)
        column[:] = values[np.arange(rows) // run % len(values)]
    return points
