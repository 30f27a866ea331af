"""A property of real inputs, restated for the values that the network sees.

A condition on several inputs applies before they are rounded, so it cannot be restated exactly. A
proof uses a weaker condition that it implies, and a refutation needs a real input that meets it.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from .. import _native
from .._arithmetic.format import Format
from .._base.arrays import Doubles
from .._base.deadline import Deadline
from .._network.network import Network
from .boxes import rounded_boxes
from .head import require_outputs
from .smtlib import Inequality
from .vnnlib import Case, End

Found: TypeAlias = _native.PropertyProof | _native.PropertyDoubt | _native.Counterexample
_Box: TypeAlias = list[tuple[float, float]]
_FLOAT64 = Format("float64")
# Moves a strict end off a rounding tie. It is too small to move one end of a file past another.
_NUDGE = Fraction(1, 2**40_000)


class Query:
    def __init__(
        self,
        net: Network,
        cases: list[Case],
        has_real_inputs: bool,
        scope: _native.Scope,
        deadline: Deadline,
    ) -> None:
        """Without `has_real_inputs`, the inputs are already values of the format."""
        self._net, self._cases, self._scope, self._deadline = net, cases, scope, deadline
        # Clauses share their inequalities, and `id` is much faster than hashing fractions.
        self._stated = {id(it): it for case in cases for clause in case.clauses for it in clause}
        self.is_approximate = has_real_inputs and any(
            map(self._is_on_inputs, self._stated.values())
        )
        if not all(map(self._is_on_inputs, self._stated.values())):
            require_outputs(net, "a condition on the outputs")
        outermost = cache(self._outermost)
        low, high = [], []
        for case in cases:
            deadline.tick(len(case.low))
            low.append([outermost(end, True) for end in case.low])
            high.append([outermost(end, False) for end in case.high])
        self._low, self._high = np.array(low), np.array(high)
        self._boxes = rounded_boxes(net, self._low, self._high)

    def search_possible(self) -> Found:
        """Search under the weakened conditions. If this finds no violation, there is none."""
        return self._search(
            lambda it: [self._after_rounding(it) if self._is_on_inputs(it) else it], self._boxes
        )

    def search_as_stated(self) -> Found:
        """Search under the exact conditions, among values inside the real box where it has any."""
        on_inputs = filter(self._is_on_inputs, self._stated.values())
        named = {variable for it in on_inputs for variable, _ in it.terms}
        boxes = [list(box) for box in self._boxes]
        for box, case in zip(boxes, self._cases, strict=True):
            self._deadline.tick(len(named))
            for at in named:
                least = self._rounded("up", _inside(case.low[at], True))
                greatest = self._rounded("down", _inside(case.high[at], False))
                box[at] = (least, greatest) if least <= greatest else box[at]
        return self._search(lambda it: [it], boxes)

    def is_violation(self, x: list[float], y: Doubles) -> bool:
        """Whether the outputs `y` are sure to be a violation at `x`, a point of the format."""
        for box, case in zip(self._boxes, self._cases, strict=True):
            if all(low <= value <= high for value, (low, high) in zip(x, box, strict=True)):
                real = list(map(nearest_within, x, case.low, case.high))
                if is_violated(case, real, list(map(Fraction, x)), y, y):
                    return True
        return False

    def may_lack_inputs(self) -> bool:
        """Whether every clause has a condition on several inputs."""
        on_inputs = {key for key, each in self._stated.items() if self._is_on_inputs(each)}
        clauses = (clause for case in self._cases for clause in case.clauses)
        return not any(on_inputs.isdisjoint(map(id, clause)) for clause in clauses)

    def search_inputs(self) -> Found:
        """Search for any input that the property allows, by counting each as a violation."""
        return self._search(
            lambda it: [self._after_rounding(it)] if self._is_on_inputs(it) else [], self._boxes
        )

    def _search(
        self, restate: Callable[[Inequality], list[Inequality]], boxes: list[_Box]
    ) -> Found:
        inequalities: list[tuple[list[tuple[int, int]], int, bool]] = []
        places = {}
        for key, stated in self._stated.items():
            self._deadline.tick(len(stated.terms))
            parts = restate(stated)
            places[key] = range(len(inequalities), len(inequalities) + len(parts))
            inequalities += map(_in_integers, parts)
        cases = []
        for box, case in zip(boxes, self._cases, strict=True):
            clauses = []
            for clause in case.clauses:
                self._deadline.tick(1 + len(clause))
                clauses.append([place for each in clause for place in places[id(each)]])
            cases.append((box, clauses))
        seconds = self._deadline.seconds_left()
        return _native.verify_property(self._net._core, inequalities, cases, self._scope, seconds)

    def _is_on_inputs(self, inequality: Inequality) -> bool:
        return inequality.terms[-1][0] < self._net.widths[0]

    def _outermost(self, end: End, is_low: bool) -> float:
        """A float64 that rounds to the last value that the range reaches.

        Programs round a decimal to float64 first, which near a tie can yield the other neighbour.
        """
        ratio = _inside(end, is_low).as_integer_ratio()
        formats = _FLOAT64, self._net.format
        wide, direct = (fmt._core.round_ratio("nearest-even", *ratio) for fmt in formats)
        return (min if is_low else max)(wide, direct) if math.isfinite(direct) else wide

    def _rounded(self, mode: str, value: Fraction) -> float:
        return self._net.format._core.round_ratio(mode, *value.as_integer_ratio())

    def _after_rounding(self, stated: Inequality) -> Inequality:
        """An inequality that the rounded inputs meet whenever the real ones meet `stated`."""
        if not self.is_approximate:
            return stated
        slack = sum(abs(factor) * self._errors[variable] for variable, factor in stated.terms)
        return Inequality(stated.terms, stated.limit + slack, False)

    @cached_property
    def _errors(self) -> list[Fraction]:
        """How far rounding can move each input: a little over half an ulp, unless it saturates."""
        fmt = self._net.format
        share, least = (
            Fraction(17, 2 ** (fmt.fraction_bits + 5)),
            Fraction(float(fmt.least_positive)),
        )
        sizes = np.maximum(-self._low, self._high).max(axis=0).tolist()
        top = Fraction(float(fmt.greatest))
        return [share * it + least + max(it, top) - top for it in map(Fraction, sizes)]


def _inside(end: End, is_low: bool) -> Fraction:
    """A real number of the range, at this end of it."""
    return end.value + end.is_strict * (_NUDGE if is_low else -_NUDGE)


def nearest_within(value: float, low: End, high: End, step: Fraction = _NUDGE) -> Fraction:
    """The real number of a range that is nearest to `value`, or `step` inside a strict end.

    A rounded input may lie just outside its range.
    """
    nearest = min(max(Fraction(value), low.value), high.value)
    if low.is_strict and nearest == low.value:
        return nearest + step
    return nearest - step if high.is_strict and nearest == high.value else nearest


def is_violated(
    case: Case, real: list[Fraction], rounded: list[Fraction], least: Doubles, greatest: Doubles
) -> bool:
    """Whether all outputs from `least` to `greatest` are a violation at one input. A NaN is one.

    A condition on the inputs alone is evaluated at `real`, and any other at `rounded`.
    """
    inputs = len(real)

    def on_outputs(stated: Inequality) -> Inequality:
        terms = tuple((at - inputs, factor) for at, factor in stated.terms if at >= inputs)
        x = rounded if terms else real
        known = sum(factor * x[at] for at, factor in stated.terms if at < inputs)
        return Inequality(terms, stated.limit - known, stated.is_strict)

    stated = {id(it): it for clause in case.clauses for it in clause}
    places = {key: place for place, key in enumerate(stated)}
    clauses = [[places[id(it)] for it in clause] for clause in case.clauses]
    inequalities = [_in_integers(on_outputs(it)) for it in stated.values()]
    outputs = list(zip(least.tolist(), greatest.tolist(), strict=True))
    return _native.is_violation(inequalities, clauses, outputs)


def _in_integers(inequality: Inequality) -> tuple[list[tuple[int, int]], int, bool]:
    terms, limit = inequality.terms, inequality.limit
    scale = math.lcm(limit.denominator, *(coefficient.denominator for _, coefficient in terms))
    whole = [(variable, int(coefficient * scale)) for variable, coefficient in terms]
    return whole, int(limit * scale), inequality.is_strict
