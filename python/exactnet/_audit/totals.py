"""Adding up the tallies of a sweep."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from .._base.errors import InputError
from .measurements import Case, Defect, Region, joined

_WORST = 5
# Of one run of inputs: its regions, its histogram, its worst cases and its defects.
Tally = tuple[dict[int, Region], list[int], list[Case], dict[str, Defect]]


def totals(parts: Iterable[list[Tally]], has_real_values: bool) -> dict[str, Any]:
    """The fields of an audit that follow from the tallies, which are in the order of the inputs."""
    regions, defects, buckets = dict[int, Region](), dict[str, Defect](), Counter[int]()
    by_steps, by_ulps = list[Case](), list[Case]()
    for tallies in parts:
        cases = {*by_steps, *by_ulps}
        for own_regions, counts, worst, own_defects in tallies:
            for key, region in own_regions.items():
                regions[key] = joined(regions[key], region) if key in regions else region
            for name, (count, first) in own_defects.items():
                known = defects.get(name, Defect(0, None))
                defects[name] = Defect(known.count + count, known.first or first)
            buckets.update(dict(enumerate(counts)))
            cases.update(worst)
        by_steps = _worst(sorted(cases, key=lambda case: (-case.steps, -case.ulps, case.input)))
        by_ulps = _worst(sorted(cases, key=lambda case: (-case.ulps, -case.steps, case.input)))
    if not regions:
        raise InputError("the domain contains no input to audit")
    histogram: dict[float, int] = {2**i // 2: n for i, n in sorted(buckets.items()) if n}
    if count := defects["non_finite"].count:
        histogram[float("inf")] = count
    return {
        **defects,
        "_cells": tuple(region for _, region in sorted(regions.items())),
        "histogram": histogram,
        "worst_by_steps": tuple(by_steps),
        "worst_by_ulps": tuple(by_ulps) if has_real_values else (),
    }


def _worst(cases: list[Case]) -> list[Case]:
    """The first few, with each input once."""
    first: dict[float, Case] = {}
    for case in cases:
        first.setdefault(case.input, case)
    return list(first.values())[:_WORST]
