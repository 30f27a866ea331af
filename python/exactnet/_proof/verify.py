"""Proving or refuting that a network reproduces a table."""

import numpy as np

from .. import _native
from .._arithmetic.execution import ScopeLike, found_in
from .._base.arrays import Doubles, as_doubles
from .._base.text import show, show_miss
from .._network.domain import DomainLike
from .._network.network import Network
from .._network.targets import TargetsLike
from .claim import Claim, asked_claim
from .replay import replayed
from .verdict import Verdict, covered, shaped, with_member


def verify(
    net: Network, x: DomainLike = None, y: TargetsLike | None = None, under: ScopeLike | None = None
) -> Verdict:
    """Decide whether a network returns a table's targets exactly, in every execution of a scope.

    It works on any network, constructed or not. Without `x` and `y`, it checks a constructed
    network against the table that it was built for. `-0` and `+0` count as equal, and an output of
    NaN misses every target.

    Parameters
    ----------
    net : Network
        The network to check.
    x : array_like, Interval, Box or None
        The inputs, as for `construct`. They must be finite.
    y : array_like, callable or Piecewise, optional
        The targets, as for `construct`. They may be infinite, but not NaN.
    under : str, Scope, Execution or list of Execution, optional
        The executions to cover. A list has one for each layer. For the network's own table, the
        default is the scope that it was built for. Otherwise it is "deployed" for an imported
        network, and "portable" for any other.

    Returns
    -------
    Verdict
        Proved if every execution returns every target. Refuted if its `execution` returns `got`
        instead of `expected` at `input`. Unknown if neither could be shown, as is usual for long
        sums of different terms.

    Raises
    ------
    ConflictError
        If two rows have the same input and different targets.
    InputError
        If the table is empty, has a number that is not allowed, or does not fit the network.
        Also if there is no table, or the imported model ends in an argmax.

    Examples
    --------
    In float16, 2048 + 1 is 2048. But "portable" also lets the bias be added first:

    >>> net = en.Network([([[1, 1]], [-2048])], en.Activation("relu", "float16"))
    >>> en.verify(net, [[2048, 1]], [0], under="any-order").status
    'proved'
    >>> verdict = en.verify(net, [[2048, 1]], [0])
    >>> verdict.status, float(verdict.got)
    ('refuted', 1.0)
    >>> en.verify(en.construct([1, 2], [7, -0.5], en.Activation("relu", "float16"))).status
    'proved'
    """
    claim, scope = asked_claim(net, x, y, under)
    verdict = verify_claim(net, claim, under)

    def misses(outputs: Doubles) -> bool:
        return not np.array_equal(outputs, as_doubles(verdict.expected, "y").ravel())

    return replayed(verdict, net, scope, misses)[0]


def verify_claim(net: Network, claim: Claim, under: ScopeLike | None = None) -> Verdict:
    """`under` is the claim's scope as the user passed it, or None."""
    table = claim.table
    found = _native.verify(net._core, table.core, claim.scope)
    if isinstance(found, _native.Proof):
        return proved(net, found.points, claim.scope)

    at, targets = f"at the input {show(found.input)}", table.core.targets(found.row)
    row = None if table.core.has_pieces() else found.row
    point = shaped(net, found.input, table.input_shape)
    expected = shaped(net, targets, table.target_shape)
    if isinstance(found, _native.Counterexample):
        execution = found_in("portable" if under is None else under, found.plan)
        miss = show_miss(found.got, targets)
        reason = (
            f"{at} the network returns {miss}, under {with_member(net, execution, found.member)}"
        )
        got = shaped(net, found.got, table.target_shape)
        return Verdict("refuted", reason, row, point, expected, got, execution, found.member)
    bounds = found.bounds
    reason = (
        f"{at}, output {found.output} should be {show(targets[found.output])} but is bounded only "
        f"by [{bounds.least!r}, {bounds.greatest!r}]{' or NaN' if bounds.nan_possible else ''} "
        f"under {claim.scope}; no counterexample was found"
    )
    return Verdict("unknown", reason, row, point, expected)


def proved(net: Network, points: int, scope: _native.Scope) -> Verdict:
    inputs = "the only input" if points == 1 else f"all {points:,} inputs"
    return Verdict(
        "proved",
        f"the network returns the table's targets at {inputs}, {covered(net, scope)}",
    )
