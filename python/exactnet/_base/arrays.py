"""Turning what users pass into float64 arrays, without ever rounding it."""

import math
import sys
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _native
from .arguments import brief, wrong_type
from .errors import ArgumentTypeError, InputError
from .limits import MOST_NUMBERS, limit_numbers, limit_size, shape_of

Array = NDArray[Any]
Doubles = NDArray[np.float64]

# Every integer below this is a float64.
_EXACT_INTEGERS = 2**53


def convert(array: Array, dtype: DTypeLike) -> Array:
    """Cast values that `dtype` can represent, even on a thread that flushes subnormals."""
    with np.errstate(invalid="ignore", under="ignore"):
        return _native.with_ieee_arithmetic(lambda: array.astype(dtype))


def place(name: str, shape: tuple[int, ...], flat_index: int) -> str:
    """Name an element, as in `x[3, 1]`."""
    if not shape:
        return name
    return f"{name}[{', '.join(str(i) for i in np.unravel_index(flat_index, shape))}]"


def as_array(values: object, name: str, dtype: DTypeLike | None = None) -> Array:
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        raise InputError(f"{name} has masked entries; fill them or leave them out")
    if hasattr(values, "detach") and hasattr(values, "element_size"):
        values = _from_tensor(values, name)
    try:
        return _native.with_ieee_arithmetic(lambda: np.asarray(values, dtype=dtype))
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    except (TypeError, RuntimeError) as error:
        raise ArgumentTypeError(f"{name} cannot be read as an array: {error}") from None


def _from_tensor(tensor: Any, name: str) -> Array:
    """A PyTorch tensor on any device. numpy lacks some of its dtypes, which go as integers."""
    torch, own = sys.modules["torch"], getattr(ml_dtypes, str(tensor.dtype).split(".")[-1], None)
    try:
        tensor = tensor.detach().to_dense().resolve_neg().cpu()
        integers = getattr(torch, f"int{8 * tensor.element_size()}", None)
        return np.asarray(tensor.view(integers).numpy().view(own) if own else tensor.numpy())
    except (TypeError, RuntimeError) as error:
        raise ArgumentTypeError(f"{name} cannot be read as an array: {error}") from None


def with_dtype(values: ArrayLike, name: str) -> tuple[ArrayLike, np.dtype[Any] | None]:
    """A tensor as an array, with its dtype. Plain numbers have none."""
    if not hasattr(values, "dtype"):
        return values, None
    limit_size(values, name)
    array = as_array(values, name)
    return array, array.dtype


def unpack_fp4(pairs: Array, axis: int) -> Array:
    """Each byte contains two neighbours along `axis`, the first in its low bits."""
    limit_numbers(2 * pairs.size, "an array of packed FP4 has")
    pairs = np.moveaxis(pairs.view(np.uint8), axis, -1)
    codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(*pairs.shape[:-1], 2 * pairs.shape[-1])
    return np.asarray(np.moveaxis(codes, -1, axis).view(ml_dtypes.float4_e2m1fn))


def as_doubles(
    values: object, name: str, if_inexact: Callable[[int, int], float] | None = None
) -> Doubles:
    """A number that float64 lacks is an error, or goes to `if_inexact` as a ratio of integers."""
    limit_size(values, name)
    array = as_array(values, name)
    if array.dtype.kind not in "biufO" and not _is_ml_dtype(array.dtype):
        raise ArgumentTypeError(f"{name} must contain real numbers, not {array.dtype.name}")
    if array.dtype.kind != "O" and array.dtype.itemsize <= 8:
        doubles = convert(array, np.float64)
        # numpy rounds large integers when it casts them, or finds them in a list among floats.
        is_list = not hasattr(values, "dtype")
        is_large = (is_list or array.dtype.kind in "iu") and (abs(doubles) >= _EXACT_INTEGERS).any()
        # Beside a type of ml_dtypes, it may round small ones too.
        if not (is_large or (is_list and _is_ml_dtype(array.dtype))):
            return doubles
        array = as_array(values, name, object)
    doubles = np.empty(array.shape)
    for index, number in enumerate(array.flat):
        doubles.flat[index] = _as_double(number, place(name, array.shape, index), if_inexact)
    return doubles


