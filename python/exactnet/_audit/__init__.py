"""Comparing an implementation with a reference at every input."""

import math
import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import _native
from .._activation.activation import Activation
from .._analysis.sweep import Ends, sweep
from .._analysis.universal import universality
from .._base.arguments import expect
from .._base.arrays import Doubles, as_vector
from .._base.errors import InputError, LimitError
from .._base.text import counted
from .._network.domain import DomainLike, Interval, interval_ends
from .measurements import Measurements
from .plot import plot
from .text import report
from .totals import Tally, totals

# Beyond this many inputs, calling a kernel on short arrays would take hours.
MOST_IN_SHORT_ARRAYS = 2**22
SHORT_ARRAYS = "members that arise only in short arrays were not swept"


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Measurements):
    """The errors of a kernel at its finite inputs, from `audit`. Print it for a report.

    Errors are in *steps*, which count values of the format from the reference's result, and in
    *ulps*, which are units of the last place from the real function's value. `-0` counts as `+0`.
    For a band, each input takes its worst member.

    Attributes
    ----------
    activation, reference : str
        What was compared, in words.
    format : Format
        Their format.
    histogram : dict
        The number of inputs by their steps. The keys are 0, 1, 2, 4, 8 and so on, each for the
        errors above the key before, and infinity for those in `non_finite`.
    worst_by_steps, worst_by_ulps : tuple of Case
        Up to five inputs, the worst first. The second is empty if the reference is another kernel.
    non_finite : Defect
        A NaN or an infinity that the reference does not return, or a number where it returns NaN.
    out_of_range : Defect
        Results outside the reference's range, such as a sigmoid above 1.
    non_monotone : Defect
        Results that rise from the previous input where the function falls, or the reverse.
    flushed : Defect
        Zeros in place of another result, where that or the input is subnormal.
    position_dependent : Defect
        Inputs at which the members of a band differ, as when a kernel's result depends on an
        element's place in its array.
    at_infinity : dict
        For each infinite input, a tuple of the kernel's results and one of the reference's. A tuple
        is empty if no result was recorded, and the dict is empty unless the format overflows to
        infinity.
    notes : tuple of str
        What the audit left out.
    verdict : Verdict
        The verdict of `check_universal` on the domain. It gets a fixed amount of work, and is
        unknown if it needs more.

    Examples
    --------
    >>> kernel = en.Activation.from_pairs([1, 2, 2048], [1, np.nan, 2052], "float16")
    >>> found = en.audit(kernel, "relu")
    >>> found.histogram, found.notes
    ({0: 1, 2: 1, inf: 1}, ('only the inputs that were recorded are covered',))
    """

    __module__ = "exactnet"

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the errors and the separating points along the number line.

        Parameters
        ----------
        path : str or path, optional
            A file to save the picture in.

        Returns
        -------
        matplotlib.figure.Figure
            The picture.

        Raises
        ------
        MissingExtraError
            If matplotlib is not installed.
        OSError
            If the file cannot be written.

        Examples
        --------
        >>> kernel = en.Activation("tanh", "float8_e5m2").perturbed(2)
        >>> type(en.audit(kernel, "tanh").plot()).__name__
        'Figure'
        """
        return plot(self, path)

    def __str__(self) -> str:
        return report(self)


def audit(
    activation: Activation,
    reference: str | Activation | None = None,
    domain: DomainLike = None,
    *,
    executor: Executor | None = None,
    skip_short_arrays: bool = False,
) -> Audit:
    """Measure a kernel's error at every finite input.

    A NaN or an infinity that the reference does not return is an infinite error. The results at
    infinite inputs are reported, and not measured.

    Parameters
    ----------
    activation : Activation
        The kernel. One that is known at only some inputs is audited at those.
    reference : str or Activation, optional
        The name or formula of the real function, or another kernel. It may be left out only if the
        activation has a `name`.
    domain : array_like, Interval or None
        The inputs: finite values shaped (n,), those of an `Interval`, or by default all those of
        the format. All of float32 takes a few minutes.
    executor : concurrent.futures.Executor, optional
        Runs the parts of the work, on a cluster for example. The result is the same.
    skip_short_arrays : bool
        Above `2**22` inputs, whether to leave out the members of a captured band that arise only
        in short arrays. The errors are then those of long arrays alone.

    Returns
    -------
    Audit
        The errors, where they are, and the faults of other kinds.

    Raises
    ------
    InputError
        If the formats differ, the domain has no input or one that is not finite, or a listed input
        has no recorded result.
    LimitError
        If it has more than `2**32` inputs, or more than `2**22` and a member arises only in short
        arrays and is not skipped.

    Examples
    --------
    >>> kernel = en.Activation("tanh", "float8_e5m2").perturbed(1, "up")
    >>> found = en.audit(kernel, reference="tanh")
    >>> found.inputs, found.misrounded, found.max_steps
    (248, 246, 1)
    """
    fmt = expect(activation, Activation, "activation").format
    reference = activation.name if reference is None else reference
    if not isinstance(reference, Activation):
        wanted = "the name of a function, such as 'gelu', a formula, or an Activation"
        reference = Activation(expect(reference, str, "reference", wanted), fmt)

    notes = []
    parts: Iterable[list[Tally]] = []
    if (points := _listed_inputs(activation, reference, domain)) is None:
        ends = interval_ends(domain, "domain")
        swept = activation
        if fmt._core.count(*ends) > MOST_IN_SHORT_ARRAYS:
            swept = _without_short_arrays(activation)
        if left_out := len(activation.members) - len(swept.members):
            members = counted(left_out, "member")
            if not skip_short_arrays:
                raise LimitError(
                    f"the band has {members} seen only in short arrays, which are "
                    f"too slow for more than {MOST_IN_SHORT_ARRAYS:,} inputs; use a smaller "
                    "domain, or pass skip_short_arrays=True to audit long arrays alone"
                )
            notes.append(f"{SHORT_ARRAYS} ({left_out} of {len(activation.members)})")
        parts = sweep(partial(_audit_part, swept, reference, ends), fmt, ends, executor)
    elif len(points):
        parts = [[_native.audit_inputs(activation._core, reference._core, points)]]
        if domain is None or isinstance(domain, Interval):
            notes.append("only the inputs that were recorded are covered")
    return Audit(
        **totals(parts, has_real_values=reference.name is not None),
        activation=str(activation),
        reference=str(reference),
        format=fmt,
        at_infinity=_at_infinity(activation, reference),
        notes=tuple(notes),
        verdict=universality(activation, domain, briefly=True),
    )


def _audit_part(
    activation: Activation, reference: Activation, domain: Ends, part: Ends
) -> list[Tally]:
    return _native.audit_ranks(activation._core, reference._core, domain, part)


def _listed_inputs(
    activation: Activation, reference: Activation, domain: DomainLike
) -> Doubles | None:
    """The inputs to audit, if they are given or recorded. None if a whole interval is swept."""
    if domain is None or isinstance(domain, Interval):
        ends = interval_ends(domain, "domain")
        return _native.auditable_inputs(activation._core, reference._core, ends)
    points = activation.format._require(as_vector(domain, "domain"), "domain")
    if not np.isfinite(points).all():
        raise InputError("a domain may contain only finite values")
    # Duplicates are found by bit pattern, so that both zeros stay.
    return np.sort(np.unique(points.view(np.int64)).view(np.float64))


def _without_short_arrays(activation: Activation) -> Activation:
    members = zip(activation.members, activation._kernels, strict=True)
    kept = [member for member, kernel in members if not (kernel and kernel.layout.is_short)]
    return Activation.any_of(*kept) if kept else activation


def _at_infinity(
    activation: Activation, reference: Activation
) -> dict[float, tuple[tuple[float, ...], tuple[float, ...]]]:
    def results(band: Activation, x: float) -> tuple[float, ...]:
        return tuple((np.unique(band._core.results_at(x)) + 0.0).tolist())

    ends = (-math.inf, math.inf) if activation.format.overflow == "infinity" else ()
    return {x: (results(activation, x), results(reference, x)) for x in ends}
