"""How far a network's outputs can move with the order of summation, and within a box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arithmetic.execution import Executions, ScopeLike, found_in, native_scope
from .._base.arguments import expect
from .._base.arrays import Doubles, as_rows
from .._base.text import show
from .._network.domain import Box, finite_ends
from .._network.network import Network
from .boxes import rounded_boxes
from .head import require_outputs
from .scope import asked_scope
from .verdict import covered


@dataclass(frozen=True)
class Difference:
    """Two executions that return different values for an output. NaN differs from any number.

    Attributes
    ----------
    row : int
        The row of `x`. For a box it is 0.
    output : int
        The output that differs.
    executions : tuple
        The two executions.
    members : tuple of int
        For each, the member of the activation's band.
    values : tuple of float
        The value that each returns.
    input : tuple of float or None
        For a box, the point in it at which they differ.

    Examples
    --------
    >>> net = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")
    >>> en.output_bounds(net, [[2048, 1, 1]]).difference.values
    (2048.0, 2050.0)
    """

    __module__ = "exactnet"
    row: int
    output: int
    executions: tuple[Executions, ...]
    members: tuple[int, ...]
    values: tuple[float, ...]
    input: tuple[float, ...] | None = None

    def __str__(self) -> str:
        runs = zip(self.values, self.executions, strict=True)
        both = ", and ".join(f"{value!r} under {native_scope(under)}" for value, under in runs)
        place = f"row {self.row}" if self.input is None else f"the input {show(self.input)}"
        return f"at {place}, output {self.output} is {both}"


@dataclass(frozen=True, eq=False)
class OutputBounds:
    """What `output_bounds` returns. The bounds contain every result, but need not be reached.

    Attributes
    ----------
    least, greatest : numpy.ndarray
        Shaped as the network's output. They may be infinite, and a zero stands for both zeros.
        Where both are NaN, the result is always NaN.
    nan_possible : numpy.ndarray
        Where NaN is not ruled out.
    difference : Difference or None
        None if no two executions were found to differ, which proves nothing by itself.
    covers : str
        The format, activations and executions that the bounds are about.

    Examples
    --------
    >>> net = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")
    >>> bounds = en.output_bounds(net, [[4, 1, 1]])
    >>> bounds.least, bounds.greatest
    (array([[6.]]), array([[6.]]))
    """

    __module__ = "exactnet"
    least: Doubles
    greatest: Doubles
    nan_possible: NDArray[np.bool_]
    difference: Difference | None
    covers: str = ""

    def __str__(self) -> str:
        fixed = np.sum((self.least == self.greatest) & ~self.nan_possible)
        share = f"{fixed:,} of {self.least.size:,} outputs"
        summary = f"{share} are proved not to vary {self.covers}".rstrip()
        if fixed == self.least.size:
            return summary
        return f"{summary}; {self.difference or 'no two executions were found to differ'}"


def output_bounds(net: Network, x: ArrayLike | Box, under: ScopeLike | None = None) -> OutputBounds:
    """Bound each output in every execution, and look for two executions that differ.

    Parameters
    ----------
    net : Network
        Any network.
    x : array_like or Box
        Points, as for calling the network; they may be infinite, but not NaN. Or a box, which
        covers every value of the format that a number in it rounds to.
    under : str, Scope, Execution or list of Execution, optional
        The executions to cover. The default is "deployed" for an imported network, and otherwise
        "portable".

    Returns
    -------
    OutputBounds
        With a row for each point, or one row for the box.

    Raises
    ------
    InputError
        If `x` is not a valid input, or the network ends in an argmax. Also if a finite
        end of the box overflows the format, or the box goes past an NNet file's limits.

    Examples
    --------
    >>> net = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")
    >>> bounds = en.output_bounds(net, [[2048, 1, 1]])
    >>> bounds.least, bounds.greatest
    (array([[2048.]]), array([[2050.]]))
    >>> bounds = en.output_bounds(net, en.Box([0, 0, 0], [1, 2, 3]))
    >>> bounds.least, bounds.greatest
    (array([[0.]]), array([[6.]]))
    """
    require_outputs(expect(net, Network, "net"), "the bounds")
    under, scope = asked_scope(net, under)
    shape: tuple[int, ...] = (1,)
    if isinstance(x, Box):
        bounds = _native.box_bounds(net._core, _ranges(net, x), scope)
    else:
        x = net._points(x)
        net._limit(x)
        rows, given = as_rows(x, "x")
        bounds, shape = _native.output_bounds(net._core, rows, scope), given[:1]
    difference, shape = None, shape + net._output_shape()
    if found := bounds.difference:
        executions = tuple(found_in(under, each) for each in found.plans)
        point = tuple(found.input) if isinstance(x, Box) else None
        difference = Difference(
            found.row, found.output, executions, found.members, found.values, point
        )
    least, greatest = bounds.least.reshape(shape), bounds.greatest.reshape(shape)
    return OutputBounds(
        least, greatest, bounds.nan_possible.reshape(shape), difference, covered(net, scope)
    )


def _ranges(net: Network, box: Box) -> list[tuple[float, float]]:
    ends = finite_ends(box, net.format)[:, None]
    low, high = ends if box.low.ndim else np.repeat(ends, net.widths[0], axis=-1)
    return rounded_boxes(net, low, high)[0]
