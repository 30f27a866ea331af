"""Networks: running, saving and loading."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.execution import (
    Execution,
    Executions,
    Scope,
    ScopeLike,
    as_executions,
    as_scope,
    native_plan,
    native_scope,
)
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import as_count, as_path, expect, wrong_type
from .._base.arrays import Array, as_doubles, as_rows
from .._base.errors import InputError
from .._base.limits import MOST_NUMBERS, limit_numbers, limit_size, shape_of
from .._base.packed import run_packed
from .layer import Elementwise, Layer, LayerLike, LayerValues
from .replay import Model
from .steps import Step, StepLike, interleaved, native_network, rounded_activation

# An export is dense up to this many entries in all its matrices: 128 MiB in float16.
DENSE_LIMIT = 2**26
# The most rows that one thread of the core runs together.
_ROWS_AT_ONCE = 128
_PLAIN = Execution()


class Network:
    """A network in one format, which runs exactly as it is told to round.

    This makes a chain of fully connected layers, and `Network.from_steps` one that also shifts and
    scales its values. An imported network may be any graph, with convolutions and branches.

    Parameters
    ----------
    layers : iterable
        Each is a `Layer` or a pair `(weights, bias)`. The weights are an array or a SciPy sparse
        matrix, shaped (outputs, inputs).
    activation : Activation or list
        One activation follows every layer but the last. A list has an activation or None for each
        layer, the last included. The network has their format.

    Raises
    ------
    InputError
        If the shapes do not fit, or a parameter is not a finite value of the format.

    Notes
    -----
    A weight of zero still counts: times an infinity or NaN it gives NaN.

    Examples
    --------
    >>> relu = en.Activation("relu", "float16")
    >>> absolute = en.Network([([[1], [-1]], [0, 0]), ([[1, 1]], [0])], relu)
    >>> absolute([-3, 2]).tolist()
    [[3.0], [2.0]]
    """

    __module__ = "exactnet"
    _core: _native.Network
    # What it was imported from, for as long as it returns the same outputs.
    _model: Model | None = None

    def __init__(
        self, layers: Iterable[LayerLike], activation: Activation | Sequence[Activation | None]
    ) -> None:
        self._core = native_network(*interleaved(layers, activation))

    @classmethod
    def from_steps(
        cls, steps: Iterable[StepLike], fmt: FormatLike, input_shape: Sequence[int] | None = None
    ) -> Self:
        """A network that takes these steps in turn. None is folded into another.

        Parameters
        ----------
        steps : iterable
            Layers as for `Network`, activations or their names, and `Elementwise` steps, in any
            order. At least one is a layer.
        fmt : Format or str
            The format of every parameter and value.
        input_shape : tuple of int, optional
            The shape of one point, such as (28, 28). Inputs may then have it, or be flat.

        Returns
        -------
        Network

        Raises
        ------
        InputError
            If the shapes or formats do not fit, or a parameter is not a finite value of the format.

        Examples
        --------
        >>> steps = [en.Elementwise("subtract", 1), ([[2]], [0]), "relu"]
        >>> en.Network.from_steps(steps, "float32")([0, 4]).tolist()
        [[0.0], [6.0]]
        """
        if not isinstance(steps, Iterable):
            raise wrong_type(steps, "steps", "a list of layers, activations and Elementwise steps")
        return cls._wrap(native_network(steps, Activation("identity", fmt), input_shape))

    @classmethod
    def _wrap(cls, core: _native.Network) -> Self:
        self = cls.__new__(cls)
        self._core = core
        return self

    @classmethod
    def _adopt(cls, net: "Network") -> Self:
        self = cls._wrap(net._core)
        self._model = net._model
        return self

    @classmethod
    def from_torch(
        cls,
        model: Any,
        activation: Activation | Mapping[str, Activation] | None = None,
        *,
        input_shape: Sequence[int] | None = None,
        logits: bool = False,
    ) -> Self:
        """Import a PyTorch module, in its own dtype, by recording what it does to an input.

        Parameters
        ----------
        model : torch.nn.Module
            A module of one input, in evaluation mode. The manual lists the operations that open.
        activation : Activation or mapping, optional
            As for `from_onnx`.
        input_shape : tuple of int, optional
            The shape of one point, such as (1, 28, 28). By default a point is a row.
        logits : bool
            As for `from_onnx`.

        Returns
        -------
        Network

        Raises
        ------
        InputError
            If the model branches on its input's values, changes from call to call, draws random
            numbers, or has an operation that is not supported. The message names the module and
            the operator.

        Notes
        -----
        As for `from_onnx`. The model is run on batches of up to 257 points, and is not changed.

        Examples
        --------
        >>> from torch import nn
        >>> model = nn.Sequential(nn.Linear(3, 8), nn.GELU(), nn.Linear(8, 1)).half()
        >>> net = en.Network.from_torch(model)
        >>> net.widths, net.activation
        ((3, 8, 1), Activation('gelu', Format('float16')))
        """
        from .._interop.from_torch.reader import read

        return cls._adopt(read(model, activation, input_shape, logits))

    @classmethod
    def from_onnx(
        cls,
        model: Any,
        activation: Activation | Mapping[str, Activation] | None = None,
        *,
        logits: bool = False,
    ) -> Self:
        """Import an ONNX model. No operation is folded into another.

        Parameters
        ----------
        model : str, path-like or onnx.ModelProto
            A model of one input. The manual lists the operators that open. A file whose name ends
            in `.gz` is unpacked.
        activation : Activation or mapping, optional
            It replaces the model's activation, which is otherwise taken as correctly rounded. For
            a model with several, map their names to replacements. The network then has the
            replacement's format, which must hold the weights.
        logits : bool
            Whether to leave off a softmax or argmax at the model's end.

        Returns
        -------
        Network
            Its format is the narrowest type that the model's values pass through.

        Raises
        ------
        InputError
            If the file is damaged, its types disagree, or a node is not supported. The message
            names the node.
        LimitError
            If the file is above 2 GiB.
        OSError
            If the file cannot be read.

        Notes
        -----
        Bounds and verdicts about an imported network cover the scope "deployed" by default. If
        the model returns only an argmax, so does the network, and `verify_classes` is the one
        question that it accepts. Weights must be finite, and a divisor may not be zero or
        subnormal.

        Examples
        --------
        >>> net = en.Network([([[2]], [1]), ([[3]], [0])], en.Activation("relu", "float32"))
        >>> en.Network.from_onnx(net.to_onnx(check=False))([4]).tolist()
        [[27.0]]
        """
        from .._interop.from_onnx.reader import read

        return cls._adopt(read(model, activation, logits))

    @classmethod
    def from_nnet(
        cls, path: str | os.PathLike[str], fmt: FormatLike = "float32", *, normalize: bool = True
    ) -> Self:
        """Import a ReLU network from a file in the NNet format.

        Parameters
        ----------
        path : str or path-like
            The file. It is unpacked if its name ends in `.gz`.
        fmt : Format or str
            The network's format. Each decimal is rounded once, to the nearest value.
        normalize : bool
            Whether the network clamps its inputs to the file's limits, goes on with
            `(x - mean) / range` and ends with `y * range + mean`, as the format says. Without
            these steps it works in normalised units.

        Returns
        -------
        Network

        Raises
        ------
        InputError
            If the file is damaged, or a parameter is not finite in the format.
        OSError
            If the file cannot be read.

        Notes
        -----
        A box or a property that goes past the file's limits is refused, since it is most likely in
        normalised units. A range of zero is an error, since the network divides by it.

        Examples
        --------
        >>> lines = ["1,1,1,1", "1,1", "0", "0", "9", "1,0", "2,1", "3", "0.5"]
        >>> with open("line.nnet", "w") as file:
        ...     print(*lines, sep="\\n", file=file)
        >>> en.Network.from_nnet("line.nnet")([5]).tolist()
        [[6.5]]
        """
        from .._interop.from_nnet import read

        return cls._adopt(read(path, fmt, normalize))

    @cached_property
    def _activations(self) -> tuple[Activation, ...]:
        return tuple(map(Activation._wrap, self._core.activations()))

    @property
    def activation(self) -> Activation:
        """The first activation. `steps` has them all.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> net.activation.name
        'relu'
        """
        return self._activations[0]

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Its layers, activations and `Elementwise` steps in order, as `from_steps` takes them.

        Only a chain has steps. For any other graph this raises `InputError`.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> [type(step).__name__ for step in net.steps]
        ['Layer', 'Activation', 'Layer']
        """

        def wrapped(step: int | tuple[str, list[float], bool]) -> Step:
            if isinstance(step, int):
                return self._activations[step]
            operation, constants, in_float32 = step
            values = (Format("float32") if in_float32 else self.format)._result(np.array(constants))
            values.flags.writeable = False
            return Elementwise(operation, values, in_float32)

        if (stretches := self._core.steps()) is None:
            raise InputError(
                "the network is not a chain of whole layers, so it has no list of steps"
            )
        first, *later = stretches
        steps = list(map(wrapped, first))
        for layer, after in zip(self.layers, later, strict=True):
            steps += [layer, *map(wrapped, after)]
        return tuple(steps)

    @property
    def _is_chain(self) -> bool:
        return self._core.is_chain()

    @property
    def _is_uniform(self) -> bool:
        """Whether one activation lies between the layers, and there is no other step."""
        return self._core.is_uniform()

    @property
    def format(self) -> Format:
        """The format of its parameters, inputs and outputs.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> net.format
        Format('float16')
        """
        return self.activation.format

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of inputs, and then each layer's number of outputs.

        In a graph, every node that has sums counts as a layer: a product, a convolution, a sum, a
        softmax or a norm. If the last of them has not the network's outputs, their number follows.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> net.widths
        (1, 2, 1)
        """
        widths, outputs = self._core.widths(), self._core.outputs()
        return (*widths, *[outputs] * (len(widths) == 1 or widths[-1] != outputs))

    @cached_property
    def _terms(self) -> list[int]:
        """For each layer, the number of terms in one of its sums."""
        return self._core.terms()

    @property
    def _default_scope(self) -> str:
        return "deployed" if self._core.is_imported() else "portable"

    def _scope(self, under: ScopeLike | None) -> tuple[Scope | Executions, _native.Scope]:
        """The scope that a question about it covers, as the user has it and as the core does."""
        scope = as_scope(self._default_scope if under is None else under)
        return scope, native_scope(scope, self._terms, self.format)

    @property
    def depth(self) -> int:
        """The number of layers.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> net.depth
        2
        """
        return len(self._terms)

    @property
    def parameter_count(self) -> int:
        """The number of weights and biases, zeros included: what dense layers would hold.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> net.parameter_count
        7
        """
        return self._core.parameter_count()

    @property
    def weight_count(self) -> int:
        """The number of weights that are not zero.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> net.weight_count
        3
        """
        return self._core.weight_count()

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """Read-only copies. To change a network, make a new one from changed layers.

        Those of a convolution are its shared weights, with a row for each output channel.

        Examples
        --------
        >>> layers = [([[1], [0]], [0, 1]), ([[1, 2]], [0])]
        >>> net = en.Network(layers, en.Activation("relu", "float16"))
        >>> [layer.bias.tolist() for layer in net.layers]
        [[0.0, 1.0], [0.0]]
        """
        layers = []
        for layer in self._core.layers():
            positions = layer.indptr.astype(np.int64), layer.indices.astype(np.int64)
            arrays = *positions, self.format._result(layer.data), self.format._result(layer.bias)
            for array in arrays:
                array.flags.writeable = False
            layers.append(Layer((len(layer.bias), layer.inputs), *arrays))
        return tuple(layers)

    def astype(self, fmt: FormatLike, activation: Activation | None = None) -> Self:
        """The same steps in another format, with each parameter rounded to the nearest value.

        Parameters
        ----------
        fmt : Format or str
            The new format.
        activation : Activation, optional
            It replaces every activation. Without it, each is its function correctly rounded anew.

        Returns
        -------
        Network

        Raises
        ------
        InputError
            If a parameter overflows, a divisor becomes zero or subnormal, or an activation is a
            captured one and none is given in its place.

        Examples
        --------
        >>> net = en.Network.from_steps([([[0.1]], [0])], "float64")
        >>> net.astype("float8_e4m3fn")([1]).tolist()
        [[0.1015625]]
        """
        fmt = Format(fmt)
        if activation is None:
            cores = [rounded_activation(each, fmt)._core for each in self._activations]
        elif expect(activation, Activation, "activation").format == fmt:
            cores = [activation._core]
        else:
            raise InputError(f"the activation is in {activation.format}, not in {fmt}")
        return self._wrap(self._core.converted(cores, True))

    def _with_activation(self, activation: Activation) -> Self:
        """With this in place of every activation. The network then has its format."""
        return self._wrap(
            self._core.converted([expect(activation, Activation, "activation")._core], False)
        )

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
            Which implementation to use, if an activation is a band of several. A band that has
            fewer uses its last.

        Returns
        -------
        ndarray
            A row of outputs for each point. If the imported model returns only an argmax, one
            integer for each point: the index of the first greatest score, or of the first NaN.

        Raises
        ------
        InputError
            If `x` has the wrong shape, or holds NaN or a number that the format lacks.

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
        """`x`, flattened to rows if it holds one point or several in the model's own shape."""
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
        """Write one safetensors file, which `load` reads.

        Parameters
        ----------
        path : str or path-like
            Where to write it.

        Raises
        ------
        OSError
            If it cannot be written. A file that was there then stays whole.

        Examples
        --------
        >>> en.Network.from_steps([([[2]], [1])], "float16").save("net.safetensors")
        """
        _native.save(as_path(path), self._core.to_bytes())

    def to_torch(
        self,
        device: Any = "cpu",
        *,
        activation: str | None = None,
        dense_limit: int = DENSE_LIMIT,
        check: bool = True,
    ) -> Any:
        """Export it as a PyTorch module, which loads without this package.

        Parameters
        ----------
        device : str or torch.device
            Where the module will run.
        activation : str, optional
            The name of PyTorch's function between the layers. By default it is the nearest to the
            network's activation.
        dense_limit : int
            With more entries than this in all its matrices, the module gathers from sparse weights.
        check : bool
            Whether to prove a constructed network's table again, for the runtime's own kernel and
            arithmetic. Any other network claims nothing, and gets an `ExportWarning`.

        Returns
        -------
        torch.nn.Module
            From (batch, d) to (batch, m). A dense one is an `nn.Sequential`.

        Raises
        ------
        InputError
            If PyTorch lacks the format, the device or the activation, or the network has any step
            but its layers and one activation between them, or ends in an argmax.
        ExportError
            If the check does not prove the table, or the network comes from a file without one.
        LimitError
            If the module would have more than 2**28 weights.

        Examples
        --------
        >>> import torch
        >>> net = en.Runtime("torch").construct([1, 2], [7, -0.5], "relu", "float32")
        >>> net.to_torch()(torch.tensor([[2.0]])).item()
        -0.5
        """
        from .._interop.runtimes.export import to_torch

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
        """Export it as an ONNX model.

        Parameters
        ----------
        path : str or path-like, optional
            A file to write it to.
        plain : bool
            Leave out the casts that make it exact in ONNX Runtime, as network verifiers need. This
            always gives an `ExportWarning`.
        activation : str, optional
            As for `to_torch`.
        dense_limit : int
            As for `to_torch`.
        check : bool
            As for `to_torch`, in ONNX Runtime on the CPU.

        Returns
        -------
        onnx.ModelProto
            From "x", shaped (batch, d), to "y", shaped (batch, m). For bfloat16 these two are
            float32, unless the model is plain.

        Raises
        ------
        InputError
            If the format is not float16, bfloat16 or float32, or as for `to_torch`.
        ExportError
            As for `to_torch`.
        LimitError
            If the model would pass protobuf's 2 GiB, or a plain one `dense_limit`.
        OSError
            If the file cannot be written.

        Examples
        --------
        >>> import onnxruntime
        >>> net = en.Runtime("onnxruntime").construct([1, 2], [7, -0.5], "relu", "float32")
        >>> session = onnxruntime.InferenceSession(net.to_onnx().SerializeToString())
        >>> session.run(None, {"x": [[2.0]]})[0].item()
        -0.5
        """
        from .._interop.runtimes.export import to_onnx

        return to_onnx(self, path, plain, activation, dense_limit, check)

    def __getstate__(self) -> bytes:
        return self._core.to_bytes()

    def __setstate__(self, contents: bytes) -> None:
        self._core = _native.Network.from_bytes(contents)

    def __repr__(self) -> str:
        return (
            f"<Network: {self.format}, {' and '.join(map(str, self._activations))}, "
            f"{self.widths[0]} to {self.widths[-1]}, {self.depth} layers, "
            f"{self.weight_count:,} weights>"
        )


def _as_executions(under: object) -> Executions:
    wanted = "one Execution, such as Execution(order='pairwise')"
    return _PLAIN if under is None else as_executions(under, wanted)


def load(path: str | os.PathLike[str]) -> Network:
    """Read a file that `Network.save` wrote. It carries no proof: `verify(net)` gives one.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    Network

    Raises
    ------
    InputError
        If the file is damaged, holds no network, or comes from a later release.
    OSError
        If it cannot be read.

    Examples
    --------
    >>> en.Network.from_steps([([[2]], [1])], "float16").save("net.safetensors")
    >>> en.load("net.safetensors")([3]).tolist()
    [[7.0]]
    """
    return Network._wrap(_native.Network.load(as_path(path)))
