"""From a table to a proved network."""

from dataclasses import replace

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.execution import Execution, ScopeLike, native_scope
from .._arithmetic.format import Format
from .._arithmetic.order import Order
from .._base.arguments import expect
from .._base.errors import ConstructionError
from .._network.domain import DomainLike
from .._network.network import Network
from .._network.targets import TargetsLike, TargetTable, target_table
from .verify import verify_table

# A row takes one to two kibibytes while its network is built and proved.
MOST_ROWS = 2**22


def construct(
    x: DomainLike,
    y: TargetsLike,
    activation: Activation,
    under: ScopeLike = "portable",
    layout: str = "sparse",
) -> Network:
    """A network that is proved to give `y` at `x` in every execution that `under` covers.

    `x` is (n,) or (n, d) and finite, an `Interval`, or None for all finite values. `y` is (n,) or
    (n, m) and may hold infinities; or a function of the whole array `x`; or a `Piecewise`.
    The `layout` "sparse" has the fewest non-zero weights, in layers as wide as the table is long.
    "compact" has layers about as wide as its square root, which a dense framework can hold.
    Under a list of executions, the network is proved with any of their arithmetics in any layer.
    Raises `NotRepresentable` if no network exists, and `ConstructionError` if its search gives up.
    """
    fmt = expect(activation, Activation, "activation").format
    return construct_table(table_to_construct(x, y, fmt), activation, under, layout)


def table_to_construct(x: DomainLike, y: TargetsLike, fmt: Format) -> TargetTable:
    return target_table(x, y, fmt, MOST_ROWS)


def construct_table(
    table: TargetTable, activation: Activation, under: ScopeLike, layout: str
) -> Network:
    core, scope = activation._core, under
    expect(layout, str, "layout", "'sparse' or 'compact'")
    # An order that is a function needs the widths. So build for a fixed one, and verify after.
    if isinstance(under, Execution) and callable(under.order._rule):
        scope = replace(under, order=Order("left-to-right"))
    is_flat = not table.target_shape
    net = Network._wrap(_native.construct(table.core, core, native_scope(scope), layout, is_flat))
    if scope is not under and (verdict := verify_table(net, table, under)).status != "proved":
        raise ConstructionError(f"no network was found: the candidate is {verdict}", "verify")
    net._rows = table.rows
    return net
