"""Converting a list of steps to the core's network."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.format import Format
from .._base.arguments import as_count, as_flag, expect, wrong_type
from .._base.arrays import as_doubles
from .._base.errors import InputError
from .layer import Elementwise, Layer, LayerLike, NativeLayer, native_layer

Step: TypeAlias = Layer | Activation | Elementwise
StepLike: TypeAlias = LayerLike | Activation | str | Elementwise


def native_network(
    steps: Iterable[object],
    fallback: Activation,
    input_shape: Sequence[int] | None = None,
) -> _native.Network:
    """`fallback` sets the format, and is the network's activation if no step is an activation."""
    layers: list[NativeLayer] = []
    after: list[list[Activation | Elementwise]] = [[]]
    for step in steps:
        if isinstance(step, str | Activation | Elementwise):
            after[-1].append(Activation(step, fallback.format) if isinstance(step, str) else step)
        else:
            layers.append(native_layer(step, len(layers)))
            after.append([])
    if not layers:
        raise InputError("a network needs at least one layer")

    distinct: dict[object, tuple[int, Activation]] = {}

    def native(step: Activation | Elementwise, width: int) -> int | tuple[str, list[float], bool]:
        if isinstance(step, Elementwise):
            return _native_elementwise(step, width)
        if step.format != fallback.format:
            raise InputError(f"the network is in {fallback.format}, but {step!r} is not")
        is_named = step.name and not step._core.chooses_infinities()
        return distinct.setdefault(step.name if is_named else id(step), (len(distinct), step))[0]

    widths = [layers[0][0], *(len(bias) for *_, bias in layers)]
    parts = [[native(it, width) for it in each] for each, width in zip(after, widths, strict=True)]
    cores = [activation._core for _, activation in distinct.values()] or [fallback._core]
    if input_shape is not None:
        if not isinstance(input_shape, Sequence):
            raise wrong_type(input_shape, "input_shape", "a tuple of sizes, or None")
        input_shape = [as_count(size, "a size in input_shape") for size in input_shape]
    return _native.Network(layers, cores, parts, input_shape, False)


def _native_elementwise(step: Elementwise, width: int) -> tuple[str, list[float], bool]:
    operation = expect(step.operation, str, "operation", "a name, such as 'add'")
    values = as_doubles(step.values, f"the values of {operation}")
    if values.ndim > 1:
        raise InputError(f"the values of {operation} have shape {values.shape}, not ({width},)")
    constants = np.full(width, values.item()) if values.size == 1 else values
    return operation, constants.tolist(), as_flag(step.in_float32, "in_float32")


def interleaved(layers: object, activation: object) -> tuple[list[object], Activation]:
    """The steps that the arguments of `Network` stand for, and an activation of the format."""
    if not isinstance(layers, Iterable):
        raise wrong_type(layers, "layers", "a list of pairs (weights, bias)")
    layers = list(layers)
    if not isinstance(activation, list | tuple):
        first = expect(activation, Activation, "activation")
        activation = [
            first if number < len(layers) else None for number in range(1, len(layers) + 1)
        ]
    elif len(activation) != len(layers):
        raise InputError(f"there are {len(layers)} layers, but {len(activation)} activations")
    elif given := [each for each in activation if each is not None]:
        first, *_ = (expect(each, Activation, "an activation in the list") for each in given)
    else:
        raise InputError(
            "the list has no activation to set the format; use Network.from_steps(layers, fmt)"
        )
    for index, layer in enumerate(layers):
        if isinstance(layer, str | Activation | Elementwise):
            raise wrong_type(layer, f"layer {index}", "a pair (weights, bias) or a Layer")
    pairs = zip(layers, activation, strict=True)
    steps = [step for it, then in pairs for step in ([it] if then is None else [it, then])]
    return steps, first


def rounded_activation(step: Activation, fmt: Format) -> Activation:
    if step.format == fmt:
        return step
    if step.name is None:
        raise InputError(
            f"the activation is {step}, which cannot be converted to {fmt}; "
            "pass another as `activation`"
        )
    activation = Activation(step.name, fmt)
    if step._core.chooses_infinities() and fmt.overflow == "infinity":
        return activation.with_infinities(*fmt.round(step([-np.inf, np.inf])))
    return activation
