"""All orders of n terms, as sequences that are never held in memory."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format, FormatLike
from .._arithmetic.notation import paper_steps
from .._arithmetic.order import Order, OrderLike
from .._base.arguments import as_count, wrong_type
from .._base.arrays import as_vector
from .._base.errors import RankError

T = TypeVar("T")
Steps = tuple[tuple[int, int], ...]


class Enumeration(ABC, Generic[T]):
    """`orders[rank]` and `orders.rank(order)` are inverses. `count` works where `len` overflows."""

    def __init__(self, n: int, is_paper: bool) -> None:
        self.terms = as_count(n, "n", least=1)
        self._core = _native.Enumeration(self.terms, is_paper)
        self.count = self._core.count()

    @abstractmethod
    def _at(self, rank: int) -> T: ...

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, rank: int) -> T:
        if not hasattr(rank, "__index__"):
            raise wrong_type(rank, "a rank", "an integer")
        if not -self.count <= (rank := operator.index(rank)) < self.count:
            raise RankError(f"the rank is outside {self!r}; ranks run from 0 to count - 1")
        return self._at(rank % self.count)

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(self.count))

    def tally(self, terms: ArrayLike, fmt: FormatLike) -> dict[float, int]:
        """How many of these orders give each sum, ascending with NaN last."""
        return dict(self._core.tally(as_vector(terms, "terms"), Format(fmt)._core))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.terms,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.terms})"


class AllTrees(Enumeration[Order]):
    """The (2n - 3)!! distinct trees of n terms, as `Order`s."""

    __module__ = "exactnet"

    def __init__(self, n: int) -> None:
        super().__init__(n, is_paper=False)

    def _at(self, rank: int) -> Order:
        return Order._wrap(self._core.tree_at(rank))

    def rank(self, order: OrderLike) -> int:
        return self._core.rank_of_tree(Order(order).tree(self.terms)._single())


class AllOrders(Enumeration[Steps]):
    """The paper's n!(n - 1)!/2^(n - 1) orders, as its steps, in lexicographic order.

    Orders that differ only in when independent sums are made have the same tree.
    """

    __module__ = "exactnet"

    def __init__(self, n: int) -> None:
        super().__init__(n, is_paper=True)

    def _at(self, rank: int) -> Steps:
        return tuple(self._core.steps_at(rank))

    def rank(self, order: Any) -> int:
        steps = order.tree(self.terms).to_paper() if isinstance(order, Order) else order
        return self._core.rank_of_steps(paper_steps(steps))
