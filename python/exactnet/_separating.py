"""Separating points: finite inputs whose two neighbours have different results."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._activation import Activation, activation_core
from ._arrays import Array
from ._domain import Interval, interval_ends


@dataclass(frozen=True)
class SeparatingCount:
    """`by_binade` ascends, and omits binades with none. Zero and the subnormals have their own."""

    by_binade: dict[Interval, int]

    @property
    def count(self) -> int:
        return sum(self.by_binade.values())

    def __str__(self) -> str:
        lines = [f"{count:>13,} in {binade}" for binade, count in self.by_binade.items()]
        return "\n".join([*lines, f"{self.count:>13,} separating points"])

    def __repr__(self) -> str:
        return f"<SeparatingCount: {self.count:,} points in {len(self.by_binade)} binades>"


def separating_points(activation: Activation, domain: Interval | None = None) -> Array:
    """The separating points, ascending. More than 2**28 of them is a `LimitError`."""
    points = _native.list_separating(activation_core(activation), interval_ends(domain, "domain"))
    return activation.format._result(points)


def count_separating_points(
    activation: Activation, domain: Interval | None = None
) -> SeparatingCount:
    """Sweep up to 2**32 inputs, without holding the points."""
    binades = _native.count_separating(activation_core(activation), interval_ends(domain, "domain"))
    return SeparatingCount({Interval(low, high): count for low, high, count in binades})


def find_separating_point(activation: Activation, domain: Interval | None = None) -> Any:
    """The least separating point, or None if there is none. It bisects, so any format will do."""
    point = _native.find_separating(activation_core(activation), interval_ends(domain, "domain"))
    return None if point is None else activation.format._result(np.asarray(point))[()]
