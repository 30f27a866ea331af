"""From a table to a proved network."""

from numpy.typing import ArrayLike

from . import _native
from ._activation import Activation
from ._arrays import as_rows
from ._errors import expect
from ._execution import ScopeLike, native_scope
from ._network import Network


def construct(
    x: ArrayLike, y: ArrayLike, activation: Activation, under: ScopeLike = "portable"
) -> Network:
    """A network that is proved to give `y` at `x` in every execution that `under` covers.

    `x` is (n,) or (n, d) and finite. `y` is (n,) or (n, m) and may hold infinities. Raises
    `ConstructionError`, which names the stage that failed, rather than return an unproved network.
    """
    core = expect(activation, Activation, "activation")._core
    inputs, _ = as_rows(x, "x")
    targets, shape = as_rows(y, "y")
    network = _native.construct(inputs, targets, core, native_scope(under), len(shape) < 2)
    return Network._wrap(network)
