"""Separating points: finite inputs whose two neighbours have different results."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import _native
from .._activation.activation import Activation, activation_core
from .._base.arguments import expect
from .._base.arrays import Array
from .._base.errors import LimitError
from .._network.domain import Interval, interval_ends
from .sweep import Ends, sweep

_MOST_LISTED = 2**28


@dataclass(frozen=True)
class SeparatingCount:
    """`by_binade` ascends, and omits binades with none. Zero and the subnormals have their own."""

    __module__ = "exactnet"
    by_binade: dict[Interval, int]

    @property
    def count(self) -> int:
        return sum(self.by_binade.values())

    def __str__(self) -> str:
        lines = [f"{count:>13,} in {binade}" for binade, count in self.by_binade.items()]
        return "\n".join([*lines, f"{self.count:>13,} separating points"])

    def __repr__(self) -> str:
        return f"<SeparatingCount: {self.count:,} points in {len(self.by_binade)} binades>"


def separating_points(
    activation: Activation, domain: Interval | None = None, *, executor: Executor | None = None
) -> Array:
    """The separating points, ascending. More than 2**28 of them is a `LimitError`."""
    fmt, ends = expect(activation, Activation, "activation").format, interval_ends(domain, "domain")
    parts, count = [np.empty(0, fmt.dtype)], 0
    for part in sweep(partial(_list, activation), fmt, ends, executor):
        parts.append(part)
        if (count := count + len(part)) > _MOST_LISTED:
            raise LimitError(
                f"there are more than {_MOST_LISTED} separating points to list; "
                "pass a narrower Interval, or call count_separating_points"
            )
    return np.concatenate(parts)


def _list(activation: Activation, part: Ends) -> Array:
    return activation.format._result(_native.list_separating(activation._core, part))


def count_separating_points(
    activation: Activation, domain: Interval | None = None, *, executor: Executor | None = None
) -> SeparatingCount:
    """Sweep up to 2**32 inputs, without holding the points. `executor` runs parts elsewhere."""
    expect(activation, Activation, "activation")
    ends, by_binade = interval_ends(domain, "domain"), Counter[Interval]()
    for binades in sweep(partial(_count, activation), activation.format, ends, executor):
        by_binade.update({Interval(*binade): count for binade, count in binades})
    return SeparatingCount(dict(by_binade))


def _count(activation: Activation, part: Ends) -> list[tuple[Ends, int]]:
    return _native.count_separating(activation._core, part)


def find_separating_point(activation: Activation, domain: Interval | None = None) -> Any:
    """The least separating point, or None if there is none. It bisects, so any format will do."""
    point = _native.find_separating(activation_core(activation), interval_ends(domain, "domain"))
    return None if point is None else activation.format._result(np.asarray(point))[()]
