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
        """Count how many of these orders produce each result, with every addition rounded.

        Parameters
        ----------
        terms : array_like
            `n` values of the format. They may be NaN or infinite.
        fmt : Format
            The format of the terms and of every sum.

        Returns
        -------
        dict
            From each result to its count, ascending, with one zero at most and NaN last.

        Raises
        ------
        InputError
            If there are not `n` terms, or one is not a value of the format.
        LimitError
            If there are more than `10**8` orders.

        Examples
        --------
        >>> en.AllTrees(4).tally([2048, 1, 1, 3], "float16")
        {2052.0: 14, 2054.0: 1}
        >>> en.AllOrders(4).tally([2048, 1, 1, 3], "float16")
        {2052.0: 16, 2054.0: 2}
        """
        return dict(self._core.tally(as_vector(terms, "terms"), Format(fmt)._core))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.terms,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.terms})"


class AllTrees(Enumeration[Order]):
    """Every distinct way to bracket a sum, as a sequence of `Order` that is never stored in memory.

    There are `1 * 3 * 5 * ... * (2n - 3)` trees. An index outside them raises `RankError`.

    Parameters
    ----------
    n : int
        The number of terms.

    Attributes
    ----------
    terms : int
        The same as `n`.
    count : int
        The number of trees. Unlike `len`, it works for any size.

    Raises
    ------
    InputError
        If `n` is less than 1.
    LimitError
        If `n` is more than 1,000.

    Examples
    --------
    >>> list(en.AllTrees(3))
    [Order(((0, 2), 1)), Order(((0, 1), 2)), Order(((1, 2), 0))]
    >>> en.AllTrees(10).count
    34459425
    """

    __module__ = "exactnet"

    def __init__(self, n: int) -> None:
        super().__init__(n, is_paper=False)

    def _at(self, rank: int) -> Order:
        return Order._wrap(self._core.tree_at(rank))

    def rank(self, order: OrderLike) -> int:
        """Find the index of a tree in this sequence.

        Parameters
        ----------
        order : Order
            A tree of `n` terms, or a family. Anything that `Order` accepts.

        Returns
        -------
        int
            The index, from 0.

        Raises
        ------
        InputError
            If the tree has another number of terms.

        Examples
        --------
        >>> trees = en.AllTrees(3)
        >>> trees[trees.rank("left-to-right")]
        Order(((0, 1), 2))
        """
        return self._core.rank_of_tree(Order(order).tree(self.terms)._single())


class AllOrders(Enumeration[Steps]):
    """Every order in the paper's notation, as a sequence that is never stored in memory.

    Each is a tuple of steps, as `Order.from_paper` takes them, and they are sorted. There are
    `n! * (n - 1)! / 2**(n - 1)`. That is more than `AllTrees` has, because orders that differ only
    in when independent sums are made have the same tree. An index outside them raises `RankError`.

    Parameters
    ----------
    n : int
        The number of terms.

    Attributes
    ----------
    terms : int
        The same as `n`.
    count : int
        The number of orders. Unlike `len`, it works for any size.

    Raises
    ------
    InputError
        If `n` is less than 1.
    LimitError
        If `n` is more than 1,000.

    Examples
    --------
    >>> list(en.AllOrders(3))
    [((1, 2), (1, 2)), ((1, 3), (1, 2)), ((2, 3), (1, 2))]
    """

    __module__ = "exactnet"

    def __init__(self, n: int) -> None:
        super().__init__(n, is_paper=True)

    def _at(self, rank: int) -> Steps:
        return tuple(self._core.steps_at(rank))

    def rank(self, order: Any) -> int:
        """Find the index of an order in this sequence.

        Parameters
        ----------
        order : sequence of pairs, or Order
            The steps, or an `Order`, which stands for the steps of its `to_paper`.

        Returns
        -------
        int
            The index, from 0.

        Raises
        ------
        InputError
            If these are not the steps of a sum of `n` terms.

        Examples
        --------
        >>> en.AllOrders(3).rank([(2, 3), (1, 2)])
        2
        """
        steps = order.tree(self.terms).to_paper() if isinstance(order, Order) else order
        return self._core.rank_of_steps(paper_steps(steps))
