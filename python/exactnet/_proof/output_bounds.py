"""How far a network's outputs can move with the order of summation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arithmetic.execution import Execution, Executions, Scope, ScopeLike, as_scope, native_scope
from .._base.arguments import expect
from .._base.arrays import Doubles, as_rows
from .._network.network import Network


@dataclass(frozen=True)
class Difference:
    """At row `row` of x, output `output` is `values[i]` under `executions[i]` and `members[i]`."""

    __module__ = "exactnet"
    row: int
    output: int
    executions: tuple[Executions, ...]
    members: tuple[int, ...]
    values: tuple[float, ...]

    def __str__(self) -> str:
        runs = zip(self.values, self.executions, strict=True)
        both = ", and ".join(f"{value!r} under {native_scope(under)}" for value, under in runs)
        return f"at row {self.row}, output {self.output} is {both}"


@dataclass(frozen=True, eq=False)
class OutputBounds:
    """Arrays shaped as the network's output. They hold every result, but need not be reached.

    `difference` is None if no two executions were found to differ, which proves nothing by itself.
    """

    __module__ = "exactnet"
    least: Doubles
    greatest: Doubles
    nan_possible: NDArray[np.bool_]
    difference: Difference | None

    def __str__(self) -> str:
        fixed = np.sum((self.least == self.greatest) & ~self.nan_possible)
        summary = f"{fixed:,} of {self.least.size:,} outputs are proved not to vary"
        if fixed == self.least.size:
            return summary
        return f"{summary}; {self.difference or 'no two executions were found to differ'}"


def output_bounds(net: Network, x: ArrayLike, under: ScopeLike = "any-order") -> OutputBounds:
    """Bound each output at each point over the scope, and look for two executions that differ."""
    core = expect(net, Network, "net")._core
    x = net._points(x)
    net._limit(x)
    rows, shape = as_rows(x, "x")
    bounds = _native.output_bounds(core, rows, native_scope(under, net.widths[:-1]))
    difference, shape = None, shape[:1] + net._output_shape()
    if found := bounds.difference:
        scope, wrapped = as_scope(under), map(Execution._wrap, found.executions)
        executions = tuple(wrapped) if isinstance(scope, Scope) else (scope, scope)
        difference = Difference(found.row, found.output, executions, found.members, found.values)
    least, greatest = bounds.least.reshape(shape), bounds.greatest.reshape(shape)
    return OutputBounds(least, greatest, bounds.nan_possible.reshape(shape), difference)
