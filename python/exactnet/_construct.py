"""From a table to a proved network."""

from dataclasses import replace

from numpy.typing import ArrayLike

from . import _native
from ._activation import Activation
from ._arrays import as_rows
from ._errors import ConstructionError, expect
from ._execution import Execution, ScopeLike, native_scope
from ._network import Network
from ._order import Order
from ._verify import verify


def construct(
    x: ArrayLike, y: ArrayLike, activation: Activation, under: ScopeLike = "portable"
) -> Network:
    """A network that is proved to give `y` at `x` in every execution that `under` covers.

    `x` is (n,) or (n, d) and finite. `y` is (n,) or (n, m) and may hold infinities. Raises
    `ConstructionError`, which names the stage that failed, rather than return an unproved network.
    """
    if not (isinstance(under, Execution) and callable(under.order._rule)):
        core = expect(activation, Activation, "activation")._core
        (inputs, _), (targets, shape) = as_rows(x, "x"), as_rows(y, "y")
        return Network._wrap(
            _native.construct(inputs, targets, core, native_scope(under), len(shape) < 2)
        )

    # A function gives its trees only once the widths are known. The network suits any tree.
    net = construct(x, y, activation, replace(under, order=Order("left-to-right")))
    verdict = verify(net, x, y, under)
    if verdict.status != "proved":
        raise ConstructionError(f"no network was found: the candidate is {verdict}", "verify")
    return net
