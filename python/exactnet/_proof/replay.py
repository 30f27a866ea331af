"""Running an imported model in its own runtime, at the input of a verdict."""

from collections.abc import Callable
from dataclasses import replace

from .._arithmetic.execution import Executions, Scope
from .._base.arrays import Doubles, as_doubles
from .._base.text import show
from .._network.network import Network
from .verdict import Verdict


def replayed(
    verdict: Verdict, net: Network, scope: Scope | Executions, fails: Callable[[Doubles], bool]
) -> tuple[Verdict, Doubles | None]:
    """Return the verdict updated by a run in the model's runtime, and that run's outputs, if any.

    `fails` tests whether outputs at the verdict's input refute the claim. A refutation records
    whether the runtime reproduces it. Under "deployed", the run can also refute an unknown verdict.
    """
    is_refuted = verdict.status == "refuted"
    is_open = (
        verdict.status == "unknown" and verdict.input is not None and scope == Scope("deployed")
    )
    if not (net._core.is_imported() and (is_refuted or is_open)):
        return verdict, None
    x, model = as_doubles(verdict.input, "the input").ravel(), net._model
    if model is None or (y := model.run(x)) is None or y.size != net.widths[-1]:
        unchecked = f"{verdict.reason}; this legal order was not replayed in the model's runtime"
        return replace(verdict, reason=unchecked) if is_refuted else verdict, None
    is_shown, seen = fails(y), f"{model.runtime} returns {show(y.tolist())}"
    if is_refuted:
        outcome = "shows it too" if is_shown else "does not show it, so it uses another legal order"
        reason = f"{verdict.reason}; {seen}, which {outcome}"
        verdict = replace(verdict, reason=reason, shown_by_runtime=is_shown)
    elif is_shown:
        reason = f"at the input {show(x.tolist())} {seen}, which refutes the claim"
        got = net.format._result(y)
        verdict = replace(
            verdict, status="refuted", reason=reason, got=got, method=None, shown_by_runtime=True
        )
    return verdict, y
