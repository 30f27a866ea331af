"""Which executions a question about a network covers."""

from .. import _native
from .._arithmetic.execution import Executions, Scope, ScopeLike, as_scope, native_scope
from .._network.network import Network


def default_scope(net: Network) -> str:
    return "deployed" if net._core.is_imported() else "portable"


def asked_scope(net: Network, under: ScopeLike | None) -> tuple[Scope | Executions, _native.Scope]:
    """The scope that `under` stands for, as a public object and as the core's."""
    scope = as_scope(default_scope(net) if under is None else under)
    return scope, native_scope(scope, net._terms, net.format)
