"""One sum or dot product: its value in one order, and what it can be in all of them.

`under` gives the arithmetic. By default every product and addition rounds to the format, and the
bias comes last. Functions that range over every tree ignore an Execution's order.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.execution import Execution, Scope, ScopeLike, as_scope, native_scope
from .._arithmetic.format import Format, FormatLike
from .._arithmetic.order import Order, OrderLike
from .._base.arrays import Doubles, as_number, as_vector
from .._base.errors import InputError


@dataclass(frozen=True)
class SumBounds:
    """The least and greatest result over every tree. They are NaN if every result is."""

    __module__ = "exactnet"
    least: np.float64
    greatest: np.float64
    nan_possible: bool

    def __repr__(self) -> str:
        return f"SumBounds({_ends(self)})"


@dataclass(frozen=True)
class SumEstimate:
    """Not exact. No result is outside `least` and `greatest`, but no order need reach them.

    `lowest_order` gives `lowest_found`, and `highest_order` gives `highest_found`.
    """

    __module__ = "exactnet"
    least: np.float64
    greatest: np.float64
    nan_possible: bool
    lowest_found: np.float64
    highest_found: np.float64
    lowest_order: Order
    highest_order: Order

    def __repr__(self) -> str:
        found = f"{self.lowest_found} to {self.highest_found}"
        return f"<SumEstimate, not exact: outer bounds {_ends(self)}; orders found give {found}>"


def _ends(bounds: SumBounds | SumEstimate) -> str:
    return f"least={bounds.least}, greatest={bounds.greatest}, nan_possible={bounds.nan_possible}"


def native_sum(
    terms: ArrayLike, fmt: FormatLike, weights: ArrayLike | None, bias: float | None
) -> _native.Sum:
    return _native.Sum(
        as_vector(terms, "terms"),
        None if weights is None else as_vector(weights, "weights"),
        None if bias is None else as_number(bias, "bias"),
        Format(fmt)._core,
    )


def _every_tree(under: ScopeLike) -> _native.Scope:
    """Here an Execution stands for its arithmetic, and its order is ignored."""
    return native_scope(_one_scope(under)).under_every_tree()


def _one_scope(under: ScopeLike) -> Scope | Execution:
    if isinstance(scope := as_scope(under), tuple):
        raise InputError("a sum has no layers; give one Execution")
    return scope


def ordered_sum(
    terms: ArrayLike,
    fmt: FormatLike,
    order: "OrderLike | None" = None,
    *,
    weights: ArrayLike | None = None,
    bias: float | None = None,
    under: ScopeLike = "any-order",
) -> Any:
    """The sum in `order`, as a scalar of the format. The default is the Execution's order, if
    `under` is one, and otherwise left to right."""
    execution, values = _one_scope(under), as_vector(terms, "terms")
    core = native_sum(values, fmt, weights, bias)
    if isinstance(execution, Scope):
        execution = Execution._wrap(core.only_arithmetic(native_scope(execution)))
    if order is not None:
        execution = replace(execution, order=Order(order))
    result = core.evaluate(execution._core([len(values)]))
    return Format(fmt)._result(np.asarray(result))[()]


def sum_bounds(
    terms: ArrayLike,
    fmt: FormatLike,
    *,
    weights: ArrayLike | None = None,
    bias: float | None = None,
    under: ScopeLike = "any-order",
) -> SumBounds:
    """The exact extremes over every tree. Raises `LimitError` past 22 distinct terms."""
    found = native_sum(terms, fmt, weights, bias).bounds(_every_tree(under))
    return SumBounds(np.float64(found.least), np.float64(found.greatest), found.nan_possible)


def reachable_sums(
    terms: ArrayLike,
    fmt: FormatLike,
    *,
    weights: ArrayLike | None = None,
    bias: float | None = None,
    under: ScopeLike = "any-order",
) -> Doubles:
    """Every result of some tree, ascending, with NaN last. Raises `LimitError` past its budget."""
    return native_sum(terms, fmt, weights, bias).reachable(_every_tree(under))


def find_order(
    terms: ArrayLike,
    fmt: FormatLike,
    result: float,
    *,
    weights: ArrayLike | None = None,
    bias: float | None = None,
    under: ScopeLike = "any-order",
) -> Order | None:
    """A tree that gives `result`, or None if no tree does. If unsure, it raises `LimitError`."""
    values = as_vector(terms, "terms")
    found = order_giving(native_sum(values, fmt, weights, bias), as_number(result, "result"), under)
    has_leaf = isinstance(under, Execution) and under.bias_position == "leaf"
    return found and found.tree(len(values) + has_leaf)


def order_giving(core: _native.Sum, result: float, under: ScopeLike) -> Order | None:
    """The same as `find_order`, except that an order of a common family keeps its name."""
    found = core.find_order(result, _every_tree(under))
    return found and Order._wrap(found)


def estimate_sum_bounds(
    terms: ArrayLike,
    fmt: FormatLike,
    *,
    weights: ArrayLike | None = None,
    bias: float | None = None,
    under: ScopeLike = "any-order",
) -> SumEstimate:
    """Outer bounds for a sum of any length, and the most extreme orders that a search finds."""
    found = native_sum(terms, fmt, weights, bias).estimate(_every_tree(under))
    least, greatest = np.float64(found.outer.least), np.float64(found.outer.greatest)
    results = np.float64(found.lowest), np.float64(found.highest)
    orders = Order._wrap(found.lowest_order), Order._wrap(found.highest_order)
    return SumEstimate(least, greatest, found.outer.nan_possible, *results, *orders)
