"""Can the first layer distinguish every two points of a domain?"""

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
from .._network.domain import Box, DomainLike, Interval, box_intervals, interval_ends, native_domain
from .._network.layer import Layer
from .._network.network import Network
from .._proof.verdict import Verdict, as_verdict


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Verdict):
    """The `Verdict` of `check_distinguishable`. A proof can show its neurons.

    Attributes
    ----------
    layer : Layer or None
        Neurons that together distinguish all points of the domain. None without a proof, and for
        an interval of more than `2**17` values or a box that has one, where `neuron` still works.

    Examples
    --------
    >>> proof = en.check_distinguishable(en.Activation("relu", "float16"), [1, 2, 3])
    >>> proof.status, proof.layer.shape
    ('proved', (1, 1))
    """

    __module__ = "exactnet"
    layer: Layer | None = None
    _activation: Activation | None = None
    _domain: DomainLike = None
    _range: Interval | None = None

    def features(self, x: ArrayLike) -> Array:
        """Apply `layer` and then the activation.

        Parameters
        ----------
        x : array_like
            Points, shaped (n,) or (n, d). They may be infinite, but not NaN.

        Returns
        -------
        ndarray
            Shaped (n, neurons). Different points of the domain get different rows, without NaN.
            Nothing is promised for other points.

        Raises
        ------
        InputError
            If there is no `layer`, or a number is NaN or not a value of the format.

        Examples
        --------
        >>> proof = en.check_distinguishable(en.Activation("relu", "float16"), [1, 2, 3])
        >>> len(np.unique(proof.features([1, 2, 3]), axis=0))
        3
        """
        layer, activation = self._evidence()
        if not layer.shape[0]:
            # A network needs a neuron. One that is then dropped lets it check `x` as usual.
            return Network([(np.zeros((1, layer.shape[1])), [0])], activation)(x)[:, :0]
        return activation(Network([layer], activation)(x))

    def lift(self, dimension: int) -> "Separation":
        """Extend a one-dimensional proof to points whose coordinates all lie in its domain.

        Parameters
        ----------
        dimension : int
            The number of coordinates.

        Returns
        -------
        Separation
            Its `layer` has a copy of this one's neurons for each coordinate.

        Raises
        ------
        InputError
            If this is not a proof for a one-dimensional domain.

        Examples
        --------
        >>> proof = en.check_distinguishable(en.Activation("relu", "float16"), [1, 2, 3])
        >>> proof.lift(2).layer.shape
        (2, 2)
        """
        dimension = as_count(dimension, "dimension", least=1)
        has_axes = isinstance(self._domain, Box) or (self.layer and self.layer.shape[1] != 1)
        if self.status != "proved" or has_axes:
            raise InputError("only a proof for a one-dimensional domain can be lifted")
        reason = f"{self.reason}, and so on its {dimension}-tuples"
        if self.layer is None:
            return replace(self, reason=reason)
        limit_numbers(dimension * self.layer.shape[0], "the lifted layer would have")
        axes = np.repeat(np.arange(dimension), self.layer.shape[0])
        weights, biases = (np.tile(each, dimension) for each in (self.layer.data, self.layer.bias))
        return replace(self, reason=reason, layer=_layer(dimension, axes, weights, biases))

    def neuron(self, a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
        """Return a neuron whose results at two points differ.

        Parameters
        ----------
        a, b : array_like
            Two different points of the domain, and so finite. `-0` and `+0` are the same.

        Returns
        -------
        weights : ndarray
            Shaped as `a`. Only one is not zero.
        bias : scalar
            The neuron's bias.

        Raises
        ------
        InputError
            If this is not a proof, or it has no neuron for the two points.

        Examples
        --------
        >>> relu = en.Activation("relu", "float16")
        >>> weight, bias = en.check_distinguishable(relu, [1, 2, 3]).neuron(1, 2)
        >>> print(relu(weight * 1 + bias) != relu(weight * 2 + bias))
        True
        """
        if self.status != "proved" or self._activation is None:
            raise InputError(f"only a proved verdict has neurons, and this one is {self}")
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
        if isinstance(self._domain, Box):
            return self._from_an_axis(pair, self._domain)
        low, high = interval_ends(self._domain, "domain")
        if not np.all((low <= pair) & (pair <= high)):
            return None
        for axis in np.flatnonzero(pair[0] != pair[1]):
            found = self._separator and self._separator.neuron(*pair[:, axis])
            return (int(axis), *found) if found else None
        return None

    def _from_an_axis(self, pair: Array, box: Box) -> tuple[int, float, float] | None:
        assert self._activation
        ends = np.array(box_intervals(box, self._activation.format))
        if pair.shape[1] != len(ends) or not np.all((ends[:, 0] <= pair) & (pair <= ends[:, 1])):
            return None
        for axis in np.flatnonzero(pair[0] != pair[1]):
            proof = check_distinguishable(self._activation, Interval(*ends[axis]), self._range)
            weight, bias = proof.neuron(*pair[:, axis])
            return int(axis), float(weight), float(bias)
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
) -> tuple[_native.ActivationVerdict, _native.Separator | None, int]:
    core = activation_core(activation)
    inputs = native_domain(domain, activation.format)
    return *_native.distinguish(core, inputs, interval_ends(range, "range")), inputs.dimension()


