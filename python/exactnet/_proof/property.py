"""Proving or refuting a VNN-LIB property in floating point."""

import math
import os
import time

from .. import _native
from .._arithmetic.execution import ScopeLike, found_in, native_scope
from .._base.arguments import expect
from .._base.arrays import as_number
from .._base.errors import InputError
from .._base.text import show
from .._network.network import Network
from .verdict import Verdict, shaped, with_member
from .vnnlib import End, Inequality, read_property

_STOPS = {
    "timeout": "time ran out",
    "limit": "the search reached its limit on boxes",
    "rounding": "rounding is too close to call",
}


def verify_property(
    net: Network,
    path: str | os.PathLike[str],
    under: ScopeLike = "portable",
    timeout: float | None = None,
) -> Verdict:
    """Decide whether any input and execution give the violation that a VNN-LIB file describes.

    The inputs are the finite values of the network's format that the file allows. Its decimals
    are exact real numbers. An output that is NaN at such an input is a violation. The two zeros
    are equal, and so are two infinities of one sign.

    Parameters
    ----------
    net : Network
        Its activations need a range over intervals, so none may be a sampled one.
    path : str or path-like
        The property. `X_0` is the first input, and `Y_0` the first output.
    under : str, Scope, Execution or list of Execution, default "portable"
        The executions to cover.
    timeout : float, optional
        Seconds after which the answer is "unknown".

    Returns
    -------
    Verdict
        "Proved" means that there is no violation. "Refuted" has an `input` at which `execution`
        gives the outputs `got`. "Unknown" says how much of the box is left, and has an `input`
        from there. Its `method` is "timeout", "limit" if there were too many boxes, or "rounding"
        if single inputs came too close to a violation for the bounds to tell.

    Raises
    ------
    InputError
        If the file is not VNN-LIB, names a variable that the network lacks, or leaves an input
        unbounded.
    LimitError
        If it expands to more than 100,000 clauses.
    OSError
        If it cannot be read.

    Examples
    --------
    In real arithmetic this sum is at least 2050. In float16 one order gives less.

    >>> from pathlib import Path
    >>> _ = Path("sum.vnnlib").write_text('''
    ...     (declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)
    ...     (assert (>= X_0 2048)) (assert (<= X_0 4000))
    ...     (assert (>= X_1 1)) (assert (<= X_1 2))
    ...     (assert (< Y_0 2050))''')
    >>> net = en.Network.from_steps([([[1, 1]], [1])], "float16")
    >>> verdict = en.verify_property(net, "sum.vnnlib")
    >>> verdict.status, verdict.input.tolist(), verdict.got.tolist()
    ('refuted', [2048.0, 1.0], [2048.0])
    """
    expect(net, Network, "net")
    seconds = math.inf if timeout is None else as_number(timeout, "timeout")
    if not seconds >= 0:
        raise InputError(f"timeout is {timeout}; it must be a number of seconds, or None")
    deadline, scope = time.monotonic() + seconds, native_scope(under, net.widths[:-1])
    cases = [
        (
            [
                (_end(low, True), _end(high, False))
                for low, high in zip(case.low, case.high, strict=True)
            ],
            [[_in_integers(each) for each in clause] for clause in case.clauses],
        )
        for case in read_property(path, net.widths[0], net.widths[-1])
    ]
    found = _native.verify_property(net._core, cases, scope, deadline - time.monotonic())
    if isinstance(found, _native.PropertyProof):
        if not found.boxes:
            reason = f"the property's assertions rule out every input in {net.format}"
            return Verdict("proved", reason)
        return Verdict(
            "proved",
            f"no input in the box gives a violation or NaN, in {net.format} with "
            f"{net._activation_names()} as the activation, under {scope} "
            f"({found.boxes:,} box(es) bounded)",
        )
    point = shaped(net, found.input)
    if isinstance(found, _native.PropertyDoubt):
        near = "at" if found.stop == "rounding" else "around"
        reason = (
            f"{_STOPS[found.stop]}: after {found.boxes:,} boxes, {100 * found.left:.3g}% of the "
            f"box is left, as {near} the input {show(found.input)}, over {scope}"
        )
        return Verdict("unknown", reason, input=point, method=found.stop)
    execution = found_in(under, found.execution)
    reason = (
        f"at the input {show(found.input)} the network gives {show(found.got)}, which is a "
        f"violation, under {with_member(net, execution, found.member)}"
    )
    got = shaped(net, found.got)
    return Verdict("refuted", reason, None, point, None, got, execution, found.member)


def _end(end: End, is_low: bool) -> float:
    """The outermost float64 that the end allows."""
    below, above = _native.bracket_ratio(*end.value.as_integer_ratio())
    if end.is_strict and below == above:
        return math.nextafter(below, math.inf if is_low else -math.inf)
    return above if is_low else below


def _in_integers(inequality: Inequality) -> tuple[list[tuple[int, int]], int, bool]:
    terms, limit = inequality.terms, inequality.limit
    scale = math.lcm(limit.denominator, *(coefficient.denominator for _, coefficient in terms))
    whole = [(variable, int(coefficient * scale)) for variable, coefficient in terms]
    return whole, int(limit * scale), inequality.is_strict
