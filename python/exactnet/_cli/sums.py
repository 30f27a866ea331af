"""List the results of a sum or dot product over all orders, or find the order behind one."""

import argparse
from typing import Any

from .._arithmetic.execution import SCOPES, Execution, Scope, native_scope
from .._arithmetic.format import Format
from .._arithmetic.order import Order
from .._base.errors import InputError, LimitError
from .._base.text import counted, labelled
from .._io.tables.cells import whole_number_doubt
from .._sums.sums import estimate_sum_bounds, native_sum, ordered_sum, reachable_sums, sum_bounds
from . import options
from .report import Exit, Report

_MOST_LISTED = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("terms", nargs="+", metavar="TERM", help="a decimal, a hex float or inf")
    parser.add_argument("--format", required=True, help="the format, such as float16 or float32")
    parser.add_argument(
        "--weights", nargs="+", metavar="W", help="one weight per term, for a dot product"
    )
    parser.add_argument("--bias", help="a value to add to the sum")
    parser.add_argument(
        "--result", help="find an order that produces this value, or show that none does"
    )
    parser.add_argument(
        "--under",
        choices=SCOPES,
        help="the scope to cover (default: every order, in the arithmetic that the flags describe)",
    )
    options.add_arithmetic(parser)


def run(arguments: argparse.Namespace) -> Report:
    fmt = Format(arguments.format)

    def number(text: str, name: str) -> float:
        try:
            value = fmt._core.parse(text)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if doubt := whole_number_doubt(text, value, fmt):
            raise InputError(f"{name}: {doubt}")
        return value

    def numbers(texts: list[str], name: str) -> list[float]:
        return [number(text, f"{name} {index}") for index, text in enumerate(texts)]

    problem: dict[str, Any] = {
        "terms": numbers(arguments.terms, "term"),
        "fmt": fmt,
        "weights": arguments.weights and numbers(arguments.weights, "weight"),
        "bias": None if arguments.bias is None else number(arguments.bias, "--bias"),
    }
    result = None if arguments.result is None else number(arguments.result, "--result")
    kind = arguments.under
    under = options.named_scope(kind, arguments) if kind else options.execution(arguments)
    exact = native_sum(**problem).exact_decimal()
    lines, facts = {"exact": exact}, {"status": "done", "exact": exact}
    if isinstance(under, Execution) and under.engine:
        return _on_an_engine(problem, under, result, lines, facts)
    _describe_results(problem, under, lines, facts)
    exit = Exit.DONE if result is None else _explain(problem, under, result, lines, facts)
    return Report(exit, labelled(lines), facts)


def _on_an_engine(
    problem: dict[str, Any],
    under: Execution,
    result: float | None,
    lines: dict[str, str],
    facts: dict[str, Any],
) -> Report:
    """An engine has one order, and so one result."""
    only = float(ordered_sum(**problem, under=under))
    lines["result"], facts["reachable"] = f"{only}, under {under}", [only]
    if result is None or repr(result + 0.0) == repr(only + 0.0):
        return Report(Exit.DONE, labelled(lines), facts)
    lines["result"] += f", and not {result}"
    return Report(Exit.REFUTED, labelled(lines), facts | {"status": "unreachable"})


def _describe_results(
    problem: dict[str, Any], under: Scope | Execution, lines: dict[str, str], facts: dict[str, Any]
) -> None:
    try:
        bounds = sum_bounds(**problem, under=under)
    except LimitError:
        estimate = estimate_sum_bounds(**problem, under=under)
        ends = {name: value for name, value in vars(estimate).items() if "order" not in name}
        facts.update(ends, bounds_are_exact=False, reachable=None)
        lines["bounds"] = f"not exact: no order produces a result outside {_span(**ends)}"
        lines["found"] = f"orders that produce {estimate.lowest_found} and {estimate.highest_found}"
        return
    facts.update(vars(bounds), bounds_are_exact=True, reachable=None)
    lines["bounds"] = _span(**vars(bounds))
    try:
        facts["reachable"] = values = reachable_sums(**problem, under=under).tolist()
    except LimitError:
        lines["reachable"] = "too much work to list"
        return
    shown = [repr(value) for value in values]
    if len(values) > _MOST_LISTED:
        shown[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = ["..."]
    lines["reachable"] = f"{counted(len(values), 'value')}: {', '.join(shown)}"


def _explain(
    problem: dict[str, Any],
    under: Scope | Execution,
    result: float,
    lines: dict[str, str],
    facts: dict[str, Any],
) -> Exit:
    (status, core), others = native_sum(**problem).explain(result, native_scope(under))
    facts.update(status=status, order=(order := core and Order._wrap(core)))
    if order:
        lines["result"] = f"{result} is produced by the order {order}, counting terms from 0"
        return Exit.DONE
    exit, lines["result"] = {
        "reachable": (Exit.DONE, f"{result} is produced by some execution of the scope"),
        "unreachable": (Exit.REFUTED, f"no order produces {result}"),
        "unknown": (
            Exit.UNKNOWN,
            f"unknown: no order was found for {result}, and there are too many to rule it out",
        ),
    }[status]
    facts["alternatives"] = []
    for words, (status, core) in others:
        label, order = f"with {words}", core and Order._wrap(core)
        otherwise = "unknown" if status == "unknown" else "no order produces it"
        lines[label] = f"the order {order} produces it" if order else otherwise
        facts["alternatives"].append({"arithmetic": label, "status": status, "order": order})
    return exit


def _span(least: float, greatest: float, nan_possible: bool, **_: float) -> str:
    return "nan" if least != least else f"{least} to {greatest}{', or nan' * nan_possible}"
