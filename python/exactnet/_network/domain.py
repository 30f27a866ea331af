"""Sets of inputs: intervals, points, or a whole format."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format
from .._base.arguments import wrong_type
from .._base.arrays import as_rows, interval_end
from .._base.errors import InputError


@dataclass(frozen=True)
class Interval:
    """The values from `low` to `high`, both included. The ends may be any real numbers."""

    __module__ = "exactnet"
    low: float
    high: float

    def __post_init__(self) -> None:
        # The ends may be of types that do not compare, so both are rounded outwards to float64.
        if interval_end(self.low, "low", False) > interval_end(self.high, "high", True):
            raise InputError(f"the interval from {self.low} to {self.high} runs backwards")

    def __str__(self) -> str:
        return f"[{self.low}, {self.high}]"


DomainLike: TypeAlias = Interval | ArrayLike | None


def interval_ends(interval: object, name: str) -> tuple[float, float]:
    if interval is None:
        return -math.inf, math.inf
    if not isinstance(interval, Interval):
        raise wrong_type(interval, name, "an exactnet.Interval or None")
    return interval_end(interval.low, "low", True), interval_end(interval.high, "high", False)


def native_domain(domain: DomainLike, fmt: Format) -> _native.Domain:
    if domain is None or isinstance(domain, Interval):
        return _native.Domain.interval(*interval_ends(domain, "domain"), fmt._core)
    points = list(domain) if isinstance(domain, set | frozenset) else domain
    return _native.Domain.points(as_rows(points, "domain")[0], fmt._core)
