"""Adding up the tallies of a sweep's blocks, which come in order."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from .. import _native
from .measurements import Case, Defect, Region, joined

_WORST = 5


class Totals:
    def __init__(self) -> None:
        self.regions: dict[int, Region] = {}
        self._histogram: Counter[int] = Counter()
        self._by_steps: list[Case] = []
        self._by_ulps: list[Case] = []
        self._defects: dict[str, Defect] = {}

    def add(self, tallies: Iterable[_native.Tally]) -> None:
        cases: list[Case] = []
        for tally in tallies:
            for key, new in tally.regions.items():
                self.regions[key] = joined(self.regions[key], new) if key in self.regions else new
            self._histogram.update(dict(enumerate(tally.histogram)))
            cases += tally.worst
            for name, (count, first) in tally.defects.items():
                known = self._defects.get(name, Defect(0, None))
                self._defects[name] = Defect(known.count + count, known.first or first)
        cases = sorted({*self._by_steps, *self._by_ulps, *cases}, key=lambda case: case.input)
        self._by_steps = _worst(sorted(cases, key=lambda case: (-case.steps, -case.ulps)))
        self._by_ulps = _worst(sorted(cases, key=lambda case: (-case.ulps, -case.steps)))

    def fields(self, has_real_values: bool) -> dict[str, Any]:
        """Those of an audit's fields that the tallies decide."""
        buckets = sorted(self._histogram.items())
        histogram: dict[float, int] = {2**bucket // 2: count for bucket, count in buckets if count}
        if count := self._defects["non_finite"].count:
            histogram[float("inf")] = count
        return {
            **self._defects,
            "_cells": tuple(region for _, region in sorted(self.regions.items())),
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
