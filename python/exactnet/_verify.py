"""Proving or refuting that a network reproduces a table."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import as_rows, show
from ._errors import expect
from ._execution import Execution, ScopeLike, as_scope, native_scope
from ._network import Network
from ._verdict import Verdict


def verify(net: Network, x: ArrayLike, y: ArrayLike, under: ScopeLike = "portable") -> Verdict:
    """Decide whether `net` gives `y` at `x` in every execution that `under` covers.

    It works on any network, and says nothing of inputs other than these.
    """
    core, scope = expect(net, Network, "net")._core, as_scope(under)
    (inputs, x_shape), (targets, y_shape) = as_rows(x, "x"), as_rows(y, "y")
    points, counterexample, doubt = _native.verify(
        core, inputs, targets, native_scope(scope, net.widths[:-1])
    )

    def shaped(row: ArrayLike, like: tuple[int, ...]) -> Any:
        return net.format._result(np.asarray(row), like[1:])[()]

    def at(row: int, verdict: Verdict) -> Verdict:
        point, expected = shaped(inputs[row], x_shape), shaped(targets[row], y_shape)
        return replace(verdict, row=row, input=point, expected=expected)

    if counterexample:
        row, got, witness, member = counterexample
        execution = scope if isinstance(scope, Execution) else Execution._wrap(witness)
        is_band = len(core.activation().names()) > 1
        reason = (
            f"at the input {show(inputs[row])} the network gives {show(got)}, "
            f"not {show(targets[row])}, under {execution}"
            + (f", with member {member} of the activation" if is_band else "")
        )
        got = shaped(got, y_shape)
        return at(row, Verdict("refuted", reason, got=got, execution=execution, member=member))
    if doubt:
        row, output, least, greatest, nan_possible = doubt
        reason = (
            f"at the input {show(inputs[row])}, output {output} should be "
            f"{show(targets[row, output])} and is bounded only by [{least!r}, {greatest!r}]"
            f"{' or NaN' if nan_possible else ''} over {scope}; "
            "no execution was found that is sure to miss it"
        )
        return at(row, Verdict("unknown", reason))
    return proved(net, points, scope)


def proved(net: Network, points: int, under: ScopeLike) -> Verdict:
    inputs = "its one input" if points == 1 else f"all {points:,} inputs"
    return Verdict(
        "proved",
        f"the network gives the table's targets at {inputs}, in {net.format} with "
        f"{net.activation} as the activation, under {as_scope(under)}",
    )
