"""What a network is made of, and converting it to another format."""

from functools import cached_property
from typing import Self

import numpy as np

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import expect
from .._base.errors import InputError
from .._base.text import counted
from .layer import Elementwise, Layer
from .steps import Step, rounded_activation


class Structure:
    """The part of `Network` that describes its layers and steps."""

    _core: _native.Network

    @classmethod
    def _wrap(cls, core: _native.Network) -> Self:
        self = cls.__new__(cls)
        self._core = core
        return self

    @cached_property
    def _activations(self) -> tuple[Activation, ...]:
        return tuple(map(Activation._wrap, self._core.activations()))

    @property
    def activation(self) -> Activation:
        """The first activation. `steps` lists them all.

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

        In a graph, every node that computes sums counts as a layer: a product, a convolution, a
        sum, a softmax or a norm. If the last width is not the number of outputs, that is appended.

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
        """The number of weights and biases, zeros included, as dense layers would store.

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
        """Read-only copies of the layers. To change a network, make a new one from changed layers.

        A convolution's layer contains its shared weights, with a row for each output channel.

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
        """Convert the network to another format, with each parameter rounded to the nearest value.

        Parameters
        ----------
        fmt : Format or str
            The new format.
        activation : Activation, optional
            Replaces every activation. By default each is correctly rounded to the new format.

        Returns
        -------
        Network

        Raises
        ------
        InputError
            If a parameter overflows, a divisor becomes zero or subnormal, or an activation was
            captured and no replacement is passed.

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
        """A copy in which this replaces every activation, and which has its format."""
        return self._wrap(
            self._core.converted([expect(activation, Activation, "activation")._core], False)
        )

    def __repr__(self) -> str:
        return (
            f"<Network: {self.format}, {' and '.join(map(str, self._activations))}, "
            f"{self.widths[0]} to {self.widths[-1]}, {counted(self.depth, 'layer')}, "
            f"{counted(self.weight_count, 'weight')}>"
        )
