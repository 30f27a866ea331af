"""Sets of inputs: intervals, boxes, points, or a whole format."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format
from .._base.arguments import wrong_type
from .._base.arrays import Doubles, as_doubles, as_rows, interval_end, place, range_ends
from .._base.errors import InputError
from .._base.text import show


@dataclass(frozen=True)
class Interval:
    """The values of a format from `low` to `high`, both included.

    Parameters
    ----------
    low, high : real number
        They need not be values of any format, and may be infinite. Zero stands for both zeros.

    Raises
    ------
    InputError
        If an end is NaN, or `low` is above `high`.

    Examples
    --------
    >>> print(en.Interval(-1, 0.1))
    [-1, 0.1]
    """

    __module__ = "exactnet"
    low: float
    high: float

    def __post_init__(self) -> None:
        # The ends may be of types that do not compare, so both are rounded outwards to float64.
        if interval_end(self.low, "low", False) > interval_end(self.high, "high", True):
            raise InputError(f"the interval from {self.low} to {self.high} runs backwards")

    def __str__(self) -> str:
        return f"[{self.low}, {self.high}]"


@dataclass(frozen=True, init=False, eq=False)
class Box:
    """A range for each input of a network. It covers every value that a number in it rounds to.

    As a domain, it contains every point with such a value in each coordinate. So `Box([-1] * 3, 1)`
    is the cube of `Interval(-1, 1)`.

    Parameters
    ----------
    low, high : array_like
        The ends, both included, shaped as one point. One number applies to every input. They may
        be any real numbers, and are moved outwards to float64. An infinite end stands for the
        format's last finite value, and zero for both zeros.

    Raises
    ------
    InputError
        If an end is NaN, some `low` is above its `high`, or the shapes do not broadcast.

    Examples
    --------
    >>> en.Box(0, [1, 0.5]).low
    array([0., 0.])
    """

    __module__ = "exactnet"
    low: Doubles
    high: Doubles

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        outer = range_ends(low, "low", False), range_ends(high, "high", True)
        try:
            shape = np.broadcast_shapes(outer[0].shape, outer[1].shape)
        except ValueError:
            raise InputError(
                f"low has shape {outer[0].shape}, but high has {outer[1].shape}"
            ) from None
        if (backwards := np.flatnonzero(outer[0] > outer[1])).size:
            at = backwards[0]
            raise InputError(f"{place('low', shape, at)} is above {place('high', shape, at)}")
        least, greatest = (np.broadcast_to(ends.copy(), shape) for ends in outer)
        vars(self).update(low=least, high=greatest)


DomainLike: TypeAlias = Interval | Box | ArrayLike | None


def rounded_ends(low: Doubles, high: Doubles, fmt: Format) -> Doubles:
    """The least and the greatest value that each range rounds to, along a new last axis."""
    ends = np.stack([low, high], axis=-1)
    rounded = as_doubles(fmt.round(ends), "the ends")
    for *box, column, end in np.argwhere(~np.isfinite(rounded))[:1]:
        raise InputError(
            f"input {column} may be {show(ends[(*box, column, end)])}, which overflows {fmt}; "
            f"keep its range within {show(float(fmt.greatest))} of zero"
        )
    return rounded


def finite_ends(box: Box, fmt: Format) -> Doubles:
    """A row of low ends and one of high ends, with the last finite values for the infinities."""
    ends = np.stack([box.low, box.high]).reshape(2, -1)
    return np.where(np.isinf(ends), np.copysign(float(fmt.greatest), ends), ends)


def box_intervals(box: Box, fmt: Format) -> list[tuple[float, float]]:
    """The least and the greatest value of each coordinate."""
    if not box.low.size:
        raise InputError("the box has no coordinates")
    low, high = finite_ends(box, fmt)
    return [(least, greatest) for least, greatest in rounded_ends(low, high, fmt).tolist()]


def interval_ends(interval: object, name: str) -> tuple[float, float]:
    if interval is None:
        return -math.inf, math.inf
    if not isinstance(interval, Interval):
        raise wrong_type(interval, name, "an exactnet.Interval or None")
    return interval_end(interval.low, "low", True), interval_end(interval.high, "high", False)


def native_domain(domain: DomainLike, fmt: Format) -> _native.Domain:
    if domain is None or isinstance(domain, Interval):
        return _native.Domain.product([interval_ends(domain, "domain")], fmt._core)
    if isinstance(domain, Box):
        return _native.Domain.product(box_intervals(domain, fmt), fmt._core)
    points = list(domain) if isinstance(domain, set | frozenset) else domain
    return _native.Domain.points(as_rows(points, "domain")[0], fmt._core)
