"""A verdict in the form of VNN-COMP, which accepts a counterexample only if it replays."""

import math
from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np

from .._base.arrays import Doubles, as_doubles
from .._network.network import Network
from .._proof.output_bounds import output_bounds
from .._proof.property import Decision
from .._proof.query import is_violated, nearest_within
from .._proof.vnnlib import End
from .report import Exit, Report


def restated(report: Report, decision: Decision, net: Network) -> Report:
    verdict = decision.verdict
    if verdict.status == "proved":
        return replace(report, text="unsat")
    if verdict.status == "unknown":
        return replace(report, text="timeout" if verdict.method == "timeout" else "unknown")
    found = as_doubles(verdict.input, "the input").ravel().tolist()
    if replay := _replayed(net, np.array(found), decision.runtime_outputs):
        y, least, greatest = replay
        for case in decision.cases:
            x = list(map(_printable_input, found, case.low, case.high))
            rounded = as_doubles(net.format.round(np.array(x, np.float64)), "the input")
            # The competition evaluates every condition at the input as it is printed.
            if rounded.tolist() == found and is_violated(case, x, x, least, greatest):
                text = _assignment(decision.declared.headings, x, list(map(Fraction, y.tolist())))
                return replace(report, text=f"sat\n{text}")
    print("A replay in ONNX Runtime is not sure to show this violation, so the answer is unknown.")
    return Report(Exit.UNKNOWN, "unknown", report.facts | {"status": "unknown"})


def _assignment(headings: list[str], *values: list[Fraction]) -> str:
    """The inputs and the outputs. VNN-LIB 2.0 has a heading for each, and 1.0 names each number."""
    if headings:
        tensors = zip(headings, values, strict=True)
        return "\n".join(line for first, own in tensors for line in (first, *map(_decimal, own)))
    named = zip("XY", values, strict=True)
    pairs = (f"({name}_{at} {_decimal(it)})" for name, own in named for at, it in enumerate(own))
    return "(" + "\n ".join(pairs) + ")"


def _printable_input(value: float, low: End, high: End) -> Fraction:
    """A real input of the range. The step inside a strict end is wide enough to print."""
    last_place = math.ulp(float(nearest_within(value, low, high)))
    step = min(Fraction(last_place), (high.value - low.value) / 2)
    return nearest_within(value, low, high, step)


def _replayed(
    net: Network, x: Doubles, y: Doubles | None
) -> tuple[Doubles, Doubles, Doubles] | None:
    """The outputs to print, and the least and greatest that a replay can return. All are finite.

    `y` is what the model's runtime returned.
    """
    point = net.format.round([x])
    if net._model:
        return None if y is None or not np.isfinite(y).all() else (y, y, y)
    if net._core.lacks_argmax():
        return None
    # There is no ONNX file to run, so every execution must produce the violation.
    bounds = output_bounds(net, point)
    if bounds.nan_possible.any() or not np.isfinite([bounds.least, bounds.greatest]).all():
        return None
    return as_doubles(net(point), "y").ravel(), bounds.least.ravel(), bounds.greatest.ravel()


def _decimal(value: Fraction) -> str:
    """With every digit: a shorter decimal is another real number, and may lie outside the box."""
    digits = value.numerator.bit_length() + value.denominator.bit_length()
    with localcontext(prec=20 + digits):
        text = f"{Decimal(value.numerator) / value.denominator:f}"
    return text if "." in text else f"{text}.0"
