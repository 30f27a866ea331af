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
    """The numbers of separating points, from `count_separating_points`.

    Attributes
    ----------
    by_binade : dict of Interval to int
        The count in each binade, which is the values with one sign and one exponent. They ascend,
        and those with no point are left out. Zero has its own entry, and so have the subnormals of
        each sign.

    Examples
    --------
    >>> relu = en.Activation("relu", "float8_e5m2")
    >>> en.count_separating_points(relu, en.Interval(1, 2)).by_binade
    {Interval(low=1.0, high=1.75): 4, Interval(low=2.0, high=3.5): 1}
    """

    __module__ = "exactnet"
    by_binade: dict[Interval, int]

    @property
    def count(self) -> int:
        """The total over all binades.

        Examples
        --------
        >>> relu = en.Activation("relu", "float8_e5m2")
        >>> en.count_separating_points(relu, en.Interval(1, 2)).count
        5
        """
        return sum(self.by_binade.values())

    def __str__(self) -> str:
        lines = [f"{count:>13,} in {binade}" for binade, count in self.by_binade.items()]
        return "\n".join([*lines, f"{self.count:>13,} separating points"])

    def __repr__(self) -> str:
        return f"<SeparatingCount: {self.count:,} points in {len(self.by_binade)} binades>"


def separating_points(
    activation: Activation, domain: Interval | None = None, *, executor: Executor | None = None
) -> Array:
    """List the inputs whose two neighbours in the format have different results.

    At such a *separating point* a tiny change of the input changes the result, which lets a neuron
    distinguish close inputs. The point and its neighbours are finite. NaN counts as a result like
    any other, and the two zeros as one.

    Parameters
    ----------
    activation : Activation
        For a band, a point must separate whichever members are used.
    domain : Interval, optional
        Where to look, by default among all finite values.
    executor : concurrent.futures.Executor, optional
        Runs the parts of the work, on a cluster for example. The result is the same.

    Returns
    -------
    ndarray
        The points, ascending, in the format's dtype.

    Raises
    ------
    LimitError
        If the domain has more than `2**32` values, or there are more than `2**28` points.
    InputError
        If a sampled activation lacks a result that is needed.

    Examples
    --------
    >>> en.separating_points(en.Activation("relu", "float4_e2m1fn")).tolist()
    [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0]
    """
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
    """Count the points that `separating_points` would list, without storing them.

    Parameters
    ----------
    activation : Activation
        The activation to study.
    domain : Interval, optional
        Where to look, by default among all finite values.
    executor : concurrent.futures.Executor, optional
        Runs the parts of the work, on a cluster for example. The result is the same.

    Returns
    -------
    SeparatingCount
        The total, and how it is spread over the number line.

    Raises
    ------
    LimitError
        If the domain has more than `2**32` values.
    InputError
        If a sampled activation lacks a result that is needed.

    Examples
    --------
    >>> en.count_separating_points(en.Activation("relu", "float16")).count
    31743
    """
    expect(activation, Activation, "activation")
    ends, by_binade = interval_ends(domain, "domain"), Counter[Interval]()
    for binades in sweep(partial(_count, activation), activation.format, ends, executor):
        by_binade.update({Interval(*binade): count for binade, count in binades})
    return SeparatingCount(dict(by_binade))


def _count(activation: Activation, part: Ends) -> list[tuple[Ends, int]]:
    return _native.count_separating(activation._core, part)


def find_separating_point(activation: Activation, domain: Interval | None = None) -> Any:
    """Find the least of the `separating_points`. It bisects, so even float64 is quick.

    Parameters
    ----------
    activation : Activation
        The activation to study.
    domain : Interval, optional
        Where to look, by default among all finite values.

    Returns
    -------
    scalar or None
        The point, in the format's dtype, or None if there is none.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input.

    Examples
    --------
    >>> relu = en.Activation("relu", "float64")
    >>> print(en.find_separating_point(relu), en.find_separating_point(relu, en.Interval(-2, -1)))
    0.0 None
    """
    point = _native.find_separating(activation_core(activation), interval_ends(domain, "domain"))
    return None if point is None else activation.format._result(np.asarray(point))[()]
