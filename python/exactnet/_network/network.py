"""Making a network, importing and exporting it, and its file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.format import FormatLike
from .._base.arguments import as_path, wrong_type
from .layer import LayerLike
from .replay import Model
from .running import Runnable
from .steps import StepLike, interleaved, native_network

# An export is dense up to this many entries in all its matrices: 128 MiB in float16.
DENSE_LIMIT = 2**26


class Network(Runnable):
    """A network in one format, evaluated to the bit under any order and rounding.

    The constructor makes a chain of fully connected layers. `Network.from_steps` can also shift and
    scale values, and an imported network may be any graph, with convolutions and branches.

    Parameters
    ----------
    layers : iterable
        Each is a `Layer` or a pair `(weights, bias)`. The weights are an array or a SciPy sparse
        matrix, shaped (outputs, inputs).
    activation : Activation or list
        One activation follows every layer but the last. A list has an activation or None for each
        layer, the last included. Their format is the network's.

    Raises
    ------
    InputError
        If the shapes do not fit, or a parameter is not a finite value of the format.

    Notes
    -----
    A weight of zero is not skipped: its product with an infinity or NaN is NaN.

    Examples
    --------
    >>> relu = en.Activation("relu", "float16")
    >>> absolute = en.Network([([[1], [-1]], [0, 0]), ([[1, 1]], [0])], relu)
    >>> absolute([-3, 2]).tolist()
    [[3.0], [2.0]]
    """

    __module__ = "exactnet"
    # The model that it was imported from. None once the two may compute different functions.
    _model: Model | None = None

    def __init__(
        self, layers: Iterable[LayerLike], activation: Activation | Sequence[Activation | None]
    ) -> None:
        self._core = native_network(*interleaved(layers, activation))

    @classmethod
    def from_steps(
        cls, steps: Iterable[StepLike], fmt: FormatLike, input_shape: Sequence[int] | None = None
    ) -> Self:
        """Make a network that applies these steps in order, without folding one into another.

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
        """Import a PyTorch module, in its own dtype, by recording the operations that it runs.

        Parameters
        ----------
        model : torch.nn.Module
            A module of one input, in evaluation mode. The manual lists the supported operations.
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
            A model of one input. The manual lists the supported operators. A file whose name ends
            in `.gz` is unpacked.
        activation : Activation or mapping, optional
            Replaces the model's activation, which is otherwise taken as correctly rounded. For a
            model with several, map their names to replacements. The network then has the
            replacement's format, which must represent the weights exactly.
        logits : bool
            Whether to remove a final softmax or argmax.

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
        the model returns only an argmax, so does the network, and its outputs can be checked
        only with `verify_classes`. Weights must be finite, and a divisor may not be zero or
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
            Whether the network clamps its inputs to the file's limits, normalises them as
            `(x - mean) / range`, and returns `y * range + mean`, as NNet specifies. Without these
            steps it works in normalised units.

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which `load` reads.

        Parameters
        ----------
        path : str or path-like
            Where to write it.

        Raises
        ------
        OSError
            If it cannot be written. An existing file is then left intact.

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
            The name of PyTorch's function between the layers. By default it is the one closest to
            the network's activation.
        dense_limit : int
            If its matrices have more entries than this in all, the module uses sparse weights.
        check : bool
            Whether to prove a constructed network's table again, for the runtime's own kernel and
            arithmetic. Any other network has no table, and issues an `ExportWarning`.

        Returns
        -------
        torch.nn.Module
            From (batch, d) to (batch, m). A dense one is an `nn.Sequential`.

        Raises
        ------
        InputError
            If PyTorch lacks the format, the device or the activation, or the network has steps
            other than layers with one activation between them, or ends in an argmax.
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
            always issues an `ExportWarning`.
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
            If the model would exceed protobuf's 2 GiB, or a plain one would exceed `dense_limit`.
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


def load(path: str | os.PathLike[str]) -> Network:
    """Read a file that `Network.save` wrote. It stores no proof; call `verify(net)` for one.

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
        If the file is damaged, contains no network, or comes from a later release.
    OSError
        If it cannot be read.

    Examples
    --------
    >>> en.Network.from_steps([([[2]], [1])], "float16").save("net.safetensors")
    >>> en.load("net.safetensors")([3]).tolist()
    [[7.0]]
    """
    return Network._wrap(_native.Network.load(as_path(path)))
