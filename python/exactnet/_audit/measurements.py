"""The numbers that an audit finds."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .._arithmetic.format import Format
from .._proof.verdict import Verdict


class Case(NamedTuple):
    """One input of an audit, with its result and its error. It is a named tuple.

    Attributes
    ----------
    input : float
        The input.
    got, expected : float
        The kernel's result and the reference's.
    steps : float
        How far apart the two are, in values of the format. It is infinite if only one is NaN, or
        if the kernel returns an infinity that the reference does not.
    ulps : float
        The distance from the real function's value, in units of the last place. It is meaningless
        if the reference is another kernel.

    Examples
    --------
    >>> kernel = en.Activation.from_pairs([2048], [2052], "float16")
    >>> en.audit(kernel, "relu").worst_by_steps[0]
    Case(input=2048.0, got=2052.0, expected=2048.0, steps=2.0, ulps=2.0)
    """

    input: float
    got: float
    expected: float
    steps: float
    ulps: float


class Defect(NamedTuple):
    """How often an audit met one kind of fault. It is a named tuple.

    Attributes
    ----------
    count : int
        The number of inputs that have it.
    first : Case or None
        The least of them, if there is any.

    Examples
    --------
    >>> kernel = en.Activation.from_pairs([1, 2, 3], [1, np.inf, np.nan], "float16")
    >>> defect = en.audit(kernel, "relu").non_finite
    >>> defect.count, defect.first.input
    (2, 2.0)
    """

    count: int  # type: ignore[assignment]
    first: Case | None


class Region(NamedTuple):
    """The totals of an audit over one part of the number line. It is a named tuple.

    Attributes
    ----------
    low, high : float
        The least and the greatest input there.
    inputs : int
        The number of inputs.
    misrounded : int
        How many have a result that differs from the reference's.
    max_steps, max_ulps : float
        The greatest errors, measured as in `Case`.
    separating : int
        How many are separating points: their two neighbours have different results.

    Examples
    --------
    >>> kernel = en.Activation.from_pairs([2, 3, 2048], [2, 3, 2052], "float16")
    >>> [(part.low, part.high, part.misrounded) for part in en.audit(kernel, "relu").regions]
    [(2.0, 3.0, 0), (2048.0, 2048.0, 1)]
    """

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
        """The number of inputs that were audited.

        `-0` and `+0` are two, but a sampled kernel's `-0` counts only if its result is its own.

        Examples
        --------
        >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, 2, 2052], "float16")
        >>> en.audit(kernel, "relu").inputs
        3
        """
        return sum(region.inputs for region in self._cells)

    @property
    def misrounded(self) -> int:
        """The number of inputs whose result is not the reference's.

        Examples
        --------
        >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, 2, 2052], "float16")
        >>> en.audit(kernel, "relu").misrounded
        1
        """
        return sum(region.misrounded for region in self._cells)

    @property
    def max_steps(self) -> float:
        """The greatest error, in values of the format from the reference's result.

        It is an integer, or infinite if `non_finite` counts any input.

        Examples
        --------
        >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, 2, 2052], "float16")
        >>> en.audit(kernel, "relu").max_steps
        2
        """
        steps = self.worst_by_steps[0].steps
        return int(steps) if np.isfinite(steps) else steps

    @property
    def max_ulps(self) -> float | None:
        """The greatest distance from the real function's value, in units of the last place.

        Correct rounding scores at most 0.5. It is accurate to `2**-17`, and is None if the
        reference is another kernel. Where the format saturates, so does the real value.

        Examples
        --------
        >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, 2, 2052], "float16")
        >>> en.audit(kernel, "relu").max_ulps
        2.0
        """
        return self.worst_by_ulps[0].ulps if self.worst_by_ulps else None

    @property
    def worst_input(self) -> Any:
        """The input with the most steps, and of those the most ulps.

        Examples
        --------
        >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, 2, 2052], "float16")
        >>> float(en.audit(kernel, "relu").worst_input)
        2048.0
        """
        return self.format._result(np.asarray(self.worst_by_steps[0].input))[()]

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        """A `Region` for each part of the number line that has inputs, ascending.

        The parts end at zero and, on both sides, at the least normal value, 1/16, 1, 4 and 16.

        Examples
        --------
        >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, 2, 2052], "float16")
        >>> last = en.audit(kernel, "relu").regions[-1]
        >>> last.high, last.misrounded
        (2048.0, 1)
        """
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
