"""Building for a real runtime: capturing its kernel, probing its flushing, and running in it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ... import _native
from ..._activation.activation import Activation
from ..._arithmetic.execution import Scope, native_scope
from ..._arithmetic.format import Format, FormatLike
from ..._base.arguments import as_count, expect
from ..._base.arrays import Array, Doubles, as_doubles, as_rows, place
from ..._base.errors import ConstructionError, ExportError, InputError
from ..._base.limits import MOST_NUMBERS, limit_numbers
from ..._base.text import show, show_miss
from ..._network.domain import DomainLike
from ..._network.network import DENSE_LIMIT, Network
from ..._network.targets import TargetsLike, TargetTable
from ..._proof.claim import Claim
from ..._proof.construct import construct_table, table_to_construct
from .launchers import Launcher, OnnxLauncher, TorchLauncher
from .layers import dense_entries, exported_layers
from .probes import loses_precision, loses_subnormals
from .stock import exported_name, stock_name

_LAUNCHERS: dict[str, type[Launcher]] = {
    "torch": TorchLauncher,
    "pytorch": TorchLauncher,
    "onnxruntime": OnnxLauncher,
    "onnx": OnnxLauncher,
}
# The run that confirms a network samples the points if points times neurons exceeds this.
_MOST_CONFIRMED = 10**8


@dataclass(frozen=True)
class Runtime:
    """PyTorch or ONNX Runtime on a device of this machine, as a target for proofs.

    Every call measures the runtime afresh, because many of its settings change its arithmetic. So
    call it under the settings that the model will run under. The methods raise `MissingExtraError`
    if the runtime is not installed, and `InputError` if it lacks the device or the format.

    Parameters
    ----------
    name : str
        "torch" or "onnxruntime". Both run float16, bfloat16 and float32, and PyTorch also float64.
    device : str
        A device of PyTorch, such as "cuda", or a provider of ONNX Runtime, such as "tensorrt".

    Raises
    ------
    InputError
        If the name is unknown.

    Examples
    --------
    >>> en.Runtime("torch")
    Runtime(name='torch', device='cpu')
    """

    __module__ = "exactnet"
    name: str
    device: str = "cpu"

    def __post_init__(self) -> None:
        if expect(self.name, str, "name", "a string").lower() not in _LAUNCHERS:
            raise InputError(f"unknown runtime {self.name!r}; use 'torch' or 'onnxruntime'")

    @cached_property
    def _launcher(self) -> Launcher:
        return _LAUNCHERS[self.name.lower()](str(self.device))

    def activation(self, name: str, fmt: FormatLike) -> Activation:
        """Capture the runtime's own kernel for a function, as `Activation.capture` does.

        Parameters
        ----------
        name : str
            The name of an activation, with parameters if it has any: "celu(x, alpha=2)".
        fmt : Format
            The format of inputs and results.

        Returns
        -------
        Activation
            What the kernel returns.

        Raises
        ------
        InputError
            If the name is unknown, or is another formula, for which a runtime has no kernel.

        Examples
        --------
        >>> en.Runtime("torch").activation("relu", "float16")([-1, 2]).tolist()
        [0.0, 2.0]
        """
        function, fmt = stock_name(name), self._format(fmt)
        return self._launcher.capture(function, fmt)

    def scope(self, fmt: FormatLike) -> Scope:
        """Find the scope that a proof needs in order to cover this runtime.

        Parameters
        ----------
        fmt : Format
            The format of the network.

        Returns
        -------
        Scope
            "portable" on a CPU, and "hardware" on any other device. It allows flushing if a
            subnormal was lost in a layer of any of several shapes.

        Raises
        ------
        InputError
            If the runtime multiplies in lower precision, under autocast or as in TF32, which no
            scope covers.

        Examples
        --------
        >>> en.Runtime("onnxruntime").scope("float32").kind
        'portable'
        """
        fmt = self._format(fmt)
        if loses_precision(self._launcher, fmt):
            raise InputError(
                f"{self._launcher} multiplies {fmt} in less precision, under autocast or as in "
                "TF32, which no scope covers; in PyTorch, leave torch.autocast and call "
                "torch.set_float32_matmul_precision('highest')"
            )
        return Scope(self._kind_of_scope(), loses_subnormals(self._launcher, fmt))

    def construct(
        self,
        x: DomainLike,
        y: TargetsLike,
        activation: str,
        fmt: FormatLike,
        layout: str | None = None,
    ) -> Network:
        """Build a network that is proved for this runtime's kernel and scope, and run it there.

        A large network is run at only a sample of its points. Otherwise this is
        `exactnet.construct`, and raises the same errors.

        Parameters
        ----------
        x : array_like, Interval, Box or None
            The inputs, which must be finite.
        y : array_like, callable or Piecewise
            The targets, which may be infinite but not NaN.
        activation : str
            The name of an activation, such as "gelu".
        fmt : Format
            The format of the network.
        layout : str, optional
            "sparse" or "compact". By default it is sparse if that can be exported with dense
            layers, and otherwise compact, if that construction succeeds and is smaller.

        Returns
        -------
        Network
            Ready for `to_torch` or `to_onnx`.

        Raises
        ------
        ExportError
            If it misses a target when it is run.
        InputError
            If the table has a subnormal and the runtime may flush those, or no scope covers the
            runtime.

        Examples
        --------
        >>> import torch
        >>> net = en.Runtime("torch").construct([1, 2, 3], [7, -0.5, 448], "relu", "float16")
        >>> net.to_torch(check=False)(torch.tensor([[2]], dtype=torch.float16)).item()
        -0.5
        """
        scope, kernel = self.scope(fmt), self.activation(activation, fmt)
        table = table_to_construct(x, y, kernel.format)
        if scope.may_flush_subnormals and not table.core.has_pieces():
            self._refuse_subnormals(table.rows(), kernel.format)
        net = construct_table(table, kernel, scope, "sparse" if layout is None else layout)
        if layout is None and dense_entries(net) > DENSE_LIMIT:
            with suppress(ConstructionError):
                net = min(net, construct_table(table, kernel, scope, "compact"), key=dense_entries)
        name = stock_name(activation)
        self._confirm(net, name, table)
        return Claim(table, native_scope(scope), name).kept_by(net)

    def run(self, net: Network, x: ArrayLike, batch_size: int | None = None) -> Array:
        """Export a network, and run it in this runtime with the runtime's own activation.

        Parameters
        ----------
        net : Network
            The network to run.
        x : array_like
            The inputs, as for `net(x)`. They may be infinite, but not NaN.
        batch_size : int, optional
            The rows in each call, on which a runtime's order of summation may depend. By default it
            is as many as the limit on an array allows.

        Returns
        -------
        ndarray
            The runtime's outputs, shaped as `net(x)`. They may be NaN or infinite.

        Raises
        ------
        InputError
            If `x` does not fit the network, the runtime has nothing like its activation, or it has
            other steps than layers with one activation between them.

        Examples
        --------
        >>> net = en.construct([1, 2, 3], [7, -0.5, 448], en.Activation("relu", "float16"))
        >>> en.Runtime("onnxruntime").run(net, [1, 2, 3]).tolist()
        [7.0, -0.5, 448.0]
        """
        name, x = exported_name(expect(net, Network, "net")), net._points(x)
        net._limit(x)
        rows, shape = as_rows(x, "x")
        net._core.require_inputs(rows)
        if batch_size is None:
            size = min(len(rows), max(1, MOST_NUMBERS // _work_per_row(net)))
        else:
            size = min(len(rows), as_count(batch_size, "batch_size", least=1))
            limit_numbers(size * _work_per_row(net), f"a batch of {size:,} rows would work on")
        outputs = self._run(net, name, rows, size)
        return outputs.reshape(shape[:1] + net._output_shape())

    def _run(self, net: Network, name: str, x: Doubles, batch_size: int) -> Array:
        fmt = self._format(net.format)
        run = self._launcher.runner(exported_layers(net, DENSE_LIMIT), net.widths[0], name, fmt)
        inputs, nothing = fmt._result(x), np.empty((0, net.widths[-1]), fmt.dtype)
        starts = range(0, len(x), max(1, batch_size))
        return np.concatenate([run(inputs[i : i + batch_size]) for i in starts] or [nothing])

    def _kind_of_scope(self) -> str:
        return "portable" if str(self.device).lower().startswith("cpu") else "hardware"

    def _format(self, fmt: FormatLike) -> Format:
        fmt, known = Format(fmt), _LAUNCHERS[self.name.lower()].formats
        if str(fmt) not in known:
            raise InputError(f"{self.name} runs networks in {', '.join(known)}, not in {fmt}")
        return fmt

    def _refuse_subnormals(self, rows: tuple[Doubles, Doubles], fmt: Format) -> None:
        for name, values in zip("xy", rows, strict=True):
            values = values[:, 0] if values.shape[1] == 1 else values
            # This thread may flush too, and would then take them for zeros.
            for index in _native.with_ieee_arithmetic(partial(_subnormals, values, fmt))[:1]:
                raise InputError(
                    f"{place(name, values.shape, index)} is {show(values.flat[index])}, "
                    f"a subnormal {fmt} value, and {self._launcher} may flush those to zero"
                )

    def _confirm(self, net: Network, name: str, table: TargetTable) -> None:
        """Run a network that is proved for this runtime, in case the scope misses what it does."""
        stride = len(table.core) * sum(net.widths) // _MOST_CONFIRMED + 1
        x, y = (each[::stride] for each in table.rows())
        got = as_doubles(self._run(net, name, x, len(x)), "the export's output")
        for row in np.flatnonzero((got != y).any(axis=1))[:1]:
            raise ExportError(
                f"in {self._launcher}, the export returns {show_miss(got[row], y[row])}, at the "
                f"input {show(x[row])}, so the runtime's arithmetic is outside the proof's scope"
            )


def _work_per_row(net: Network) -> int:
    """The most numbers that an export stores for one row. A sparse layer gathers all its terms."""
    gathered = (
        each.weights.size for each in exported_layers(net, DENSE_LIMIT) if each.columns is not None
    )
    return max(*net.widths, *gathered)


def _subnormals(values: Doubles, fmt: Format) -> Array:
    return np.flatnonzero((values != 0) & (np.abs(values) < fmt.least_normal))
