"""Proving or refuting a VNN-LIB property in floating point."""

import math
import os
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _native
from .._arithmetic.execution import ScopeLike, found_in
from .._base.arguments import expect
from .._base.arrays import Doubles, as_number
from .._base.deadline import Deadline, OutOfTime
from .._base.errors import InputError
from .._base.text import counted, show
from .._network.network import Network
from .declarations import Declarations, Signature
from .query import Found, Query, nearest_within
from .replay import replayed
from .scope import asked_scope
from .verdict import Verdict, covered, shaped, with_member
from .vnnlib import Case, read_property, source_name

_STOPS = {
    "timeout": "time ran out",
    "limit": "the search reached its limit on boxes",
    "rounding": "the bounds on rounding errors are too wide to decide",
}


class Decision(NamedTuple):
    verdict: Verdict
    cases: list[Case]
    declared: Declarations
    # What the model's own runtime returned at the verdict's input.
    runtime_outputs: Doubles | None = None


def verify_property(
    net: Network,
    path: str | os.PathLike[str],
    under: ScopeLike | None = None,
    timeout: float | None = None,
) -> Verdict:
    """Decide whether any input and execution produce the violation that a property describes.

    The property is in VNN-LIB 1.0 or 2.0. Its decimals are exact real numbers, unless it declares
    a float type. The inputs are the values of the network's format that its real inputs round to,
    so `X_0 = 0.1` means the value nearest to 0.1. An output that is NaN at such an input is a
    violation. The two zeros are equal, and so are two infinities of one sign.

    Parameters
    ----------
    net : Network
        None of its activations may be sampled, since the bounds need their ranges over intervals.
    path : str or path-like
        The property's file, or its text. `X_0` is the first input, and `Y_0` the first output.
    under : str, Scope, Execution or list of Execution, optional
        The executions to cover. The default is "deployed" for an imported network, and otherwise
        "portable".
    timeout : float, optional
        Seconds after which the answer is "unknown".

    Returns
    -------
    Verdict
        "Proved" means that there is no violation. "Refuted" has an `input` at which `execution`
        returns the outputs `got`. "Unknown" reports the work done and how much of the box is
        undecided, and has an `input` in that part. Its `method` is "timeout", "limit" if there were
        too many boxes, or "rounding" if single inputs came too close to a violation for the bounds
        to decide. There is no `input` if time ran out while the file was read.

    Raises
    ------
    InputError
        If the file is not VNN-LIB, names a variable that the network lacks, leaves an input
        unbounded, or allows no input at all. Also if a range overflows the format or goes past an
        NNet file's limits, or a condition names an output of a model that ends in an argmax.
    LimitError
        If it expands to more than 100,000 clauses.
    OSError
        If it cannot be read.

    Examples
    --------
    In real arithmetic this sum is at least 2050. In float16 one order returns less.

    >>> text = '''
    ...     (declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)
    ...     (assert (>= X_0 2048)) (assert (<= X_0 4000))
    ...     (assert (>= X_1 1)) (assert (<= X_1 2))
    ...     (assert (< Y_0 2050))'''
    >>> net = en.Network.from_steps([([[1, 1]], [1])], "float16")
    >>> verdict = en.verify_property(net, text)
    >>> verdict.status, verdict.input.tolist(), verdict.got.tolist()
    ('refuted', [2048.0, 1.0], [2048.0])
    """
    return decide_property(net, path, under, deadline_after(timeout)).verdict


def deadline_after(timeout: float | None) -> Deadline:
    seconds = math.inf if timeout is None else as_number(timeout, "timeout")
    if not seconds >= 0:
        raise InputError(f"timeout is {timeout}; it must be a number of seconds, or None")
    return Deadline(seconds)


def decide_property(
    net: Network, path: str | os.PathLike[str], under: ScopeLike | None, deadline: Deadline
) -> Decision:
    under, scope = asked_scope(expect(net, Network, "net"), under)
    no_inputs = InputError(
        f"{source_name(path)} allows no input: its assertions contradict one another"
    )
    declared = Declarations(Signature(net.widths[0], net.widths[-1], net.format))
    try:
        if not (cases := read_property(path, declared, deadline)):
            raise no_inputs
        query = Query(net, cases, declared.format is None, scope, deadline)
        found = query.search_possible()
        if isinstance(found, _native.PropertyProof) and query.may_lack_inputs():
            match query.search_inputs():
                case _native.PropertyProof():
                    raise no_inputs
                case _native.PropertyDoubt() as doubt:
                    found = doubt
        elif isinstance(found, _native.Counterexample) and _is_in_doubt(query, found):
            stated = query.search_as_stated()
            if isinstance(stated, _native.PropertyProof) or _is_in_doubt(query, stated):
                return Decision(_too_close(net, found), cases, declared)
            found = stated
    except OutOfTime:
        reason = "time ran out while the property was read"
        return Decision(Verdict("unknown", reason, method="timeout"), [], declared)
    verdict = _verdict(net, found, cases, scope, under)
    if isinstance(found, _native.PropertyProof):
        return Decision(verdict, cases, declared)
    verdict, outputs = replayed(verdict, net, under, partial(query.is_violation, found.input))
    return Decision(verdict, cases, declared, outputs)


def _is_in_doubt(query: Query, found: Found) -> bool:
    """Whether `found` is a counterexample for which no allowed real input is known."""
    if not (isinstance(found, _native.Counterexample) and query.is_approximate):
        return False
    return not query.is_violation(found.input, np.array(found.got))


def _too_close(net: Network, found: _native.Counterexample) -> Verdict:
    reason = (
        f"the input {show(found.input)} is a violation only if some real input that meets the "
        "conditions rounds to it, which could not be decided"
    )
    return Verdict("unknown", reason, input=shaped(net, found.input), method="rounding")


def _neurons(splits: _native.NeuronSplits | None) -> str:
    if splits is None or not splits.branches:
        return ""
    return (
        f"; splitting {counted(splits.bends, 'neuron')} left {counted(splits.open, 'branch')} "
        f"open after {splits.branches:,} were bounded, and the worst bound is about "
        f"{splits.shortfall:.3g} short of a proof, from {splits.first_shortfall:.3g} at first"
    )


def _verdict(
    net: Network, found: Found, cases: list[Case], scope: _native.Scope, under: ScopeLike
) -> Verdict:
    if isinstance(found, _native.PropertyProof):
        return Verdict(
            "proved",
            f"no input in the box produces a violation or NaN, {covered(net, scope)} "
            f"({counted(found.boxes, 'box')} bounded)",
        )
    point = shaped(net, found.input)
    if isinstance(found, _native.PropertyDoubt):
        near = "at" if found.stop == "rounding" else "around"
        reason = (
            f"{_STOPS[found.stop]}: after {counted(found.boxes, 'box')}, {100 * found.left:.3g}% "
            f"of the box is left, for example {near} the input {show(found.input)}, under {scope}"
            f"{_neurons(found.neurons)}"
        )
        return Verdict("unknown", reason, input=point, method=found.stop)
    execution = found_in(under, found.plan)
    case = cases[found.row]
    is_inside = list(map(nearest_within, found.input, case.low, case.high)) == found.input
    rounded = "" if is_inside else ", to which some real inputs in the box round,"
    reason = (
        f"at the input {show(found.input)}{rounded} the network returns {show(found.got)}, "
        f"which is a violation, under {with_member(net, execution, found.member)}"
    )
    got = shaped(net, found.got)
    return Verdict("refuted", reason, None, point, None, got, execution, found.member)
