"""Which order, and failing that which other arithmetic, gives a sum that somebody has seen."""

from dataclasses import replace
from typing import Any

from .._arithmetic.execution import Execution, Scope
from .._arithmetic.format import Format
from .._arithmetic.order import Order
from .._base.errors import InputError, LimitError
from .._sums.sums import (
    estimate_sum_bounds,
    native_sum,
    order_giving,
    ordered_sum,
    reachable_sums,
)
from .report import Exit

# Up to this many terms, an order is shown as its tree even if it has a name.
_MOST_IN_A_TREE = 16
_TF32: dict[str, dict[str, Any]] = {
    "with TF32 operands": {"operands": "tf32"},
    "with TF32 operands, cut toward zero": {"operands": "tf32", "rounding": "toward-zero"},
}


def explain(
    problem: dict[str, Any],
    under: Scope | Execution,
    result: float,
    lines: dict[str, str],
    facts: dict[str, Any],
) -> Exit:
    """Add what is found to `lines` and `facts`."""
    execution = under
    if isinstance(execution, Scope):
        execution = Execution(accumulator=execution.accumulator)
    facts.update(_search(problem, execution, result))
    if order := facts.get("order"):
        lines["result"] = f"{result} is given by the order {order}, counting terms from 0"
        return Exit.DONE
    if isinstance(under, Scope):
        facts["status"] = _status_in(under, problem, result)
    exit, lines["result"] = {
        "reachable": (Exit.DONE, f"{result} is given by some execution of the scope"),
        "unreachable": (Exit.REFUTED, f"no order gives this result, {result}"),
        "unknown": (
            Exit.UNKNOWN,
            f"unknown: no order was found for {result}, and there are too many to rule it out",
        ),
    }[facts["status"]]

    usual = _alternatives(problem, execution).items()
    found = {label: _search(problem, other, result) for label, other in usual}
    if not any(each.get("order") for each in found.values()):
        found |= _coarser(problem, execution, result)
    facts["alternatives"] = []
    for label, each in found.items():
        otherwise = "unknown" if each["status"] == "unknown" else "no order gives it"
        order = each.setdefault("order", None)
        lines[label] = f"the order {order} gives it" if order else otherwise
        facts["alternatives"].append({"arithmetic": label, **each})
    return exit


def _search(problem: dict[str, Any], under: Execution, result: float) -> dict[str, Any]:
    try:
        order = order_giving(native_sum(**problem), result, under)
    except LimitError:
        return {"status": "unknown"}
    if order and (n := len(problem["terms"]) + (under.bias_position == "leaf")) <= _MOST_IN_A_TREE:
        order = order.tree(n)
    return {"status": "reachable" if order else "unreachable", "order": order}


def _status_in(scope: Scope, problem: dict[str, Any], result: float) -> str:
    is_nan = result != result
    try:
        results = reachable_sums(**problem, under=scope).tolist()
    except LimitError:
        outer = estimate_sum_bounds(**problem, under=scope)
        is_within = outer.nan_possible if is_nan else outer.least <= result <= outer.greatest
        return "unknown" if is_within else "unreachable"
    is_listed = results[-1] != results[-1] if is_nan else result in results
    return "reachable" if is_listed else "unreachable"


def _alternatives(problem: dict[str, Any], execution: Execution) -> dict[str, Execution]:
    """Other arithmetic that real kernels use."""
    current = execution.accumulator or problem["fmt"]
    wider = [Format(name) for name in ("float32", "float64")]
    wider = [wide for wide in wider if wide != current and wide._core.contains(current._core)]
    choices = {"": execution} | {
        f"a {wide} accumulator": replace(execution, accumulator=wide) for wide in wider
    }
    if problem["weights"] and not execution.fma:
        choices |= {f"{label}, FMA": replace(other, fma=True) for label, other in choices.items()}
    if problem["bias"]:
        choices |= {
            f"{label}, bias {position}": replace(other, bias_position=position)
            for position in ("first", "last", "after-narrowing")
            for label, other in choices.items()
            if position != execution.bias_position
            and (other.accumulator or "first" in (position, execution.bias_position))
        }
    del choices[""]
    return {f"with {label.lstrip(', ')}": other for label, other in choices.items()}


def _coarser(problem: dict[str, Any], plain: Execution, result: float) -> dict[str, Any]:
    """The first arithmetic that loses precision on purpose and gives the result, if any."""
    single, n = Format("float32"), len(problem["terms"])
    if problem["fmt"] == single and not plain.operands:
        for label, changes in _TF32.items():
            try:
                found = _search(problem, replace(plain, **changes), result)
            except InputError:
                # A weight overflows TF32.
                continue
            if found.get("order"):
                return {label: found}
    elif single._core.contains(problem["fmt"]._core) and plain.bias_position != "leaf":
        sizes = {-(-n // parts) for parts in range(2, 17)} | {
            2**k for k in range(4, n.bit_length())
        }
        for size in sorted(sizes - {1, n}, reverse=True):
            split = replace(plain, accumulator=single, narrow_every=size)
            if float(ordered_sum(**problem, under=split)) == result:
                label = f"with a float32 accumulator, narrowed every {size} terms"
                return {label: {"status": "reachable", "order": Order("left-to-right")}}
    return {}
