"""Probing a runtime's arithmetic with layers that have one nonzero product in each sum."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Array
from .launchers import Launcher
from .layers import ExportedLayer

# Libraries choose their kernels by shape.
_WIDTHS, _BATCHES = (1, 16, 512), (1, 7, 64, 512)


def loses_subnormals(launcher: Launcher, fmt: Format) -> bool:
    tiny = fmt.from_bits([2 ** (fmt.fraction_bits - 1)])
    zero, normal, half, large = fmt.round([[0.0], [fmt.least_normal], [0.5], [4.0]])
    # A subnormal input, weight, bias and result.
    cases = [(tiny, large, zero), (large, tiny, zero), (zero, large, tiny), (normal, half, zero)]
    return any(_misses(launcher, fmt, *case, _WIDTHS) for case in cases)


def loses_precision(launcher: Launcher, fmt: Format) -> bool:
    """Whether operands are truncated, as to TF32, or cast to another format, as by autocast."""
    zero, one = fmt.round([[0.0], [1.0]])
    return _misses(launcher, fmt, fmt.next_up(one), one, zero, _WIDTHS[1:])


def _misses(
    launcher: Launcher, fmt: Format, x: Array, weight: Array, bias: Array, widths: Iterable[int]
) -> bool:
    expected = fmt.to_bits(fmt.fma(x, weight, bias))
    for inputs, outputs in product(widths, repeat=2):
        weights = np.zeros((outputs, inputs), fmt.dtype)
        weights[:, 0] = weight
        run = launcher.runner(
            [ExportedLayer(weights, np.repeat(bias, outputs))], inputs, "identity", fmt
        )
        for batch in _BATCHES:
            result = run(np.tile(x, (batch, inputs)))
            if result.dtype != fmt.dtype or (result.view(expected.dtype) != expected).any():
                return True
    return False
