"""Reduction orders: single trees, and families with a tree for every number of terms."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._base.arguments import as_count
from .._base.errors import InputError
from .notation import paper_steps, postfix

Nested: TypeAlias = "int | Sequence[Nested]"
OrderLike: TypeAlias = "Order | str | Nested | Callable[[int], OrderLike]"

_FAMILIES = ("left-to-right", "right-to-left", "pairwise", "numpy")
# Larger trees print in brief.
_MOST_SHOWN = 64
# NumPy changed its order in 2.3. Here "numpy" is the installed version; in the core it is 2.3.
_HAS_OLD_NUMPY = np.lib.NumpyVersion(np.__version__) < "2.3.0"
_UNVERSIONED_NUMPY = re.compile(r"numpy(?![-_])", re.IGNORECASE)


class Order:
    """How a sum is bracketed.

    Give a family's name ("left-to-right", "right-to-left", "pairwise", "numpy", "lanes(4)"), a
    tree as 0-based nested pairs such as `((0, 1), 2)`, or a function from n to either. Trees are
    equal when they make the same sums, on whichever side each operand is written.

    "numpy" is the installed NumPy's order. "numpy-2.2" (and earlier) and "numpy-2.3" (and later)
    are the same on every machine.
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
    def from_paper(steps: ArrayLike) -> "Order":
        """Each step `(i, j)` adds the i-th and j-th values left, from 1. The sum goes in front."""
        return Order._wrap(_native.Order.from_paper(paper_steps(steps)))

    @staticmethod
    def lanes(count: int, combine: "Order | str" = "left-to-right") -> "Order":
        """Term i goes to lane `i % count`. Lanes add from left to right, then as `combine` says."""
        return Order(f"lanes({as_count(count, 'count', least=1)}, {_family_name(combine)})")

    @staticmethod
    def blocks(size: int, combine: "Order | str" = "left-to-right") -> "Order":
        """Runs of `size` terms add from left to right, and then as `combine` says."""
        return Order(f"blocks({as_count(size, 'size', least=1)}, {_family_name(combine)})")

    @staticmethod
    def random(seed: int) -> "Order":
        """Random trees, the same for a seed on every machine."""
        return Order(f"random({as_count(seed, 'seed', most=2**64 - 1)})")

    @property
    def terms(self) -> int | None:
        """The number of terms of a single tree; None for a family."""
        return None if callable(self._rule) else self._rule.term_count()

    def tree(self, n: int) -> "Order":
        """The single tree for `n` terms."""
        n = as_count(n, "n", least=1, most=sys.maxsize)
        if not callable(self._rule):
            return Order._wrap(self._rule.tree(n))
        answer = self._rule(n)
        try:
            return Order(answer).tree(n)
        except InputError as error:
            raise InputError(f"the order's function is wrong for n = {n}: {error}") from None

    def nested(self) -> Any:
        """The tree as 0-based nested tuples."""
        tree = self._single()
        nodes: list[Any] = list(range(tree.term_count() or 0))
        for left, right in tree.additions().reshape(-1, 2).tolist():
            nodes.append((nodes[left], nodes[right]))
        return nodes[-1]

    def to_paper(self) -> tuple[tuple[int, int], ...]:
        """One of the paper's orders that has this tree."""
        return tuple((i, j) for i, j in self._single().to_paper().reshape(-1, 2).tolist())

    def draw(self) -> str:
        """The tree as lines of text, the root first."""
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
        # A family also equals its name, which is how it is usually given.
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
