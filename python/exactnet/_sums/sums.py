"""One sum or dot product: its value in one order, and what it can be in all of them."""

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
    """The least and the greatest result of a sum over every order, from `sum_bounds`.

    Attributes
    ----------
    least, greatest : float
        Among the results that are not NaN. Some order produces each, and they may be infinite. Both
        are NaN if every result is.
    nan_possible : bool
        Whether some order produces NaN.

    Examples
    --------
    >>> en.sum_bounds([65504, 65504, -65504, -65504], "float16")
    SumBounds(least=-inf, greatest=inf, nan_possible=True)
    """

    __module__ = "exactnet"
    least: np.float64
    greatest: np.float64
    nan_possible: bool

    def __repr__(self) -> str:
        return f"SumBounds({_ends(self)})"


@dataclass(frozen=True)
class SumEstimate:
    """Estimates of the least and the greatest result of a sum, from `estimate_sum_bounds`.

    The true least lies from `least` to `lowest_found`, and the true greatest from `highest_found`
    to `greatest`. Any of these may be infinite. The bounds are NaN if they show that every result
    is, and the results found are NaN if the search met no other.

    Attributes
    ----------
    least, greatest : float
        No result lies outside these, but no order need reach them.
    nan_possible : bool
        False if it is certain that no order produces NaN.
    lowest_found, highest_found : float
        The most extreme results that the search found.
    lowest_order, highest_order : Order
        The trees that produce those two.

    Examples
    --------
    >>> terms = [2048] + [1] * 100
    >>> found = en.estimate_sum_bounds(terms, "float16")
    >>> print(en.ordered_sum(terms, "float16", found.lowest_order) == found.lowest_found)
    True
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
        return (
            f"<SumEstimate, not exact: outer bounds {_ends(self)}; the orders found return {found}>"
        )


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
        raise InputError("a sum has no layers; pass one Execution")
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
    """Compute a sum or a dot product in one order, to the bit.

    NaN, infinity and the sign of zero follow IEEE 754. So opposite infinities produce NaN, as does
    an infinite term with a weight of zero.

    Parameters
    ----------
    terms : array_like
        One or more values of the format. They may be NaN or infinite.
    fmt : Format
        The format of all the numbers.
    order : Order, optional
        How the sum is bracketed. By default it is that of `under` if that is an `Execution`, and
        otherwise left to right.
    weights : array_like, optional
        A finite weight for each term, which makes the sum a dot product.
    bias : float, optional
        A finite value to add as well.
    under : str, Scope or Execution
        The arithmetic. By default every operation is rounded to the format, and the bias comes
        last.

    Returns
    -------
    scalar
        The result, in the format's dtype.

    Raises
    ------
    InputError
        If a number is not allowed, the tree has another number of terms, or `under` is a scope in
        which one order can produce several results.

    Examples
    --------
    >>> float(en.ordered_sum([2048, 1, 1], "float16", "left-to-right"))
    2048.0
    >>> float(en.ordered_sum([2048, 1, 1], "float16", "right-to-left"))
    2050.0
    """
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
    """Find exactly the least and the greatest result of a sum over every order.

    Parameters
    ----------
    terms : array_like
        One or more values of the format. They may be NaN or infinite.
    fmt : Format
        The format of all the numbers.
    weights : array_like, optional
        A finite weight for each term, which makes the sum a dot product.
    bias : float, optional
        A finite value to add as well.
    under : str, Scope or Execution
        The arithmetic. By default every operation is rounded to the format, and the bias comes
        last. The order of an `Execution` is ignored.

    Returns
    -------
    SumBounds
        The two results, and whether NaN is one too.

    Raises
    ------
    LimitError
        If there is too much work, as is usual past 22 distinct terms, or if the scope is
        "hardware" and tensor cores accept the format. `estimate_sum_bounds` covers both.
    InputError
        If a number is not allowed, or `under` has an engine or `narrow_every`, which fix part of
        the order.

    Examples
    --------
    >>> en.sum_bounds([2048, 1, 1, 3], "float16")
    SumBounds(least=2052.0, greatest=2054.0, nan_possible=False)
    """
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
    """List every result that a sum has in some order.

    Parameters
    ----------
    terms : array_like
        One or more values of the format. They may be NaN or infinite.
    fmt : Format
        The format of all the numbers.
    weights : array_like, optional
        A finite weight for each term, which makes the sum a dot product.
    bias : float, optional
        A finite value to add as well.
    under : str, Scope or Execution
        The arithmetic. By default every operation is rounded to the format, and the bias comes
        last. The order of an `Execution` is ignored.

    Returns
    -------
    ndarray
        The results as float64, ascending, with one zero at most and NaN last.

    Raises
    ------
    LimitError
        If there is too much work, as is usual past 14 to 16 distinct terms, or if the scope is
        "hardware" and tensor cores accept the format.
    InputError
        If a number is not allowed, or `under` has an engine or `narrow_every`, which fix part of
        the order.

    Examples
    --------
    >>> en.reachable_sums([65504, 65504, -65504, -65504], "float16").tolist()
    [-inf, 0.0, inf, nan]
    """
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
    """Find an order in which a sum has a given result.

    Parameters
    ----------
    terms : array_like
        One or more values of the format. They may be NaN or infinite.
    fmt : Format
        The format of all the numbers.
    result : float
        The value to explain. It may be NaN or infinite, and `-0` counts as `+0`.
    weights : array_like, optional
        A finite weight for each term, which makes the sum a dot product.
    bias : float, optional
        A finite value to add as well.
    under : str, Scope or Execution
        The arithmetic. By default every operation is rounded to the format, and the bias comes
        last. The order of an `Execution` is ignored.

    Returns
    -------
    Order or None
        A tree that produces the result, or None if it is certain that none does. Another
        arithmetic, such as a wider accumulator, still might.

    Raises
    ------
    LimitError
        If there are too many orders to try, and none of the common ones produces the result.
    InputError
        If a number is not allowed, or the order alone does not fix the result in `under`.

    Examples
    --------
    >>> en.find_order([2048, 1, 1, 3], "float16", 2054) == en.Order(((0, 3), (1, 2)))
    True
    >>> print(en.find_order([2048, 1, 1, 3], "float16", 2050))
    None
    """
    values = as_vector(terms, "terms")
    core = native_sum(values, fmt, weights, bias)
    found = core.find_order(as_number(result, "result"), _every_tree(under))
    has_leaf = isinstance(under, Execution) and under.bias_position == "leaf"
    return found and Order._wrap(found.tree(len(values) + has_leaf))


def estimate_sum_bounds(
    terms: ArrayLike,
    fmt: FormatLike,
    *,
    weights: ArrayLike | None = None,
    bias: float | None = None,
    under: ScopeLike = "any-order",
) -> SumEstimate:
    """Bound a sum of any length over every order, and search for orders that come close.

    Parameters
    ----------
    terms : array_like
        One or more values of the format. They may be NaN or infinite.
    fmt : Format
        The format of all the numbers.
    weights : array_like, optional
        A finite weight for each term, which makes the sum a dot product.
    bias : float, optional
        A finite value to add as well.
    under : str, Scope or Execution
        The arithmetic. By default every operation is rounded to the format, and the bias comes
        last. The order of an `Execution` is ignored.

    Returns
    -------
    SumEstimate
        Bounds that are certain but need not be reached, and the most extreme results found.

    Raises
    ------
    InputError
        If a number is not allowed, or `under` has an engine or `narrow_every`, which fix part of
        the order.

    Examples
    --------
    >>> terms = [1 + k % 32 / 32 for k in range(256)]
    >>> wide = en.Scope("any-order", accumulator="float32")
    >>> found = en.estimate_sum_bounds(terms, "bfloat16", under=wide)
    >>> float(found.least), float(found.greatest)
    (380.0, 380.0)
    """
    outer, results, orders = native_sum(terms, fmt, weights, bias).estimate(_every_tree(under))
    least, greatest, lowest, highest = map(np.float64, (outer.least, outer.greatest, *results))
    found = lowest, highest, Order._wrap(orders[0]), Order._wrap(orders[1])
    return SumEstimate(least, greatest, outer.nan_possible, *found)
