"""Proving a claim again with the small checker, which shares no code with the prover."""

from dataclasses import replace

from .. import _native
from .._arithmetic.execution import ScopeLike
from .._network.domain import DomainLike
from .._network.network import Network
from .._network.targets import TargetsLike
from .claim import asked_claim
from .verdict import Verdict, shaped
from .verify import proved


def recheck(
    net: Network, x: DomainLike = None, y: TargetsLike | None = None, under: ScopeLike | None = None
) -> Verdict:
    """Prove what `verify` proves, with a small checker that shares no code with it.

    The checker receives the bytes of the network's file, and bounds every neuron at every input.
    It is made for constructed networks, and is slower and decides fewer claims than `verify`.

    Parameters
    ----------
    net : Network
        The network to check, in a format of up to 16 bits.
    x : array_like, Interval, Box or None
        The inputs, as for `verify`.
    y : array_like, callable or Piecewise, optional
        The targets, as for `verify`. Without `x` and `y`, the table is the network's own.
    under : str or Scope, optional
        "any-order", "portable" or "hardware", with or without optional flushing. The default is
        as for `verify`.

    Returns
    -------
    Verdict
        Proved if every execution returns every target. Otherwise the checker stops at the least
        `input` where it cannot show that the result is `expected`. The verdict is then refuted if
        every execution misses there, and otherwise unknown. It is also unknown for any other scope
        or format, or for steps other than one activation between the layers.

    Raises
    ------
    ConflictError
        If two rows have the same input and different targets.
    InputError
        If there is no table, or `verify` would refuse it.

    Examples
    --------
    >>> net = en.construct([1, 2], [7, -0.5], en.Activation("gelu", "float16"))
    >>> en.recheck(net).status
    'proved'
    >>> print(en.recheck(net, [1, 2], [7, 0.5]))
    refuted: at the input [2.0], output 0 should be 0.5, but is always -0.5
    """
    claim, _ = asked_claim(net, x, y, under)
    if claim.scope.is_deployed():
        return Verdict("unknown", "the small checker does not cover the scope 'deployed'")
    found = _native.recheck(claim.kept_by(net)._core.to_bytes())
    if isinstance(found, int):
        verdict = proved(net, found, claim.scope)
        return replace(verdict, reason=f"the small checker confirms that {verdict.reason}")

    if found.point is None:
        return Verdict("unknown", found.reason)
    table, (row, point) = claim.table, found.point
    return Verdict(
        "refuted" if found.is_refuted else "unknown",
        found.reason,
        None if table.core.has_pieces() else row,
        shaped(net, point, table.input_shape),
        shaped(net, table.core.targets(row), table.target_shape),
    )
