"""The assertions of `exactnet.testing`."""

from numpy.typing import ArrayLike

from .._arithmetic.format import FormatLike
from .._matmul.matmul import Claim, Under


def assert_matmul(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: "FormatLike | None" = None,
    result: "FormatLike | None" = None,
) -> None:
    """Fail a test if rounding cannot explain `c` as the result of `a @ b + bias`.

    There is no tolerance to choose: each element gets its own, from its operands. A NaN or an
    infinity passes only where the bounds allow it, and `-0` counts as `+0`.

    Parameters
    ----------
    a, b : array_like
        The operands, as for `matmul`.
    c : array_like
        The result to judge.
    under : str, Scope or Execution, optional
        What is legal, as for `matmul_bounds`.
    bias : array_like, optional
        Added to the product, as in `matmul`.
    fmt : Format, optional
        The format of the operands, by default their dtype.
    result : Format, optional
        The format of `c`. By default it is its dtype, or `fmt` for a list.

    Raises
    ------
    AssertionError
        If `check_matmul` would refute `c`. The message names the worst element, and a coarser
        arithmetic that explains the result if one is found.
    InputError
        If the shapes or formats do not fit.

    Examples
    --------
    >>> a, b = np.random.default_rng(0).normal(size=(2, 8, 8)).astype(np.float32)
    >>> en.testing.assert_matmul(a, b, a @ b)
    >>> en.testing.assert_matmul(a, b, a[:, 1:] @ b[1:])
    Traceback (most recent call last):
    AssertionError: 64 of 64 elements lie outside their bounds. ...
    """
    __tracebackhide__ = True  # pytest then points at the caller's line.
    if (refutation := Claim(a, b, c, under, bias, fmt, result).refutation()) is not None:
        raise AssertionError(refutation.reason)