def _is_ml_dtype(dtype: np.dtype[Any]) -> bool:
    return hasattr(ml_dtypes, dtype.name) and "complex" not in dtype.name


def _as_double(number: Any, where: str, if_inexact: Callable[[int, int], float] | None) -> float:
    if isinstance(number, np.generic | np.ndarray) and number.ndim == 0:
        number = _native.with_ieee_arithmetic(number.item)
    if isinstance(number, float):
        return number
    if not hasattr(number, "as_integer_ratio"):
        raise wrong_type(number, where, "a real number")
    try:
        ratio = number.as_integer_ratio()
    except OverflowError:
        return float(number)
    except ValueError:
        return math.nan
    below, above = _native.bracket_ratio(*ratio)
    if below == above:
        return float(number)
    if if_inexact is None:
        raise InputError(
            f"{where} is {brief(number)}, which no format can represent; "
            "round it first with Format.round"
        )
    return if_inexact(*ratio)


def as_rows(values: object, name: str) -> tuple[Doubles, tuple[int, ...]]:
    """A matrix with a row for each point, and the shape that was passed."""
    array = as_doubles(values, name)
    if array.ndim > 2 or array.shape[1:] == (0,):
        raise InputError(f"{name} has shape {array.shape}; it must be (n,) or (n, columns)")
    return (array if array.ndim == 2 else array.reshape(-1, 1)), array.shape


def as_vector(values: object, name: str) -> Doubles:
    array = as_doubles(values, name)
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}; it must be one-dimensional")
    return array


def as_number(value: object, name: str) -> float:
    array = as_doubles(value, name)
    if array.size != 1:
        raise InputError(f"{name} has shape {array.shape}; it must be one number")
    return float(array.item())


def as_unsigned(values: object, name: str, bits: int, signed_too: bool = False) -> Array:
    """Integers below `2**bits`, as uint64. With `signed_too`, two's complement is taken too."""
    # The row starts of the largest layer are one more than its rows.
    if shape_of(values) != (MOST_NUMBERS + 1,):
        limit_size(values, name)
    array = as_array(values, name)
    if array.dtype.kind == "f" and isinstance(values, list | tuple):
        # numpy makes floats of no numbers at all, and of integers that fit no single type.
        array = as_array(values, name, object)
    is_integral = array.dtype.kind == "O" and all(isinstance(n, int) for n in array.flat)
    if array.dtype.kind not in "iu" and not is_integral:
        raise ArgumentTypeError(
            f"{name} must contain integers, not {np.asarray(values).dtype.name}"
        )
    # A narrower type's sign would spread over bits that it never had.
    least = -(2 ** (bits - 1)) if signed_too and 8 * array.itemsize >= bits else 0
    outside = np.flatnonzero((array < least) | (array > 2**bits - 1))
    if outside.size:
        where, value = place(name, array.shape, outside[0]), array.flat[outside[0]]
        raise InputError(f"{where} is {value}; it must be from {least} to {2**bits - 1}")
    if is_integral:
        array = np.asarray(array % 2**bits, dtype=object)
    return np.asarray(array.astype(np.uint64) & np.uint64(2**bits - 1))


def range_ends(numbers: object, name: str, is_low: bool) -> Doubles:
    """Low or high ends of ranges, each moved inwards to the next float64 if it is not one."""
    ends = as_doubles(numbers, name, lambda *ratio: _native.bracket_ratio(*ratio)[is_low])
    if (faults := np.flatnonzero(np.isnan(ends))).size:
        raise InputError(f"{place(name, ends.shape, faults[0])} is nan; it must be one real number")
    return ends


def interval_end(number: object, name: str, is_low: bool) -> float:
    end = range_ends(number, name, is_low)
    if end.ndim:
        raise InputError(f"{name} is {number!r}; it must be one real number")
    return float(end)
