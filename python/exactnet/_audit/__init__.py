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
from .._base.errors import InputError
from .._network.domain import DomainLike, Interval, interval_ends
from .measurements import Measurements
from .plot import plot
from .text import report
from .totals import totals

# Beyond this many inputs, calling a kernel on short arrays would take hours.
_MOST_IN_SHORT_ARRAYS = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Measurements):
    """Errors over finite input patterns, taking a band's worst member. Printing it gives a report.

    `histogram` counts inputs by steps: 0, 1, 2, up to 4, up to 8 and so on. `at_infinity` gives the
    results at each infinity, and then the reference's.
    """

    __module__ = "exactnet"

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A matplotlib figure of the errors and separating points. It is saved if given a path."""
        return plot(self, path)

    def __str__(self) -> str:
        return report(self)


def audit(
    activation: Activation,
    reference: str | Activation | None = None,
    domain: DomainLike = None,
    *,
    executor: Executor | None = None,
) -> Audit:
    """Measure the error at every finite input of `domain`, up to all 2**32 of float32.

    `reference` is a name, a formula or another implementation. An activation that is known
    only at some inputs is audited at those. `executor` runs parts of a sweep elsewhere.
    The `.verdict` on universality gets a fixed amount of work, and is unknown if it needs more.
    """
    fmt = expect(activation, Activation, "activation").format
    reference = activation.name if reference is None else reference
    if not isinstance(reference, Activation):
        wanted = "the name of a function, such as 'gelu', a formula, or an Activation"
        reference = Activation(expect(reference, str, "reference", wanted), fmt)

    notes = []
    parts: Iterable[list[_native.Tally]] = []
    if (points := _listed_inputs(activation, reference, domain)) is None:
        ends = interval_ends(domain, "domain")
        swept = activation
        if fmt._core.count(*ends) > _MOST_IN_SHORT_ARRAYS:
            swept = _without_short_arrays(activation)
        if left_out := len(activation.members) - len(swept.members):
            notes.append(f"{left_out} member(s) that arise only in short arrays were not swept")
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
) -> list[_native.Tally]:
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
        raise InputError("a domain holds finite values only")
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
