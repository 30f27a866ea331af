"""The assertions of `exactnet.testing`."""

from numpy.typing import ArrayLike

from .._arithmetic.format import FormatLike
from .._sums.matmul import Claim, Under


def assert_matmul(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: "FormatLike | None" = None,
    result: "FormatLike | None" = None,
) -> None:
    """Raise `AssertionError` if `check_matmul` refutes that `c` is `a @ b + bias`.

    The tolerance of each element comes from its own operands.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line.
    if (refutation := Claim(a, b, c, under, bias, fmt, result).refutation()) is not None:
        raise AssertionError(refutation.reason)
