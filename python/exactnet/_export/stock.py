"""Which stock function an activation implements, and whether a runtime's kernel is within it."""

import numpy as np

from .. import _native
from .._activation import Activation
from .._arrays import Doubles, as_doubles, same
from .._capture import probe_inputs
from .._errors import InputError


def _known_inputs(activation: Activation) -> Doubles:
    fmt, recorded = activation.format, activation._core.is_sampled()
    x = activation._recorded_inputs() if recorded else None
    return probe_inputs(fmt) if x is None else x


def stock_name(activation: Activation) -> str:
    """The named function that is nearest, by relative error where they all differ."""
    if activation.name:
        return activation.name
    fmt, x = activation.format, _known_inputs(activation)
    x = x[(np.abs(x) >= 0.125) & (np.abs(x) <= 4)]
    x = x[:: len(x) // 500 + 1]
    y = activation.members[0]._recorded_results(x)

    def error(name: str) -> float:
        exact = as_doubles(Activation(name, "float32")(np.float32(x)), "x")
        relative = np.abs(y - exact) / (np.abs(y) + np.abs(exact) + fmt.least_normal)
        return float(np.nan_to_num(relative, nan=1).mean()) if len(x) else 1.0

    with np.errstate(invalid="ignore"):
        least, name = min((error(name), name) for name in _native.function_names())
    if least > 0.02:
        raise InputError(f"{activation} is like no stock activation; name one with activation=")
    return name


def differences(ours: Activation, theirs: Activation) -> int:
    """The inputs at which a member of `theirs` gives what no member of `ours` does."""
    x = _known_inputs(ours)
    allowed = [member._recorded_results(x) for member in ours.members]
    results = (as_doubles(member(x), "y") for member in theirs.members)
    is_covered = [np.any([same(y, own) for own in allowed], axis=0) for y in results]
    return int(np.sum(~np.all(is_covered, axis=0)))
