"""Networks: running, saving and loading."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._activation.activation import Activation, activation_core
from .._arithmetic.execution import Execution, as_executions, native_execution
from .._arithmetic.format import Format
from .._base.arguments import as_count, as_path, wrong_type
from .._base.arrays import Array, Doubles, as_rows
from .._base.limits import MOST_NUMBERS, limit_numbers, limit_size, shape_of
from .._base.packed import run_packed
from .layer import Layer, LayerLike, LayerValues, native_layer

# An export is dense up to this many entries in all its matrices: 128 MiB in float16.
DENSE_LIMIT = 2**26
# The most rows that one thread of the core runs together.
_ROWS_AT_ONCE = 128
_PLAIN = Execution()


class Network:
    """Layers with the activation between them, and none after the last.

    Each layer is a `Layer` or a pair `(weights, bias)`, with weights shaped (outputs, inputs).
    """

    __module__ = "exactnet"
    _core: _native.Network
    # The inputs and targets that `construct` was given, unless they were a `Piecewise` rule.
    _rows: tuple[Doubles, Doubles] | None = None
    # The stock function that a runtime built it for. A kernel does not show its parameters.
    _stock: str | None = None

    def __init__(self, layers: Iterable[LayerLike], activation: Activation) -> None:
        if not isinstance(layers, Iterable):
            raise wrong_type(layers, "layers", "a list of pairs (weights, bias)")
        parts = [native_layer(layer, index) for index, layer in enumerate(layers)]
        self._core = _native.Network(parts, activation_core(activation))

    @classmethod
    def _wrap(cls, core: _native.Network) -> Self:
        self = cls.__new__(cls)
        self._core = core
        return self

    @classmethod
    def from_torch(cls, model: Any, activation: Activation | None = None) -> Self:
        """From an `nn.Sequential` of `nn.Linear` and one stock activation, in its own dtype.

        The activation is taken as correctly rounded, unless another implementation is given. The
        network then has the format of that one, which must hold the weights.
        """
        from .._interop.torch_reader import read

        return cls(*read(model, activation))

    @classmethod
    def from_onnx(cls, model: Any, activation: Activation | None = None) -> Self:
        """The same from an ONNX model or its path: Gemm, or MatMul with Add, and one activation."""
        from .._interop.onnx_reader import read

        return cls(*read(model, activation))

    @cached_property
    def activation(self) -> Activation:
        return Activation._wrap(self._core.activation())

    @property
    def format(self) -> Format:
        return self.activation.format

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of inputs, and then each layer's number of outputs."""
        return tuple(self._core.widths())

    @property
    def depth(self) -> int:
        """The number of layers."""
        return len(self.widths) - 1

    @property
    def parameter_count(self) -> int:
        """The number of weights and biases, zeros included: what dense layers would hold."""
        return self._core.parameter_count()

    @property
    def weight_count(self) -> int:
        """The number of weights that are not zero."""
        return self._core.weight_count()

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """Read-only copies. To change a network, make a new one from changed layers."""
        layers = []
        for inputs, layer in zip(self.widths, self._core.layers(), strict=False):
            positions = layer.indptr.astype(np.int64), layer.indices.astype(np.int64)
            arrays = *positions, self.format._result(layer.data), self.format._result(layer.bias)
            for array in arrays:
                array.flags.writeable = False
            layers.append(Layer((len(layer.bias), inputs), *arrays))
        return tuple(layers)

    def __call__(
        self, x: ArrayLike, under: Execution | Sequence[Execution] | None = None, *, member: int = 0
    ) -> Array:
        """The outputs at `x`, shaped (n,) or (n, d).

        `under` is one Execution, or one for each layer. `member` chooses from an activation's band.
        """
        wanted = "one Execution, such as Execution(order='pairwise')"
        execution = _PLAIN if under is None else as_executions(under, wanted)
        core, member = native_execution(execution, self.widths[:-1]), as_count(member, "member")
        self._limit(x)
        if len(parts := self._parts(x)) > 1:
            return np.concatenate([self(part, execution, member=member) for part in parts])
        if isinstance(x, np.ndarray) and x.shape[1:] == self.widths[:1] and not member:
            job, dtype = partial(_native.evaluate_packed, self._core, core), self.format.dtype
            results = run_packed(job, x, dtype, dtype, x.shape[:1] + self._output_shape())
            if results is not None:
                return results
        rows, shape = as_rows(x, "x")
        outputs = self._core.evaluate(rows, core, member)
        return self.format._result(outputs, shape[:1] + self._output_shape())

    def trace(
        self, x: ArrayLike, under: Execution | None = None, *, member: int = 0
    ) -> tuple[LayerValues, ...]:
        """Each layer's values at `x`, before and after the activation, as `net(x)` has them."""
        limit_size(x, "x")
        values, neurons = as_rows(x, "x")[0], sum(self.widths[1:])
        limit_numbers(
            2 * len(values) * neurons,
            f"a trace of {len(values):,} rows and {neurons:,} neurons would be",
        )
        self._core.require_inputs(values)
        trace = []
        for number, layer in enumerate(self.layers, 1):
            # A NaN reaches every output of the layer, even through a weight that is zero.
            has_nan = np.isnan(values).any(axis=1)
            alone = Network([layer], self.activation)
            before = after = alone(np.where(has_nan[:, None], 0, values), under, member=member)
            if has_nan.any():
                before[has_nan] = np.nan
            if number < self.depth:
                after = self.activation.members[member](before)
            trace.append(LayerValues(before, after))
            values = as_rows(after, "x")[0]
        return tuple(trace)

    def _limit(self, x: object) -> None:
        """Refuse inputs that are too many, or whose outputs would be."""
        limit_size(x, "x")
        rows, outputs = (*shape_of(x), 1)[0], self.widths[-1]
        limit_numbers(rows * outputs, f"{rows:,} rows of {outputs:,} outputs would be")

    def _parts(self, x: ArrayLike) -> list[ArrayLike]:
        """`x` whole, or in parts where a wide layer would otherwise hold too many numbers."""
        step = MOST_NUMBERS // max(self.widths)
        if step >= min((*shape_of(x), 1)[0], _ROWS_AT_ONCE):
            return [x]
        rows = as_rows(x, "x")[0]
        self._core.require_inputs(rows)
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def _output_shape(self) -> tuple[int, ...]:
        return () if self._core.flat_output() else self.widths[-1:]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. If that fails, a file that was there stays whole."""
        _native.save(as_path(path), self._core.to_bytes())

    def to_torch(
        self,
        device: Any = "cpu",
        *,
        activation: str | None = None,
        dense_limit: int = DENSE_LIMIT,
        check: bool = True,
    ) -> Any:
        """An `nn.Sequential` from (batch, d) to (batch, m), or past `dense_limit` a sparse module.

        It uses PyTorch's own `activation`, by default the nearest to the network's. With `check`,
        it warns if no proof covers that, and raises `ExportError` if it is seen to miss a target.
        """
        from .._interop.export import to_torch

        return to_torch(self, device, activation, dense_limit, check)

    def to_onnx(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        plain: bool = False,
        activation: str | None = None,
        dense_limit: int = DENSE_LIMIT,
        check: bool = True,
    ) -> Any:
        """The same as an ONNX model from "x" to "y", which is also written if given a path.

        `plain` leaves out the casts that make it exact in ONNX Runtime.
        """
        from .._interop.export import to_onnx

        return to_onnx(self, path, plain, activation, dense_limit, check)

    def __getstate__(self) -> bytes:
        return self._core.to_bytes()

    def __setstate__(self, contents: bytes) -> None:
        self._core = _native.Network.from_bytes(contents)

    def __repr__(self) -> str:
        return (
            f"<Network: {self.format}, {self.activation}, {self.widths[0]} to {self.widths[-1]}, "
            f"{self.depth} layers, {self.weight_count:,} weights>"
        )


def load(path: str | os.PathLike[str]) -> Network:
    """Read a file that `Network.save` wrote. A file carries no proof: `verify` gives one."""
    return Network._wrap(_native.Network.load(as_path(path)))
