"""Reduction orders: single trees, and families with a tree for every number of terms."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._base.arguments import as_count
from .._base.errors import InputError
from .._base.text import counted
from .notation import is_list_of_orders, paper_steps, postfix

Nested: TypeAlias = "int | Sequence[Nested]"
OrderLike: TypeAlias = "Order | str | Nested | Callable[[int], OrderLike]"

_FAMILIES = ("left-to-right", "right-to-left", "pairwise", "numpy")
# Larger trees print in brief.
_MOST_SHOWN = 64
# NumPy changed its order in 2.3. Here "numpy" is the installed version; in the core it is 2.3.
_HAS_OLD_NUMPY = np.lib.NumpyVersion(np.__version__) < "2.3.0"
_UNVERSIONED_NUMPY = re.compile(r"numpy(?![-_])", re.IGNORECASE)


class Order:
    """How a sum is bracketed, which matters because every addition rounds.

    An order is either a single *tree*, for one number of terms, or a *family*, which has a tree for
    every number. Two trees are equal if they differ only by swapping the operands of additions.
    `str(order)` is text that `Order` accepts, unless the order is a function. `repr` only
    summarises a tree of more than 64 terms.

    FMA, and a bias that comes first, need to know which operand is the running sum. It is the left
    one, except that a lone term always joins a longer sum.

    Parameters
    ----------
    order : str, nested pairs or callable
        A tree, with terms counted from 0, as `((0, 1), 2)` or "((0+1)+2)". Or a function from the
        number of terms to an order. Or the name of a family:

        - "left-to-right" and "right-to-left" add one term at a time.
        - "pairwise" adds neighbours, and then neighbouring sums. A value without a partner moves on
          to the next round.
        - "lanes(4)", "blocks(32)" and "random(7)" mean the same as the methods of those names.
        - "numpy" is the order of the installed `numpy.sum` on a contiguous array. "numpy-2.2" (and
          earlier) and "numpy-2.3" (and later) are the same on every machine.

    Raises
    ------
    InputError
        If the name is unknown, or the tree does not have each term exactly once.

    Examples
    --------
    >>> en.Order("pairwise").tree(4)
    Order(((0, 1), (2, 3)))
    >>> en.Order(((0, 1), 2)) == en.Order((2, (1, 0)))
    True
    """

    __module__ = "exactnet"
    _rule: _native.Order | Callable[[int], Any]

    def __init__(self, order: OrderLike) -> None:
        if isinstance(order, Order):
            self._rule = order._rule
        elif isinstance(order, str):
            self._rule = _parse(order, numpy_version="2.2")
        elif callable(order):
            self._rule = order
        else:
            self._rule = _native.Order.from_postfix(postfix(order))

    @staticmethod
    def _wrap(core: _native.Order) -> "Order":
        order = Order.__new__(Order)
        order._rule = core
        return order

    @staticmethod
    def from_paper(steps: ArrayLike | Sequence[Any]) -> "Order":
        """Make a tree, or a family, from the paper's notation.

        Parameters
        ----------
        steps : sequence of pairs, or a list of those
            Each step `(i, j)` adds the i-th and the j-th of the values that are left, counting from
            1, and puts their sum in front. `i` is less than `j`. A family is a list with such steps
            for each number of terms, from 1 or 2 up. The entry for one term is `1`.

        Returns
        -------
        Order
            A tree with one more term than there are steps. A family raises `InputError` when it is
            asked for a longer sum than it lists.

        Raises
        ------
        InputError
            If a step is not such a pair, or an entry of a family has the wrong number of steps.

        Examples
        --------
        >>> en.Order.from_paper([(1, 3), (1, 2)])
        Order(((0, 2), 1))
        >>> en.Order.from_paper([1, (1, 2), [(2, 3), (1, 2)]]).tree(3)
        Order(((1, 2), 0))
        """
        if is_list_of_orders(steps):
            return Order(ListedTrees.from_paper(steps))
        return _paper_tree(steps)

    @staticmethod
    def lanes(count: int, combine: "Order | str" = "left-to-right") -> "Order":
        """The family of a vectorised loop, in which term `i` goes to lane `i % count`.

        Parameters
        ----------
        count : int
            The number of lanes. Each adds its terms from left to right.
        combine : Order or str
            The named family that adds up the lanes.

        Returns
        -------
        Order
            A family.

        Raises
        ------
        InputError
            If `count` is less than 1, or `combine` is a single tree or a function.

        Examples
        --------
        >>> en.Order.lanes(2).tree(5)
        Order((((0, 2), 4), (1, 3)))
        """
        return Order(f"lanes({as_count(count, 'count', least=1)}, {_family_name(combine)})")

    @staticmethod
    def blocks(size: int, combine: "Order | str" = "left-to-right") -> "Order":
        """The family that first adds up each block of consecutive terms.

        Parameters
        ----------
        size : int
            The terms in a block, which are added from left to right.
        combine : Order or str
            The named family that adds up the blocks.

        Returns
        -------
        Order
            A family.

        Raises
        ------
        InputError
            If `size` is less than 1, or `combine` is a single tree or a function.

        Examples
        --------
        >>> en.Order.blocks(3).tree(5)
        Order((((0, 1), 2), (3, 4)))
        """
        return Order(f"blocks({as_count(size, 'size', least=1)}, {_family_name(combine)})")

    @staticmethod
    def random(seed: int) -> "Order":
        """A family of random trees.

        Parameters
        ----------
        seed : int
            From 0 to `2**64 - 1`. A seed produces the same trees on every machine.

        Returns
        -------
        Order
            A family.

        Raises
        ------
        InputError
            If the seed is outside its range.

        Examples
        --------
        >>> en.Order.random(7).tree(4)
        Order(((2, 1), (3, 0)))
        """
        return Order(f"random({as_count(seed, 'seed', most=2**64 - 1)})")

    @property
    def terms(self) -> int | None:
        """The number of terms of a single tree; None for a family.

        Examples
        --------
        >>> en.Order(((0, 1), 2)).terms, en.Order("pairwise").terms
        (3, None)
        """
        return None if callable(self._rule) else self._rule.term_count()

    def tree(self, n: int) -> "Order":
        """Choose a family's tree for some number of terms.

        Parameters
        ----------
        n : int
            The number of terms, at least 1.

        Returns
        -------
        Order
            A single tree.

        Raises
        ------
        InputError
            If `n` is less than 1, or this is already a tree of another number of terms.

        Examples
        --------
        >>> en.Order("right-to-left").tree(3) == en.Order((0, (1, 2)))
        True
        """
        n = as_count(n, "n", least=1, most=sys.maxsize)
        if not callable(self._rule):
            return Order._wrap(self._rule.tree(n))
        answer = self._rule(n)
        try:
            return Order(answer).tree(n)
        except InputError as error:
            raise InputError(f"the order's function is wrong for n = {n}: {error}") from None

    def nested(self) -> Any:
        """The tree as nested pairs.

        Returns
        -------
        tuple or int
            Terms count from 0. A tree of one term is just 0.

        Raises
        ------
        InputError
            If this is a family. Call `tree` first.

        Examples
        --------
        >>> en.Order("left-to-right").tree(3).nested()
        ((0, 1), 2)
        """
        tree = self._single()
        nodes: list[Any] = list(range(tree.term_count() or 0))
        for left, right in tree.additions().reshape(-1, 2).tolist():
            nodes.append((nodes[left], nodes[right]))
        return nodes[-1]

    def to_paper(self) -> tuple[tuple[int, int], ...]:
        """The tree in the paper's notation.

        Returns
        -------
        tuple of pairs
            Steps as `from_paper` takes them. Several lists of steps may make one tree, and this is
            one of them.

        Raises
        ------
        InputError
            If this is a family. Call `tree` first.

        Examples
        --------
        >>> en.Order(((0, 1), (2, 3))).to_paper()
        ((1, 2), (2, 3), (1, 2))
        """
        return tuple((i, j) for i, j in self._single().to_paper().reshape(-1, 2).tolist())

    def draw(self) -> str:
        """Draw the tree as text.

        Returns
        -------
        str
            A line for each addition and each term. The last addition is at the top.

        Raises
        ------
        InputError
            If this is a family. Call `tree` first.
        LimitError
            If the tree has more than 5,000 terms.

        Examples
        --------
        >>> print(en.Order(((0, 1), 2)).draw())
        +
        ├─+
        │ ├─0
        │ └─1
        └─2
        """
        return self._single().draw()

    def _single(self) -> _native.Order:
        if callable(self._rule) or self.terms is None:
            raise InputError(f"{self} has a tree for every n; choose one with .tree(n)")
        return self._rule

    def _core(self, lengths: Iterable[int]) -> _native.Order:
        """The order for sums of these lengths. A function is run now: the core cannot call it."""
        if not callable(self._rule):
            return self._rule
        trees = {n: self.tree(n) if n > 1 else Order(0) for n in sorted(set(lengths))}
        return _native.Order.by_length({n: tree._single() for n, tree in trees.items()})

    @cached_property
    def _identity(self) -> object:
        if callable(self._rule):
            return self._rule
        if self.terms:
            return self._rule.canonical().additions().tobytes()
        return self._rule.text().replace("numpy-2.2" if _HAS_OLD_NUMPY else "numpy-2.3", "numpy")

    def __eq__(self, other: object) -> bool:
        # A family also equals its name, which is how users usually pass it.
        return self._identity == (other._identity if isinstance(other, Order) else other)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_rule": self._rule if callable(self._rule) else self._rule.text()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle keeps its tree, whichever NumPy is installed where it is read.
        rule = state["_rule"]
        vars(self).update(state, _rule=rule if callable(rule) else _parse(rule, "2.3"))
        vars(self).pop("_identity", None)

    def __str__(self) -> str:
        if callable(self._rule):
            return getattr(self._rule, "__name__", None) or repr(self._rule)
        return self._rule.text()

    def _summary(self) -> str:
        """A tree in a few words, however large it is."""
        n = self.terms
        if n is None or n <= _MOST_SHOWN:
            return str(self)
        name = next((name for name in _FAMILIES if Order(name).tree(n) == self), "a tree")
        return f"{name} of {n:,} terms"

    def __repr__(self) -> str:
        if self.terms is None:
            return f"Order({self._rule if callable(self._rule) else str(self)!r})"
        if self.terms <= _MOST_SHOWN:
            return f"Order({self.nested()!r})"
        return f"<Order: {self._summary()}>"


@dataclass(frozen=True, repr=False)
class ListedTrees:
    """The rule of a family that has a tree for each number of terms from 1 up to some last one."""

    __module__ = "exactnet"
    trees: tuple[Order, ...]

    @classmethod
    def from_paper(cls, entries: Any) -> "ListedTrees":
        trees = [Order(0)]
        for index, steps in enumerate(entries):
            try:
                tree = _paper_tree(steps)
            except InputError as error:
                raise InputError(f"in entry {index + 1} of the list, {error}") from None
            if tree.terms == len(trees) + 1:
                trees.append(tree)
            elif index or tree.terms != 1:
                raise InputError(
                    f"entry {index + 1} of the list adds {counted(tree.terms or 0, 'term')}, "
                    f"but must add {len(trees) + 1}"
                )
        return cls(tuple(trees))

    def __call__(self, n: int) -> Order:
        if n > len(self.trees):
            raise InputError(f"the order lists sums of up to {len(self.trees):,} terms, not {n:,}")
        return self.trees[n - 1]

    def __repr__(self) -> str:
        return f"<trees of 1 to {len(self.trees):,} terms>"


def _paper_tree(steps: Any) -> Order:
    return Order._wrap(_native.Order.from_paper(paper_steps(steps)))


def _parse(text: str, numpy_version: str) -> _native.Order:
    """Under an old NumPy, "numpy" gets this version, so that its text and pickle state the tree."""
    as_written = _native.Order(text)
    if _HAS_OLD_NUMPY and _UNVERSIONED_NUMPY.search(text):
        return _native.Order(_UNVERSIONED_NUMPY.sub(f"numpy-{numpy_version}", text))
    return as_written


def _family_name(order: "Order | str") -> str:
    family = Order(order)
    if callable(family._rule) or family.terms:
        raise InputError(f"combine must be a named family such as 'pairwise', not {family!r}")
    return str(family)
