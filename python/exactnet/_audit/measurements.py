"""The numbers that an audit finds."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .._arithmetic.format import Format
from .._proof.verdict import Verdict


class Case(NamedTuple):
    """`steps` counts values from the reference's result; `ulps` measures from the real value."""

    input: float
    got: float
    expected: float
    steps: float
    ulps: float


class Defect(NamedTuple):
    """How many inputs have it, and the least of them."""

    count: int  # type: ignore[assignment]
    first: Case | None


class Region(NamedTuple):
    """The inputs from `low` to `high`."""

    low: float
    high: float
    inputs: int
    misrounded: int
    max_steps: float
    max_ulps: float
    separating: int


Case.__module__ = Defect.__module__ = Region.__module__ = "exactnet"


def joined(below: Region, above: Region) -> Region:
    return Region(
        below.low,
        above.high,
        below.inputs + above.inputs,
        below.misrounded + above.misrounded,
        max(below.max_steps, above.max_steps),
        max(below.max_ulps, above.max_ulps),
        below.separating + above.separating,
    )


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    activation: str
    reference: str
    format: Format
    histogram: dict[float, int]
    worst_by_steps: tuple[Case, ...]
    worst_by_ulps: tuple[Case, ...]
    non_finite: Defect
    out_of_range: Defect
    non_monotone: Defect
    flushed: Defect
    position_dependent: Defect
    at_infinity: dict[float, tuple[tuple[float, ...], tuple[float, ...]]]
    notes: tuple[str, ...]
    verdict: Verdict
    # Up to 4,097 short regions, for the plot. Released pickles store them under this name.
    _cells: tuple[Region, ...]

    @property
    def inputs(self) -> int:
        return sum(region.inputs for region in self._cells)

    @property
    def misrounded(self) -> int:
        return sum(region.misrounded for region in self._cells)

    @property
    def max_steps(self) -> float:
        """From the reference's result. An integer, or infinite for a spurious NaN or infinity."""
        steps = self.worst_by_steps[0].steps
        return int(steps) if np.isfinite(steps) else steps

    @property
    def max_ulps(self) -> float | None:
        """From the real value. None if the reference is not a name or a formula."""
        return self.worst_by_ulps[0].ulps if self.worst_by_ulps else None

    @property
    def worst_input(self) -> Any:
        """The input with the most steps, and of those the most ulps."""
        return self.format._result(np.asarray(self.worst_by_steps[0].input))[()]

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        """The number line, parted at zero and at the least normal value, 1/16, 1, 4 and 16."""
        edges = np.unique([0, self.format.least_normal, 1 / 16, 1, 4, 16])

        def place(region: Region) -> float:
            return float(
                np.sign(region.low) * np.searchsorted(edges, abs(region.low), side="right")
            )

        return tuple(reduce(joined, run) for _, run in groupby(self._cells, place))

    def __repr__(self) -> str:
        ulps = "" if self.max_ulps is None else f" and {self.max_ulps:.3f} ulps"
        return (
            f"<Audit: {self.misrounded:,} of {self.inputs:,} {self.format} inputs differ from "
            f"{self.reference}, by up to {self.max_steps:,} steps{ulps}>"
        )