def check_distinguishable(
    activation: Activation, domain: DomainLike = None, range: Interval | None = None
) -> Separation:
    """Decide whether each pair of points in a domain can be distinguished by a neuron.

    A neuron is `activation(w * x + b)`, with each operation rounded. It must return different
    results for the two points, and stay in `range` on the whole domain. A network cannot return
    different targets for points that its first layer does not distinguish.

    Parameters
    ----------
    activation : Activation
        The activation to study.
    domain : array_like, Interval, Box or None
        The inputs: finite points shaped (n,) or (n, d), the finite values of an `Interval`, the
        points of a `Box`, or by default all finite values of the format.
    range : Interval, optional
        The results that a neuron may have. By default all but NaN are allowed, infinities too.

    Returns
    -------
    Separation
        A proof has the neurons. A refutation has a `pair` for which every weight and bias is ruled
        out.

    Raises
    ------
    InputError
        If the activation is sampled, or the domain is empty or has a point that is not a finite
        value of the format.

    Examples
    --------
    >>> cos = en.Activation("cos", "float16")
    >>> en.check_distinguishable(cos, [0, 2**-24, 1]).status
    'proved'
    >>> en.check_distinguishable(cos, [0, 2**-24, 65504]).pair == (0, 2**-24)
    True
    """
    verdict, separator, dimension = _ask(activation, domain, range)
    fmt, neurons = activation.format, separator and separator.layer()
    layer = None
    if neurons is not None:
        axes, weights, biases = np.reshape(neurons, (-1, 3)).T
        layer = _layer(dimension, axes.astype(np.int64), fmt._result(weights), fmt._result(biases))
    if isinstance(domain, Box) and dimension == 1:
        domain = Interval(*box_intervals(domain, fmt)[0])
    kept = domain if isinstance(domain, Interval | Box) else None
    fields = vars(as_verdict(verdict))
    return Separation(**fields, layer=layer, _activation=activation, _domain=kept, _range=range)


def separating_neuron(
    activation: Activation,
    a: float,
    b: float,
    domain: DomainLike = None,
    range: Interval | None = None,
) -> tuple[float, float] | None:
    """Search all weights and biases for a neuron that distinguishes two numbers.

    Parameters
    ----------
    activation : Activation
        The activation to study.
    a, b : float
        Two points of the domain. `-0` and `+0` are the same, so nothing distinguishes them.
    domain : array_like, Interval or None
        The finite inputs, in one dimension, on which the neuron must stay in `range`. By default
        they are all those of the format.
    range : Interval, optional
        The results that the neuron may have. By default all but NaN are allowed.

    Returns
    -------
    tuple of float, or None
        The weight and the bias, or None if every one is ruled out.

    Raises
    ------
    LimitError
        If the search neither finds a neuron nor rules them all out, as with a sampled activation.
    InputError
        If `a` or `b` is not in the domain, or that has several dimensions.

    Examples
    --------
    >>> cos = en.Activation("cos", "float16")
    >>> en.separating_neuron(cos, 0, 2**-24, en.Interval(-512, 512)) is None
    False
    >>> en.separating_neuron(cos, 0, 2**-24, en.Interval(-1024, 1024)) is None
    True
    """
    return _native.separating_neuron(
        activation_core(activation),
        (as_number(a, "a"), as_number(b, "b")),
        native_domain(domain, activation.format),
        interval_ends(range, "range"),
    )
