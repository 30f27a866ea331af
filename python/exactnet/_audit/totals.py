"""Adding up the tallies of a sweep's blocks, which come in order."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from .. import _native
from .measurements import Case, Defect, Region, joined

_WORST = 5
_DEFECTS = ("non_finite", "out_of_range", "non_monotone", "flushed", "position_dependent")


class Totals:
    def __init__(self) -> None:
        self.cells: dict[int, Region] = {}
        self._histogram: Counter[int] = Counter()
        self._by_steps: list[Case] = []
        self._by_ulps: list[Case] = []
        self._defects = [Defect(0, None)] * len(_DEFECTS)

    def add(self, tallies: Iterable["_native._Tally"]) -> None:
        cases: list[Case] = []
        for cells, histogram, worst, defects in tallies:
            for key, *fields in cells:
                cell = Region._make(fields)
                self.cells[key] = joined(self.cells[key], cell) if key in self.cells else cell
            self._histogram.update(dict(enumerate(histogram)))
            cases += map(Case._make, worst)
            self._defects = [
                Defect(known.count + count, known.first or (first and Case._make(first)))
                for known, (count, first) in zip(self._defects, defects, strict=True)
            ]
        cases = sorted({*self._by_steps, *self._by_ulps, *cases}, key=lambda case: case.input)
        self._by_steps = _worst(sorted(cases, key=lambda case: (-case.steps, -case.ulps)))
        self._by_ulps = _worst(sorted(cases, key=lambda case: (-case.ulps, -case.steps)))

    def fields(self, has_real_values: bool) -> dict[str, Any]:
        """Those of an audit's fields that the tallies decide."""
        defects = dict(zip(_DEFECTS, self._defects, strict=True))
        buckets = sorted(self._histogram.items())
        histogram: dict[float, int] = {2**bucket // 2: count for bucket, count in buckets if count}
        if defects["non_finite"].count:
            histogram[float("inf")] = defects["non_finite"].count
        return defects | {
            "_cells": tuple(region for _, region in sorted(self.cells.items())),
            "histogram": histogram,
            "worst_by_steps": tuple(self._by_steps),
            "worst_by_ulps": tuple(self._by_ulps) if has_real_values else (),
        }


def _worst(cases: list[Case]) -> list[Case]:
    """The first few, with each input once."""
    first: dict[float, Case] = {}
    for case in cases:
        first.setdefault(case.input, case)
    return list(first.values())[:_WORST]
