"""The message that describes what is wrong with a kernel's result."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._base.arrays import Doubles, as_number, place
from .._base.errors import InputError
from .._base.text import show
from .._proof.verdict import Verdict
from .model import ranges


def excess_limit(max_excess: float | None) -> float:
    limit = math.inf if max_excess is None else as_number(max_excess, "max_excess")
    if not limit > 0:
        raise InputError(f"max_excess is {max_excess}; it must be positive, or None")
    return limit


class Result(NamedTuple):
    name: str
    values: Doubles
    # The names of its last axes. Any earlier axes count as one stack of matrices.
    axes: tuple[str, ...]

    def failure(self, fault: _native.Fault, excess: float, limit: float, ending: str) -> Verdict:
        shape, got, bound = self.values.shape, self.values.flat[fault.element], fault.bound
        if fault.outside:
            what = f"{fault.outside:,} of {self.values.size:,} elements lie outside their bounds"
        else:
            what = (
                f"the excess is {excess:.3g}, above the limit of {limit:g}: the result's worst "
                "error is that many times an ordinary kernel's. This is evidence of a bug and not "
                "a proof, since every element lies within its bounds"
            )
        legal = f"from {show(bound.least)} to {show(bound.greatest)}"
        legal = f"just {show(bound.least)}" if bound.least == bound.greatest else legal
        if bound.nan_possible:
            legal = "nan" if np.isnan(bound.least) else f"{legal}, or nan"
        worst = (
            f"The worst is {place(self.name, shape, fault.element)}, which is {show(got)}; "
            f"its legal range is {legal}, and its value without rounding is {show(fault.real)}"
        )
        return Verdict(
            "refuted" if fault.outside else "unknown",
            f"{what}. {worst}. {_where(fault.is_wrong.reshape(shape), self.axes)}{ending}",
            input=tuple(int(i) for i in np.unravel_index(fault.element, shape)),
            expected=(bound.least, bound.greatest),
            got=got,
            excess=excess,
        )


def _where(is_wrong: NDArray[np.bool_], axes: tuple[str, ...]) -> str:
    """A sentence on the matrices, rows and columns that have wrong elements."""
    if is_wrong.size == 1:
        return ""
    if is_wrong.ndim > len(axes):
        is_wrong = is_wrong.reshape(-1, *is_wrong.shape[is_wrong.ndim - len(axes) :])
        axes = ("matrix", *axes)
    parts = []
    for axis, name in enumerate(axes):
        chosen = is_wrong.any(axis=tuple(it for it in range(len(axes)) if it != axis))
        parts.append(f"every {name}" if chosen.all() else ranges(name, chosen))
    count = int(is_wrong.sum())
    subject = f"{count:,} {'element is' if count == 1 else 'elements are'}"
    return f"{subject} out of bounds or over the excess limit, in {' and '.join(parts)}. "
