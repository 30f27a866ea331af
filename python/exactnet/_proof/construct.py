"""From a table to a proved network."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.execution import Execution, ScopeLike, as_scope, native_scope
from .._arithmetic.format import Format
from .._arithmetic.order import Order
from .._base.arguments import expect
from .._base.errors import ConstructionError, InputError
from .._network.domain import DomainLike
from .._network.network import Network
from .._network.targets import TargetsLike, TargetTable, target_table
from .claim import Claim
from .verify import verify_claim

# A row takes one to two kibibytes while its network is built and proved.
MOST_ROWS = 2**22
# The trees of all sums up to this length take about a second to list.
_MOST_FITTED_WIDTH = 2048


def construct(
    x: DomainLike,
    y: TargetsLike,
    activation: Activation,
    under: ScopeLike = "portable",
    layout: str = "sparse",
) -> Network:
    """Build a network that returns a table's targets exactly, and prove that it does.

    `-0` and `+0` count as equal, among inputs and among targets. Nothing is promised at inputs
    outside the table.

    Parameters
    ----------
    x : array_like, Interval, Box or None
        The inputs: finite values of the activation's format, shaped (n,) or (n, d), in any order.
        An `Interval` stands for all its finite values, and None for all of the format's. A `Box`
        stands for all its points, with the last coordinate changing fastest.
    y : array_like, callable or Piecewise
        The targets, shaped (n,) or (n, m): values of the format, which may be infinite but not NaN.
        A function is called once, with the array of all inputs.
    activation : Activation
        The activation between the layers. Its format is the network's.
    under : str, Scope, Execution or list of Execution
        The executions that the proof covers. With a list of two or more, it covers any of their
        arithmetics in any layer, in every order.
    layout : str
        "sparse" has a few layers, which are once or twice as wide as the table is long. "compact"
        has more layers, whose width grows with the square root of that length, so a framework can
        store them as dense matrices. It returns the sparse network if that has fewer parameters.

    Returns
    -------
    Network
        Its outputs are shaped as `y`. It keeps the table and the scope, in its file too.

    Raises
    ------
    NotRepresentable
        If it is proved that no such network exists.
    ConstructionError
        If the search gives up, though a network may still exist. Also if a target is infinite, and
        the rounding mode or a saturating format keeps every sum finite.
    ConflictError
        If two rows have the same input and different targets.
    InputError
        If the table is empty, or has a number that is not allowed.
    LimitError
        If it has more than `2**22` rows, or 2,000 with a sampled activation.

    Examples
    --------
    >>> net = en.construct([1, 2, 3], [7, -0.5, np.inf], en.Activation("gelu", "float16"))
    >>> net([1, 2, 3]).tolist()
    [7.0, -0.5, inf]
    """
    fmt = expect(activation, Activation, "activation").format
    return construct_table(table_to_construct(x, y, fmt), activation, under, layout)


def table_to_construct(x: DomainLike, y: TargetsLike, fmt: Format) -> TargetTable:
    return target_table(x, y, fmt, MOST_ROWS)


def construct_table(
    table: TargetTable, activation: Activation, under: ScopeLike, layout: str
) -> Network:
    expect(layout, str, "layout", "'sparse' or 'compact'")

    def build(scope: _native.Scope) -> Network:
        is_flat = not table.target_shape
        return Network._wrap(
            _native.construct(table.core, activation._core, scope, layout, is_flat)
        )

    if not (isinstance(under, Execution) and callable(under.order._rule)):
        return build(_covered(under))
    # An order that is a function needs the widths, so build for a fixed order and verify after.
    net = build(native_scope(replace(under, order=Order("left-to-right"))))
    claim = Claim(table, native_scope(under, net._terms))
    if (verdict := verify_claim(net, claim, under)).status == "proved":
        return claim.kept_by(net)
    # Some sum was fitted to the fixed order. Build again, with the trees of all short sums.
    with suppress(InputError):
        net = build(native_scope(under, list(_short_widths(under))))
        return Claim(table, native_scope(under, net._terms)).kept_by(net)
    raise ConstructionError(
        f"no network was found: the verdict on the candidate is {verdict}", "verify"
    )


def _short_widths(under: Execution) -> Iterator[int]:
    """The widths from 1 up for which the order has a tree. A listed family has a last one."""
    with suppress(InputError):
        for width in range(1, _MOST_FITTED_WIDTH + 1):
            native_scope(under, [width])
            yield width


def _covered(under: ScopeLike) -> _native.Scope:
    """A list of two or more executions stands for their arithmetics, in every order."""
    scope = as_scope(under)
    is_list = isinstance(scope, tuple) and len(scope) > 1
    return native_scope(scope).under_every_tree() if is_list else native_scope(scope)
