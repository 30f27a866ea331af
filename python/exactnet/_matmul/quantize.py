"""Block formats, in which short floats share a scale."""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format
from .._base.arguments import as_flag, expect
from .._base.arrays import Array, Doubles, as_doubles, convert, place
from .._base.errors import InputError
from .._base.text import show
from .scales import as_scale


@dataclass(frozen=True, eq=False)
class Quantized:
    """An array in a block format, from `quantize`.

    Attributes
    ----------
    elements : ndarray
        Shaped as the array, in the dtype of the format's elements.
    scales : ndarray
        One for each block along the last axis, as float8_e8m0fnu, or as float8_e4m3fn in NVFP4.
    block : int
        The number of elements in a block. The last block of a row may be shorter.
    tensor_scale : float
        A further factor that applies to every element.

    Examples
    --------
    >>> q = en.quantize([12, -2.9], "mxfp4")
    >>> q.elements.tolist(), q.scales.tolist(), q.block
    ([6.0, -1.5], [2.0], 32)
    """

    __module__ = "exactnet"
    elements: Array
    scales: Array
    block: int
    tensor_scale: float

    def dequantize(self) -> Doubles:
        """Multiply each element by its scales.

        Returns
        -------
        ndarray
            The exact values, in float64.

        Examples
        --------
        >>> en.quantize([12, -2.9], "mxfp4").dequantize().tolist()
        [12.0, -3.0]
        """
        blocks = np.arange(self.elements.shape[-1]) // self.block
        scales = as_doubles(self.scales, "scales")[..., blocks] * self.tensor_scale
        return as_doubles(self.elements, "elements") * scales


def quantize(
    x: ArrayLike, fmt: str, round_scale_up: bool = False, tensor_scale: float = 1.0
) -> Quantized:
    """Convert an array to a block format, in blocks along its last axis.

    Each element is divided by its scales exactly, and rounded once, to nearest with ties to even.
    An element that is then too large saturates.

    Parameters
    ----------
    x : array_like
        Finite numbers, in at least one dimension.
    fmt : str
        One of the OCP MX formats "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2" and
        "mxfp4", which have blocks of 32, or "nvfp4", which has blocks of 16.
    round_scale_up : bool
        Whether to use the least scale at which no element saturates. By default an MX scale is the
        power of two that maps the block's largest value into the elements' top binade, as the OCP
        specifies, and an NVFP4 scale is the one nearest to a sixth of that value.
    tensor_scale : float
        NVFP4's second scale, a positive value of float32, by which all of `x` is divided first.

    Returns
    -------
    Quantized
        The elements and the scales. A block of zeros gets the least scale.

    Raises
    ------
    InputError
        If the format is unknown, `x` is not finite, or `tensor_scale` does not apply.

    Examples
    --------
    >>> en.quantize([7, 1], "mxfp4").dequantize().tolist()
    [6.0, 1.0]
    >>> en.quantize([7, 1], "mxfp4", round_scale_up=True).dequantize().tolist()
    [8.0, 1.0]
    """
    core = _native.BlockFormat(expect(fmt, str, "fmt", "the name of a block format"))
    of_elements, block, is_mx = core.fields()
    values, overall = as_doubles(x, "x"), as_scale(tensor_scale, "tensor_scale")
    if is_mx and overall != 1:
        raise InputError(f"tensor_scale belongs to nvfp4, and not to {fmt}")
    if not values.ndim:
        raise InputError("x is one number; it needs at least one dimension")
    if (faults := np.flatnonzero(~np.isfinite(values))).size:
        where, value = place("x", values.shape, faults[0]), show(values.flat[faults[0]])
        raise InputError(f"{where} is {value}; only finite numbers can be quantised")
    *rows, length = values.shape
    rounds_up = as_flag(round_scale_up, "round_scale_up")
    elements, scales = core.quantize(values.ravel(), length, rounds_up, overall)
    scales = scales.reshape(*rows, math.ceil(length / block))
    return Quantized(
        Format._wrap(of_elements)._result(elements, values.shape),
        convert(scales, ml_dtypes.float8_e8m0fnu if is_mx else ml_dtypes.float8_e4m3fn),
        block,
        overall,
    )
