"""A verdict in the form of VNN-COMP, which accepts a counterexample only if it replays."""

import math
from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path

import numpy as np

from .._base.arrays import Doubles, as_doubles
from .._interop.onnx_replay import run_model
from .._network.network import Network
from .._proof.output_bounds import output_bounds
from .._proof.verdict import Verdict
from .._proof.vnnlib import Case, End, Inequality, read_property
from . import options
from .report import Exit, Report


def restated(report: Report, verdict: Verdict, net: Network, model: Path, path: Path) -> Report:
    if verdict.status == "proved":
        return replace(report, text="unsat")
    if verdict.status == "unknown":
        return replace(report, text="timeout" if verdict.method == "timeout" else "unknown")
    found = as_doubles(verdict.input, "the input").ravel().tolist()
    for case in read_property(path, net.widths[0], net.widths[-1]):
        x = list(map(_nearest_within, found, case.low, case.high))
        doubles = np.array(x, np.float64)
        if as_doubles(net.format.round(doubles), "the input").tolist() != found:
            continue
        y, least, greatest = _replayed(net, model, doubles)
        if _is_violated(case, x, least, greatest):
            values = {"X": x, "Y": list(map(Fraction, y.tolist()))}
            pairs = [
                f"({letter}_{index} {_decimal(value)})"
                for letter in values
                for index, value in enumerate(values[letter])
            ]
            return replace(report, text="sat\n(" + "\n ".join(pairs) + ")")
    print("A replay in ONNX Runtime is not sure to show this violation, so the answer is unknown.")
    return Report(Exit.UNKNOWN, "unknown", report.facts | {"status": "unknown"})


def _nearest_within(value: float, low: End, high: End) -> Fraction:
    """A real input of the range, which the value itself need not be."""
    nearest = min(max(Fraction(value), low.value), high.value)
    step = min(Fraction(math.ulp(float(nearest))), (high.value - low.value) / 2)
    if low.is_strict and nearest == low.value:
        return nearest + step
    return nearest - step if high.is_strict and nearest == high.value else nearest


def _replayed(net: Network, model: Path, x: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The outputs to print, and the least and greatest that a replay can give."""
    if options.suffix(model) == ".onnx":
        y = run_model(model, x)
        y = y if y.size == net.widths[-1] else np.full(net.widths[-1], np.nan)
        return y, y, y
    # There is no ONNX file to run, so every order must give the violation.
    point, nothing = net.format.round([x]), np.full(net.widths[-1], np.nan)
    if net._core.head() or (bounds := output_bounds(net, point)).nan_possible.any():
        return nothing, nothing, nothing
    return as_doubles(net(point), "y").ravel(), bounds.least.ravel(), bounds.greatest.ravel()


def _is_violated(case: Case, x: list[Fraction], least: Doubles, greatest: Doubles) -> bool:
    if not np.isfinite([least, greatest]).all():
        return False
    low, high = ([*x, *map(Fraction, each.tolist())] for each in (least, greatest))

    def must_hold(it: Inequality) -> bool:
        total = sum(factor * (high if factor > 0 else low)[at] for at, factor in it.terms)
        return total < it.limit if it.is_strict else total <= it.limit

    return any(all(map(must_hold, clause)) for clause in case.clauses)


def _decimal(value: Fraction) -> str:
    """With every digit: a shorter decimal is another real number, and may lie outside the box."""
    digits = value.numerator.bit_length() + value.denominator.bit_length()
    with localcontext(prec=20 + digits):
        text = f"{Decimal(value.numerator) / value.denominator:f}"
    return text if "." in text else f"{text}.0"
