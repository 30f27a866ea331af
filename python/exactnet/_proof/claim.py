"""A claim: that a network returns a table's targets in every execution of a scope."""

from dataclasses import dataclass, replace

from .. import _native
from .._arithmetic.execution import Executions, Scope, ScopeLike
from .._base.arguments import expect
from .._base.errors import InputError
from .._network.domain import Box, DomainLike, Interval
from .._network.network import Network
from .._network.targets import TargetsLike, TargetTable, target_table
from .head import require_outputs
from .scope import asked_scope


@dataclass(frozen=True)
class Claim:
    table: TargetTable
    scope: _native.Scope
    # The runtime's function whose kernel the network was built for.
    stock_activation: str | None = None

    def kept_by(self, net: Network) -> Network:
        """A copy of the network that stores this claim."""
        return net._wrap(net._core.with_claim(self.table.core, self.scope, self.stock_activation))


def own_claim(net: Network) -> Claim | None:
    """The claim that the network was constructed for, if it stores one."""
    if (kept := net._core.claim()) is None:
        return None
    table, scope, stock_activation = kept
    input_shape = net.widths[:1] if net.widths[0] > 1 else ()
    return Claim(TargetTable(table, input_shape, net._output_shape()), scope, stock_activation)


def asked_claim(
    net: Network, x: DomainLike, y: TargetsLike | None, under: ScopeLike | None
) -> tuple[Claim, Scope | Executions]:
    """The claim that the arguments of `verify` state, and what `under` stands for.

    The network's own claim fills in what they omit.
    """
    require_outputs(expect(net, Network, "net"), "a table")
    asked, scope = asked_scope(net, under)
    if y is not None:
        if isinstance(x, Box) and not x.low.ndim and net.widths[0] > 1:
            x = Box([x.low] * net.widths[0], x.high)
        points = x if x is None or isinstance(x, Interval | Box) else net._points(x)
        return Claim(target_table(points, y, net.format), scope), asked
    if x is not None:
        raise InputError(
            "x needs its targets; pass y too, or omit both to use the network's own table"
        )
    if (claim := own_claim(net)) is None:
        raise InputError(f"{why_tableless(net)}; pass a table of inputs and targets")
    return claim if under is None else replace(claim, scope=scope), asked


def why_tableless(net: Network) -> str:
    if net._core.lacks_its_table():
        return "the network has lost its table, since it was converted or loaded from an older file"
    return "the network has no table of its own, since it was not constructed"
