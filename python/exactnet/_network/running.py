"""Running a network at some points."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.execution import (
    Execution,
    Executions,
    as_executions,
    native_plan,
)
from .._base.arguments import as_count
from .._base.arrays import Array, as_doubles, as_rows
from .._base.limits import MOST_NUMBERS, limit_numbers, limit_size, shape_of
from .._base.packed import run_packed
from .layer import LayerValues
from .structure import Structure

# The most rows that one thread of the core runs together.
_ROWS_AT_ONCE = 128
_PLAIN = Execution()


class Runnable(Structure):
    """The part of `Network` that checks inputs and computes outputs."""

    def __call__(
        self, x: ArrayLike, under: Execution | Sequence[Execution] | None = None, *, member: int = 0
    ) -> Array:
        """Run the network.

        Parameters
        ----------
        x : array_like
            Values of the format, shaped (n,) or (n, d). An imported network also takes the
            model's own input shape.
        under : Execution or list of Execution, optional
            How to add and round: one for all layers, or one for each. By default each sum runs
            from left to right, and each operation rounds to the format.
        member : int
            Which implementation to use, if an activation is a band of several. A band with fewer
            members uses its last.

        Returns
        -------
        ndarray
            A row of outputs for each point. If the imported model returns only an argmax, one
            integer for each point: the index of the first greatest score, or of the first NaN.

        Raises
        ------
        InputError
            If `x` has the wrong shape, or contains NaN or a number that is not in the format.

        Notes
        -----
        Inputs may be infinite. An output that is zero is +0.

        Examples
        --------
        >>> net = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")
        >>> net([[2048, 1, 1]]).item(), net([[2048, 1, 1]], en.Execution("right-to-left")).item()
        (2048.0, 2050.0)
        """
        y = self._outputs(x, _as_executions(under), member)
        if self._core.lacks_argmax():
            return np.asarray(as_doubles(y, "the scores").argmax(axis=1))
        return y

    def _outputs(self, x: ArrayLike, execution: Executions, member: int) -> Array:
        core, member = native_plan(execution, self._terms), as_count(member, "member")
        x = self._points(x)
        self._limit(x)
        if len(parts := self._parts(x)) > 1:
            return np.concatenate([self._outputs(part, execution, member) for part in parts])
        if isinstance(x, np.ndarray) and x.shape[1:] == self.widths[:1] and not member:
            job, dtype = partial(_native.evaluate_packed, self._core, core), self.format.dtype
            results = run_packed(job, x, dtype, dtype, x.shape[:1] + self._output_shape())
            if results is not None:
                return results
        rows, shape = as_rows(x, "x")
        outputs = self._core.evaluate(rows, core, member)
        return self.format._result(outputs, shape[:1] + self._output_shape())

    def trace(
        self, x: ArrayLike, under: Execution | Sequence[Execution] | None = None, *, member: int = 0
    ) -> tuple[LayerValues, ...]:
        """Run the network, and keep each layer's values.

        Parameters
        ----------
        x : array_like
            As for calling the network.
        under : Execution or list of Execution, optional
            As for calling the network.
        member : int
            As for calling the network.

        Returns
        -------
        tuple of LayerValues
            One for each layer. A NaN in one layer makes all of the next NaN. A final argmax is
            not a layer.

        Raises
        ------
        LimitError
            If that would be more than 2**28 numbers.

        Examples
        --------
        >>> net = en.Network([([[-2]], [0]), ([[1]], [5])], en.Activation("relu", "float32"))
        >>> [layer.before.item() for layer in net.trace([3])]
        [-6.0, 5.0]
        """
        x = self._points(x)
        limit_size(x, "x")
        values, neurons = as_rows(x, "x")[0], sum(self.widths[1:])
        limit_numbers(
            2 * len(values) * neurons,
            f"a trace of {len(values):,} rows and {neurons:,} neurons would be",
        )
        plan = native_plan(_as_executions(under), self._terms)
        flat = self._core.trace(values, plan, as_count(member, "member"))
        return tuple(
            LayerValues(*(self.format._result(each, (len(values), width)) for each in pair))
            for width, *pair in zip(self.widths[1:], flat[::2], flat[1::2], strict=False)
        )

    def _points(self, x: ArrayLike) -> ArrayLike:
        """`x`, flattened to rows if it contains one point or several in the model's own shape."""
        if (own := self._core.input_shape()) is None:
            return x
        shape, inputs = shape_of(x), self.widths[0]
        own, whole, rest = ([n for n in each if n != 1] for each in (own, shape, shape[1:]))
        is_flat = len(shape) <= 2 and (shape[1:] or (1,)) == (inputs,)
        if is_flat or (own not in (whole, rest) and shape != (inputs,)):
            return x
        limit_size(x, "x")
        return as_doubles(x, "x").reshape(-1, inputs)

    def _limit(self, x: object) -> None:
        """Refuse inputs if they, or their outputs, would exceed the limit on size."""
        limit_size(x, "x")
        rows, outputs = (*shape_of(x), 1)[0], self.widths[-1]
        limit_numbers(rows * outputs, f"{rows:,} rows of {outputs:,} outputs would be")

    def _parts(self, x: ArrayLike) -> list[ArrayLike]:
        """`x` whole, or in parts where a wide layer would otherwise store too many numbers."""
        step = MOST_NUMBERS // max(self.widths)
        if step >= min((*shape_of(x), 1)[0], _ROWS_AT_ONCE):
            return [x]
        rows = as_rows(x, "x")[0]
        self._core.require_inputs(rows)
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def _output_shape(self) -> tuple[int, ...]:
        return () if self._core.flat_output() else self.widths[-1:]


def _as_executions(under: object) -> Executions:
    wanted = "one Execution, such as Execution(order='pairwise')"
    return _PLAIN if under is None else as_executions(under, wanted)
