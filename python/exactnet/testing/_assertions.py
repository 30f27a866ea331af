"""The assertions of `exactnet.testing`."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._arithmetic.format import FormatLike
from .._kernels.check import judge_kernel
from .._matmul.claim import MAX_EXCESS, Claim, Under, result_format
from .._matmul.product import Formats, Product
from .._matmul.scales import ScaleLike
from .._proof.verdict import Verdict


def assert_kernel(
    reference: Callable[..., Any],
    inputs: Sequence[Any],
    result: Any,
    *,
    max_excess: float | None = MAX_EXCESS,
) -> Verdict:
    """Fail a test if rounding cannot explain a kernel's `result` as that of `reference(*inputs)`.

    There is no tolerance to choose: each element must lie within bounds of its own, and the result
    may err only a few times as much as ordinary kernels do on the same inputs.

    Parameters
    ----------
    reference : callable
        A PyTorch function or module, as for `check_kernel`.
    inputs : tuple
        Its arguments. They are not changed.
    result : tensor or array, or several
        What the kernel under test returned.
    max_excess : float or None
        The greatest `excess` that passes. With None, only the bounds are checked.

    Returns
    -------
    Verdict
        Its `reason` states how much error would have passed.

    Raises
    ------
    AssertionError
        If `check_kernel` would refute the result, or its `excess` is too high. The message says
        which. It names the worst element with its unrounded value and legal range, and locates the
        wrong elements.
    UndecidedError
        If the test is too weak: a wrong result of all zeros would pass, or an element is unbounded.
    InputError
        If the reference uses an unsupported operator, or the result does not match its outputs.

    Examples
    --------
    >>> import torch
    >>> x = torch.linspace(-4, 4, 512).reshape(2, 256)
    >>> passed = en.testing.assert_kernel(torch.var, (x,), ((x - x.mean()) ** 2).sum() / 511)
    >>> en.testing.assert_kernel(torch.var, (x,), ((x - x.mean()) ** 2).mean())
    Traceback (most recent call last):
    AssertionError: 1 of 1 elements lie outside their bounds. ...
    """
    __tracebackhide__ = True  # pytest then points at the caller's line.
    verdict, fails = judge_kernel(reference, inputs, result, max_excess)
    if fails:
        raise AssertionError(verdict.reason)
    return verdict


def assert_matmul(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    under: Under = None,
    bias: ArrayLike | None = None,
    fmt: Formats = None,
    result: "FormatLike | None" = None,
    *,
    scale_a: ScaleLike = None,
    scale_b: ScaleLike = None,
    scale_block: int | None = None,
    max_excess: float | None = MAX_EXCESS,
) -> None:
    """Fail a test if rounding cannot explain `c` as the result of `a @ b + bias`.

    There is no tolerance to choose: each element must lie within bounds of its own, and the result
    may err only a few times as much as ordinary kernels do on the same operands. A NaN or an
    infinity passes only where rounding can cause it, and `-0` counts as `+0`.

    Parameters
    ----------
    a, b : array_like
        The operands, as for `matmul`.
    c : array_like
        The result to judge.
    under : str, Scope, Execution or RevealedMatmul, optional
        What is legal, as for `matmul_bounds`.
    bias : array_like, optional
        Added to the product, as in `matmul`.
    fmt : Format or pair of Format, optional
        The format of the operands, by default their dtype.
    result : Format, optional
        The format of `c`. By default it is its dtype, or `fmt` for a list.
    scale_a, scale_b : array_like, optional
        The scales of a quantised product, as for `matmul`.
    scale_block : int, optional
        The number of terms that share a scale, as for `matmul`.
    max_excess : float or None
        The greatest `excess` that passes. With None, only the bounds are checked.

    Raises
    ------
    AssertionError
        If `check_matmul` would refute `c`, or its `excess` is too high. The message says which,
        names the worst element and the wrong rows and columns, and suggests a cause if one fits.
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
    result = result_format(c, result)
    product = Product.of(a, b, bias, fmt, result, scale_a, scale_b, scale_block)
    claim = Claim(product, c, under, max_excess)
    if claim.fails(verdict := claim.verdict(wants_execution=False)):
        raise AssertionError(verdict.reason)
