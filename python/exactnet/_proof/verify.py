"""Proving or refuting that a network reproduces a table."""

from typing import Any

import numpy as np

from .. import _native
from .._arithmetic.execution import Execution, ScopeLike, as_scope, native_scope
from .._base.arguments import expect
from .._base.text import show, show_miss
from .._network.domain import DomainLike
from .._network.network import Network
from .._network.targets import TargetsLike, TargetTable, target_table
from .verdict import Verdict


def verify(net: Network, x: DomainLike, y: TargetsLike, under: ScopeLike = "portable") -> Verdict:
    """Decide whether `net` gives `y` at `x` in every execution that `under` covers.

    `x` and `y` are as for `construct`. It works on any network, and says nothing of other inputs.
    """
    return verify_table(net, target_table(x, y, expect(net, Network, "net").format), under)


def verify_table(net: Network, table: TargetTable, under: ScopeLike) -> Verdict:
    scope = as_scope(under)
    points, counterexample, doubt = _native.verify(
        net._core, table.core, native_scope(scope, net.widths[:-1])
    )

    def shaped(values: list[float], shape: tuple[int, ...]) -> Any:
        return net.format._result(np.asarray(values), shape)[()]

    def where(row: int, point: list[float]) -> dict[str, Any]:
        return {
            "row": row if table.rows else None,
            "input": shaped(point, table.input_shape),
            "expected": shaped(table.core.targets(row), table.target_shape),
        }

    if counterexample:
        row, point, got, witness, member = counterexample
        execution = scope if isinstance(scope, Execution) else Execution._wrap(witness)
        is_band = len(net.activation.members) > 1
        reason = (
            f"at the input {show(point)} the network gives "
            f"{show_miss(got, table.core.targets(row))}, under {execution}"
            + (f", with member {member} of the activation" if is_band else "")
        )
        run = {"got": shaped(got, table.target_shape), "execution": execution, "member": member}
        return Verdict("refuted", reason, **where(row, point), **run)
    if doubt:
        row, point, output, (least, greatest, nan_possible) = doubt
        reason = (
            f"at the input {show(point)}, output {output} should be "
            f"{show(table.core.targets(row)[output])} and is bounded only by "
            f"[{least!r}, {greatest!r}]{' or NaN' if nan_possible else ''} over {scope}; "
            "no execution was found that is sure to miss it"
        )
        return Verdict("unknown", reason, **where(row, point))
    return proved(net, points, scope)


def proved(net: Network, points: int, under: ScopeLike) -> Verdict:
    inputs = "its one input" if points == 1 else f"all {points:,} inputs"
    return Verdict(
        "proved",
        f"the network gives the table's targets at {inputs}, in {net.format} with "
        f"{net.activation} as the activation, under {as_scope(under)}",
    )
