"""Floating-point formats and their arithmetic."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, Self, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _native
from .._base.arguments import as_count, expect
from .._base.arrays import Array, Doubles, as_doubles, as_unsigned, convert, interval_end, place
from .._base.errors import ArgumentTypeError, InputError
from .._base.limits import limit_numbers, limit_size, shape_of
from .._base.packed import run_packed
from .format_names import native_format

FormatLike: TypeAlias = "Format | DTypeLike"


class Format:
    """A binary floating-point format, with a sign and subnormals, and its arithmetic.

    Pass either a name or the two field widths. The methods take numbers or arrays, and return
    arrays of `dtype`, without dimensions for single numbers. Only `round` takes numbers that are
    not values of the format.

    Parameters
    ----------
    name : str, dtype or Format, optional
        Such as "float16", "bf16", "float8_e4m3fn" or "binary8p4se". The dtypes of numpy, ml_dtypes
        and PyTorch work too, and so does gfloat's `FormatInfo`.
    exponent_bits : int, optional
        From 2 to 11, for a format in the style of IEEE 754, with infinities and NaN.
    fraction_bits : int, optional
        From 1 to 52. The leading bit, which is not stored, does not count.
    overflow : str, optional
        "saturate" makes a result that is too large, or infinite, the greatest finite value of its
        sign. By default the format keeps its usual rule. "nan" undoes the saturation of P3109's
        finite formats.
    bias : int, optional
        Replaces the usual bias of the exponent. Every value must still fit in float64.

    Raises
    ------
    InputError
        If the name is unknown or ambiguous, or the other arguments describe no such format.

    Examples
    --------
    >>> en.Format("fp16")
    Format('float16')
    >>> en.Format(exponent_bits=4, fraction_bits=3, bias=9).greatest
    60.0
    >>> float(en.Format("float8_e4m3fn", overflow="saturate").round(1000))
    448.0
    """

    __module__ = "exactnet"
    _core: _native.Format

    def __init__(
        self,
        name: "FormatLike | None" = None,
        *,
        exponent_bits: int | None = None,
        fraction_bits: int | None = None,
        overflow: str | None = None,
        bias: int | None = None,
    ) -> None:
        if name is not None and exponent_bits is None and fraction_bits is None:
            core = name._core if isinstance(name, Format) else native_format(name)
        elif name is None and exponent_bits is not None and fraction_bits is not None:
            exponent_bits = as_count(exponent_bits, "exponent_bits")
            fraction_bits = as_count(fraction_bits, "fraction_bits")
            core = _native.Format(exponent_bits, fraction_bits, "ieee", None, None)
        else:
            raise ArgumentTypeError("give a format's name, or both exponent_bits and fraction_bits")
        if overflow is not None or bias is not None:
            rule = (
                core.overflow if overflow is None else expect(overflow, str, "overflow", "a name")
            )
            bias = core.bias if bias is None else as_count(bias, "bias", least=-(2**31))
            core = _native.Format(core.exponent_bits, core.fraction_bits, core.encoding, rule, bias)
        self._core = core

    @classmethod
    def _wrap(cls, core: _native.Format) -> Self:
        self = cls.__new__(cls)
        self._core = core
        return self

    @property
    def name(self) -> str:
        """The usual name, such as "float16". Unlike `str(fmt)`, it does not mention saturation.

        Examples
        --------
        >>> en.Format(np.float16).name
        'float16'
        """
        return self._core.name()

    @property
    def exponent_bits(self) -> int:
        """The width of the exponent field.

        Examples
        --------
        >>> en.Format("float16").exponent_bits
        5
        """
        return self._core.exponent_bits

    @property
    def fraction_bits(self) -> int:
        """The width of the fraction field, which is one less than the precision.

        Examples
        --------
        >>> en.Format("float16").fraction_bits
        10
        """
        return self._core.fraction_bits

    @property
    def bias(self) -> int:
        """The exponent bias, which is subtracted from the exponent field.

        Examples
        --------
        >>> en.Format("float16").bias
        15
        """
        return self._core.bias

    @property
    def bits(self) -> int:
        """The width of a value, with its sign.

        Examples
        --------
        >>> en.Format("float16").bits
        16
        """
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def overflow(self) -> str:
        """What a result that is too large becomes: "infinity", "nan" or "saturate".

        Examples
        --------
        >>> en.Format("float16").overflow, en.Format("float8_e4m3fn").overflow
        ('infinity', 'nan')
        """
        return self._core.overflow

    @property
    def least_positive(self) -> float:
        """The least value above zero, subnormals included.

        Examples
        --------
        >>> en.Format("float16").least_positive == 2**-24
        True
        """
        return self._core.least_positive

    @property
    def least_normal(self) -> float:
        """The least positive value that has the full precision.

        Examples
        --------
        >>> en.Format("float16").least_normal == 2**-14
        True
        """
        return self._core.least_normal

    @property
    def greatest(self) -> float:
        """The greatest finite value.

        Examples
        --------
        >>> en.Format("float16").greatest
        65504.0
        """
        return self._core.greatest

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of results: the format's own, else float32 or float64.

        Examples
        --------
        >>> en.Format("float16").dtype, en.Format("tf32").dtype
        (dtype('float16'), dtype('float32'))
        """
        own = getattr(ml_dtypes, self.name, None) or getattr(np, self.name, None)
        single = _native.Format.named("float32").contains(self._core)
        return np.dtype(own or (np.float32 if single else np.float64))

    def values(self, low: float | None = None, high: float | None = None) -> Array:
        """List the finite values in an interval.

        Parameters
        ----------
        low, high : float, optional
            The ends, both included. They may be any real numbers or infinite, and by default
            include all finite values.

        Returns
        -------
        ndarray
            The values, ascending. Zero appears once, as `+0`.

        Raises
        ------
        InputError
            If an end is NaN.
        LimitError
            If there are more than `2**28` values, as in all of float32.

        Examples
        --------
        >>> en.Format("float8_e5m2").values(1, 2).tolist()
        [1.0, 1.25, 1.5, 1.75, 2.0]
        """
        first = -math.inf if low is None else interval_end(low, "low", is_low=True)
        last = math.inf if high is None else interval_end(high, "high", is_low=False)
        return self._result(self._core.values(first, last))

    def round(self, x: ArrayLike, rounding: str = "nearest-even") -> Array:
        """Round numbers to the format.

        NaN stays NaN, and zero keeps its sign if the format has `-0`. A number that is too large
        becomes what `overflow` says, or the greatest finite value if the mode takes it toward zero
        or is "odd". An infinity becomes what `overflow` says in every mode.

        Parameters
        ----------
        x : array_like
            Real numbers. Large integers, fractions and decimals are rounded once, from their exact
            value.
        rounding : str
            "nearest-even", "nearest-away", "toward-zero", "up", "down" or "odd". "odd" rounds an
            inexact result to the neighbour whose last bit is 1.

        Returns
        -------
        ndarray
            Values of the format, shaped as `x`.

        Raises
        ------
        InputError
            If the mode is unknown, or `x` has a NaN and the format has none.

        Examples
        --------
        >>> fmt = en.Format("float16")
        >>> fmt.round([0.1, 2049, 1e6]).tolist()
        [0.0999755859375, 2048.0, inf]
        >>> fmt.round([2049, 1e6], rounding="toward-zero").tolist()
        [2048.0, 65504.0]
        """
        if (scalar := self._on_scalars("round", rounding, x)) is not None:
            return scalar
        limit_size(x, "x")
        job = partial(_native.round_packed, self._core, rounding)
        if (results := run_packed(job, x, np.dtype(np.float32), self.dtype)) is not None:
            return results
        numbers = as_doubles(x, "x", if_inexact=partial(self._core.round_ratio, rounding))
        if self._core.encoding == "finite":
            self._require(np.where(np.isnan(numbers), numbers, 0.0), "x")
        return self._result(self._core.compute("round", rounding, [numbers.ravel()]), numbers.shape)

    def add(self, a: ArrayLike, b: ArrayLike, rounding: str = "nearest-even") -> Array:
        """Compute `a + b`, and round it as `round` does.

        A NaN operand or opposite infinities produce NaN. Operands that cancel produce `+0`, or `-0`
        when rounding down.

        Parameters
        ----------
        a, b : array_like
            Values of the format. They broadcast together.
        rounding : str
            The mode, as for `round`.

        Returns
        -------
        ndarray
            The sums.

        Raises
        ------
        InputError
            If an operand is not a value of the format, or the shapes do not broadcast.

        Examples
        --------
        >>> en.Format("float16").add(2048, [1, 2, 3]).tolist()
        [2048.0, 2050.0, 2052.0]
        """
        return self._compute("add", rounding, a, b)

    def mul(self, a: ArrayLike, b: ArrayLike, rounding: str = "nearest-even") -> Array:
        """Compute `a * b`, and round it as `round` does.

        A NaN operand or zero times infinity produces NaN. A zero has the sign of the exact product,
        if the format has `-0`.

        Parameters
        ----------
        a, b : array_like
            Values of the format. They broadcast together.
        rounding : str
            The mode, as for `round`.

        Returns
        -------
        ndarray
            The products.

        Raises
        ------
        InputError
            If an operand is not a value of the format, or the shapes do not broadcast.

        Examples
        --------
        >>> en.Format("float16").mul([683, 0, 0], [3, -1, np.inf]).tolist()
        [2048.0, -0.0, nan]
        """
        return self._compute("mul", rounding, a, b)

    def fma(
        self, a: ArrayLike, b: ArrayLike, c: ArrayLike, rounding: str = "nearest-even"
    ) -> Array:
        """Compute `a * b + c` exactly, and round it once: a fused multiply-add.

        NaN, infinity and zero act as in `mul` and `add`, but the product alone cannot overflow.

        Parameters
        ----------
        a, b, c : array_like
            Values of the format. They broadcast together.
        rounding : str
            The mode, as for `round`.

        Returns
        -------
        ndarray
            The results.

        Raises
        ------
        InputError
            If an operand is not a value of the format, or the shapes do not broadcast.

        Examples
        --------
        >>> fmt = en.Format("float16")
        >>> float(fmt.fma(683, 3, -2048)), float(fmt.add(fmt.mul(683, 3), -2048))
        (1.0, 0.0)
        """
        return self._compute("fma", rounding, a, b, c)

    def next_up(self, x: ArrayLike) -> Array:
        """The next greater value of the format.

        Both zeros go to `least_positive`. `greatest` goes to infinity if the format has a bit
        pattern for that, even if it saturates. The top of the format and NaN stay as they are. A
        result of zero is `+0`.

        Parameters
        ----------
        x : array_like
            Values of the format.

        Returns
        -------
        ndarray
            Their upper neighbours.

        Raises
        ------
        InputError
            If a number is not a value of the format.

        Examples
        --------
        >>> en.Format("float16").next_up([2048, 65504, np.inf]).tolist()
        [2050.0, inf, inf]
        """
        return self._neighbours("next_up", x)

    def next_down(self, x: ArrayLike) -> Array:
        """The next smaller value of the format.

        Both zeros go to `-least_positive`. `-greatest` goes to minus infinity if the format has a
        bit pattern for that. The bottom of the format and NaN stay as they are. A result of zero is
        `+0`.

        Parameters
        ----------
        x : array_like
            Values of the format.

        Returns
        -------
        ndarray
            Their lower neighbours.

        Raises
        ------
        InputError
            If a number is not a value of the format.

        Examples
        --------
        >>> en.Format("float16").next_down([2048, np.inf]).tolist()
        [2047.0, 65504.0]
        """
        return self._neighbours("next_down", x)

    def to_bits(self, x: ArrayLike) -> Array:
        """Encode values as bit patterns.

        Every NaN has the same pattern. `-0` has its own, if the format has one for it.

        Parameters
        ----------
        x : array_like
            Values of the format.

        Returns
        -------
        ndarray
            The patterns, in the narrowest unsigned dtype that fits them.

        Raises
        ------
        InputError
            If a number is not a value of the format.

        Examples
        --------
        >>> [hex(bits) for bits in en.Format("float16").to_bits([1, -0.0, np.inf, np.nan])]
        ['0x3c00', '0x8000', '0x7c00', '0x7e00']
        """
        scalar = self._core.encode_scalar(x, self._as_patterns) if self._is_scalar(x) else None
        if scalar is not None:
            return scalar
        values = self._held(x, "x")
        return self._as_patterns(self._core.encode(values.ravel())).reshape(values.shape)

    def from_bits(self, bits: ArrayLike) -> Array:
        """Decode bit patterns. A NaN loses its sign and payload.

        Parameters
        ----------
        bits : array_like of int
            The patterns, unsigned or in two's complement.

        Returns
        -------
        ndarray
            Their values.

        Raises
        ------
        InputError
            If an integer does not fit the format's width.

        Examples
        --------
        >>> en.Format("float16").from_bits([0x3C00, 0x8000, 0x7C01]).tolist()
        [1.0, -0.0, nan]
        """
        if type(bits) is int and 0 <= bits < 2**self.bits:
            return self._core.decode_scalar(bits, self._as_scalar)
        limit_size(bits, "bits")
        patterns = as_unsigned(bits, "bits", self.bits, signed_too=True)
        return self._result(self._core.decode(patterns.ravel()), patterns.shape)

    def _on_scalars(self, operation: str, rounding: str, *operands: object) -> Array | None:
        """The quick way for single numbers. None for anything else, and for a bad operand."""
        expect(rounding, str, "rounding", "a string")
        if all(map(self._is_scalar, operands)):
            return self._core.on_scalars(operation, rounding, operands, self._as_scalar)
        return None

    def _is_scalar(self, x: Any) -> bool:
        """Whether it is one number that float64 is sure to represent."""
        if (kind := type(x)) in (float, np.float64, np.float32, self.dtype.type):
            return True
        if kind is int:
            return bool(abs(x) < 2**53)
        return kind is np.ndarray and not x.ndim and x.dtype == self.dtype

    @cached_property
    def _as_scalar(self) -> Callable[[float], Array]:
        return partial(np.array, dtype=self.dtype)

    @cached_property
    def _as_patterns(self) -> Callable[[int | Array], Array]:
        return partial(np.array, dtype=np.min_scalar_type(2**self.bits - 1))

    def _neighbours(self, operation: str, x: ArrayLike) -> Array:
        if (scalar := self._on_scalars(operation, "nearest-even", x)) is not None:
            return scalar
        values, up = self._held(x, "x"), operation == "next_up"
        return self._result(self._core.neighbours(values.ravel(), up), values.shape)

    def _compute(self, operation: str, rounding: str, *operands: ArrayLike) -> Array:
        if (scalar := self._on_scalars(operation, rounding, *operands)) is not None:
            return scalar
        limit_numbers(_broadcast_size(map(shape_of, operands)), "the result would have")
        held = [self._held(values, name) for name, values in zip("abc", operands, strict=False)]
        try:
            arrays = np.broadcast_arrays(*held)
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in held)
            raise InputError(f"operands of shapes {shapes} do not broadcast together") from None
        results = self._core.compute(operation, rounding, [array.flatten() for array in arrays])
        return self._result(results, arrays[0].shape)

    def _held(self, values: object, name: str) -> Doubles:
        doubles = as_doubles(values, name)
        # An array of the format's own dtype contains only its values, so it needs no check.
        is_own = isinstance(values, np.ndarray) and values.dtype.type.__name__ == self.name
        return doubles if is_own else self._require(doubles, name)

    def _require(self, values: Doubles, name: str) -> Doubles:
        self._core.require(values.ravel(), partial(place, name, values.shape))
        return values

    def _result(self, values: Doubles, shape: tuple[int, ...] | None = None) -> Array:
        return convert(values if shape is None else values.reshape(shape), self.dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Format) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __getstate__(self) -> tuple[int, int, str, str, int]:
        return self.exponent_bits, self.fraction_bits, self._core.encoding, self.overflow, self.bias

    def __setstate__(self, fields: tuple[Any, ...]) -> None:
        # A pickle of the first release has no bias.
        whole: tuple[Any, ...] = (*fields, None)[:5]
        self._core = _native.Format(*whole)

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        overflow = "" if str(self) == self.name else ", overflow='saturate'"
        return f"Format({self.name!r}{overflow})"


def _broadcast_size(shapes: Iterable[tuple[int, ...]]) -> int:
    """Zero if the shapes do not broadcast. numpy's own function fails on the largest sizes."""
    axes = [set(axis) - {1} for axis in zip_longest(*map(reversed, shapes), fillvalue=1)]
    return math.prod(0 if len(axis) > 1 else max(axis, default=1) for axis in axes)
