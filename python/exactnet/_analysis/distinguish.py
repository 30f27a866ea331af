"""Can the first layer tell every two points of a domain apart?"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._activation.activation import Activation, activation_core
from .._base.arguments import as_count
from .._base.arrays import Array, as_number, as_vector
from .._base.errors import InputError
from .._base.limits import limit_numbers
from .._network.domain import DomainLike, Interval, interval_ends, native_domain
from .._network.layer import Layer
from .._network.network import Network
from .._proof.verdict import Verdict, as_verdict


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Verdict):
    """A verdict on distinguishability. If proved, `neuron(a, b)` tells any two points apart.

    `layer` does so for all pairs at once. It is None for an interval of over 2**17 values.
    """

    __module__ = "exactnet"
    layer: Layer | None = None
    _activation: Activation | None = None
    _domain: DomainLike = None
    _range: Interval | None = None

    def features(self, x: ArrayLike) -> Array:
        """The layer and then the activation, as (n, neurons). No two points share a row."""
        layer, activation = self._evidence()
        if not layer.shape[0]:
            return np.empty((len(np.atleast_1d(x)), 0), activation.format.dtype)
        return activation(Network([layer], activation)(x))

    def lift(self, dimension: int) -> "Separation":
        """The same proof for all tuples of `dimension` points of a one-dimensional domain."""
        dimension = as_count(dimension, "dimension", least=1)
        if self.status != "proved" or (self.layer and self.layer.shape[1] != 1):
            raise InputError("only a proof for a one-dimensional domain can be lifted")
        reason = f"{self.reason}, and so on its {dimension}-tuples"
        if self.layer is None:
            return replace(self, reason=reason)
        limit_numbers(dimension * self.layer.shape[0], "the lifted layer would have")
        axes = np.repeat(np.arange(dimension), self.layer.shape[0])
        weights, biases = (np.tile(each, dimension) for each in (self.layer.data, self.layer.bias))
        return replace(self, reason=reason, layer=_layer(dimension, axes, weights, biases))

    def neuron(self, a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
        """The weights, shaped as `a`, and the bias of a neuron that tells two points apart."""
        if self.status != "proved" or self._activation is None:
            raise InputError(f"there is no neuron to give: {self}")
        fmt = self._activation.format
        pair = np.array([fmt._held(as_vector(np.ravel(x), "a point"), "a point") for x in (a, b)])
        found = self._from_layer(pair) if self.layer else self._from_rule(pair)
        if found is None:
            raise InputError(f"{a!r} and {b!r} are not two different points of the domain")
        axis, weight, bias = found
        weights = np.where(np.arange(pair.shape[1]) == axis, weight, 0.0)
        return fmt._result(weights, np.shape(a))[()], fmt._result(np.asarray(bias))[()]

    def _from_layer(self, pair: Array) -> tuple[int, float, float] | None:
        layer = self._evidence()[0]
        for row in np.flatnonzero(np.not_equal(*self.features(pair))):
            return int(layer.indices[row]), float(layer.data[row]), float(layer.bias[row])
        return None

    def _from_rule(self, pair: Array) -> tuple[int, float, float] | None:
        low, high = interval_ends(self._domain, "domain")
        if not np.all((low <= pair) & (pair <= high)):
            return None
        for axis in np.flatnonzero(pair[0] != pair[1]):
            step = self._separator and self._separator.step(*pair[:, axis])
            return (int(axis), *step) if step else None
        return None

    @cached_property
    def _separator(self) -> _native.Separator | None:
        """Pickles leave it out, because finding it again is quicker than storing it."""
        assert self._activation
        return _ask(self._activation, self._domain, self._range)[1]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_separator"}

    def _evidence(self) -> tuple[Layer, Activation]:
        if self.layer is None or self._activation is None:
            remedy = "use neuron(a, b)" if self.status == "proved" else str(self)
            raise InputError(f"there is no separating layer: {remedy}")
        return self.layer, self._activation


def _layer(inputs: int, axes: Array, weights: Array, biases: Array) -> Layer:
    return Layer((len(axes), inputs), np.arange(len(axes) + 1), axes, weights, biases)


def _ask(
    activation: Activation, domain: DomainLike, range: Interval | None
) -> tuple[_native.Finding, _native.Separator | None, int]:
    core = activation_core(activation)
    inputs = native_domain(domain, activation.format)
    return *_native.distinguish(core, inputs, interval_ends(range, "range")), inputs.dimension()


def check_distinguishable(
    activation: Activation, domain: DomainLike = None, range: Interval | None = None
) -> Separation:
    """Does each pair have a neuron that tells it apart, with results in `range` on all the domain?

    By default every result but NaN is in range. A refutation has a `.pair` that no neuron splits.
    """
    finding, separator, dimension = _ask(activation, domain, range)
    fmt, neurons = activation.format, separator and separator.layer()
    layer = None
    if neurons is not None:
        axes, weights, biases = np.reshape(neurons, (-1, 3)).T
        layer = _layer(dimension, axes.astype(np.int64), fmt._result(weights), fmt._result(biases))
    interval = domain if isinstance(domain, Interval) else None
    fields = vars(as_verdict(finding))
    return Separation(**fields, layer=layer, _activation=activation, _domain=interval, _range=range)


def separating_neuron(
    activation: Activation,
    a: float,
    b: float,
    domain: DomainLike = None,
    range: Interval | None = None,
) -> tuple[float, float] | None:
    """A weight and bias that tell `a` from `b` within range, or None if every one is ruled out.

    If the search can do neither, it raises `LimitError`.
    """
    return _native.separating_step(
        activation_core(activation),
        (as_number(a, "a"), as_number(b, "b")),
        native_domain(domain, activation.format),
        interval_ends(range, "range"),
    )
