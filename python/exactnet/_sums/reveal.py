"""Finding the order that a black-box sum or dot product uses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._arithmetic.execution import Execution
from .._arithmetic.format import Format, FormatLike
from .._arithmetic.frameworks import Adapter, adapter_for
from .._arithmetic.order import Order
from .._base.arguments import as_count, wrong_type
from .._base.arrays import Doubles, as_doubles
from .._base.errors import InputError, LimitError

# Each call passes all the terms, so the time grows with the square of this.
_MOST_TERMS = 2**17


class RevealedOrder(Order):
    """The tree that `reveal_order` found, with its arithmetic. It is also an `Order`.

    It prints its accumulator after the tree, if that is wider than the terms' format.
    `str(Order(revealed))` is the tree alone.

    Attributes
    ----------
    execution : Execution
        The tree and the arithmetic that reproduced the function on random data.
    fma : bool or None
        Whether products are added without being rounded first. None if they are rounded as in no
        `Execution`; then `execution` is valid only where the products are exact. False if the
        accumulator represents every product exactly, since FMA then shows only in overflow and
        underflow.
    calls : int
        How often the function was called.

    Examples
    --------
    >>> order = en.reveal_order(sum, 3, "float32")
    >>> order.nested(), order.fma, order.accumulator
    (((0, 1), 2), False, None)
    """

    __module__ = "exactnet"
    execution: Execution
    fma: bool | None
    calls: int

    @property
    def accumulator(self) -> Format | None:
        """The format of the partial sums if it is wider than that of the terms, and else None.

        Examples
        --------
        >>> en.reveal_order(lambda terms: sum(terms.astype("float32")), 3, "float16").accumulator
        Format('float32')
        """
        return self.execution.accumulator

    def __str__(self) -> str:
        wider = f", with a {self.accumulator} accumulator" if self.accumulator else ""
        return super().__str__() + wider

    def __repr__(self) -> str:
        words = [self._single().in_words()]
        words += {True: ["FMA"], False: [], None: ["products rounded as no Execution does"]}[
            self.fma
        ]
        words += [
            f"a {self.accumulator} accumulator" if self.accumulator else "no wider accumulator"
        ]
        return f"<RevealedOrder of {self.terms:,} terms: {', '.join(words)}; {self.calls:,} calls>"


def reveal_order(
    fn: Callable[..., Any],
    n: int,
    fmt: FormatLike,
    *,
    dot: bool | None = None,
    framework: str | None = None,
    device: Any = None,
) -> RevealedOrder:
    """Find out in which order a function adds, by calling it on chosen terms.

    The answer is then replayed on random sums, which is strong evidence and not a proof. What the
    function does with NaN, infinity and overflow is not tried. An exception that it raises is
    passed on.

    Parameters
    ----------
    fn : callable
        `fn(terms)` or `fn(terms, weights)`. It takes one-dimensional arrays of the format's dtype,
        and returns one number.
    n : int
        The number of terms. Many libraries change their order with it.
    fmt : Format
        The format of the terms.
    dot : bool, optional
        Whether `fn` takes weights too. By default it does if it refuses a single argument.
    framework : str, optional
        The kind of array that `fn` gets: "numpy", "torch" or "jax". The functions of PyTorch and
        JAX are recognised, and others get numpy's.
    device : optional
        The framework's device for those arrays, such as "cuda".

    Returns
    -------
    RevealedOrder
        The tree, with the accumulator and whether FMA is used.

    Raises
    ------
    UnexplainedError
        If no tree with one accumulator format fits: the function compensates, sorts, mixes
        precisions, varies from call to call or never loses a bit.
    InputError
        If it does not return one number.
    LimitError
        If `n` is more than `2**17`.

    Examples
    --------
    >>> order = en.reveal_order(np.sum, 200, "float16")
    >>> order == en.Order("numpy").tree(200), order.accumulator
    (True, Format('float32'))
    """
    if not callable(fn):
        raise wrong_type(fn, "fn", "a function")
    n, fmt = as_count(n, "n", least=1), Format(fmt)
    if n > _MOST_TERMS:
        raise LimitError(f"an order can be revealed for up to {_MOST_TERMS} terms, not {n}")
    adapter = adapter_for(fn, fmt, framework, device)

    def black_box(terms: Doubles, weights: Doubles | None) -> float:
        operands = (terms,) if weights is None else (terms, weights)
        result = as_doubles(fn(*map(adapter.give, operands)), "the function's result")
        if result.size != 1:
            raise InputError(f"the function returned shape {result.shape}, not one number")
        return float(result.item())

    # The probes contain huge terms on purpose, so numpy's overflow warnings would mislead.
    with np.errstate(all="ignore"):
        is_dot = _takes_two(fn, n, adapter) if dot is None else bool(dot)
        core, explains_products, calls = _native.reveal_order(black_box, n, fmt._core, is_dot)
    execution = Execution._wrap(core)
    revealed = RevealedOrder(execution.order)
    revealed.execution, revealed.calls = execution, calls + (dot is None) * (1 + is_dot)
    revealed.fma = execution.fma if explains_products else None
    return revealed


def _takes_two(fn: Callable[..., Any], n: int, adapter: Adapter) -> bool:
    """Whether `fn` wants weights too. It is tried, since C functions often have no signature."""
    zeros = np.zeros(n)
    try:
        fn(adapter.give(zeros))
    except TypeError as with_one:
        try:
            fn(adapter.give(zeros), adapter.give(zeros))
        except TypeError:
            with_one.add_note("If it needs tensors, pass framework='torch' or 'jax'.")
            raise with_one from None
        return True
    return False
