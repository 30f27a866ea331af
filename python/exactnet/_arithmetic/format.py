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
    """A signed binary floating-point format with subnormals.

    Give a name, an alias, a dtype or gfloat's `FormatInfo`, or else the two field widths of an
    IEEE-style format. `bias` replaces the exponent's usual bias. Any format takes
    `overflow="saturate"`.

    Operations round to nearest, ties to even. Their `rounding` may also be "nearest-away",
    "toward-zero", "up", "down" or "odd".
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
        return self._core.name()

    @property
    def exponent_bits(self) -> int:
        return self._core.exponent_bits

    @property
    def fraction_bits(self) -> int:
        return self._core.fraction_bits

    @property
    def bias(self) -> int:
        """What the exponent field exceeds the exponent by."""
        return self._core.bias

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def overflow(self) -> str:
        """What a result that is too large becomes: "infinity", "nan" or "saturate"."""
        return self._core.overflow

    @property
    def least_positive(self) -> float:
        return self._core.least_positive

    @property
    def least_normal(self) -> float:
        return self._core.least_normal

    @property
    def greatest(self) -> float:
        """The greatest finite value."""
        return self._core.greatest

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of results: the format's own, else float32 or float64."""
        own = getattr(ml_dtypes, self.name, None) or getattr(np, self.name, None)
        single = _native.Format.named("float32").contains(self._core)
        return np.dtype(own or (np.float32 if single else np.float64))

    def values(self, low: float | None = None, high: float | None = None) -> Array:
        """The finite values from `low` to `high`, both included, ascending, with one zero."""
        first = -math.inf if low is None else interval_end(low, "low", is_low=True)
        last = math.inf if high is None else interval_end(high, "high", is_low=False)
        return self._result(self._core.values(first, last))

    def round(self, x: ArrayLike, rounding: str = "nearest-even") -> Array:
        """Values of the format. Integers, fractions and decimals are rounded once, like floats."""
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
        return self._compute("add", rounding, a, b)

    def mul(self, a: ArrayLike, b: ArrayLike, rounding: str = "nearest-even") -> Array:
        return self._compute("mul", rounding, a, b)

    def fma(
        self, a: ArrayLike, b: ArrayLike, c: ArrayLike, rounding: str = "nearest-even"
    ) -> Array:
        """`a * b + c`, rounded once."""
        return self._compute("fma", rounding, a, b, c)

    def next_up(self, x: ArrayLike) -> Array:
        """The next greater values. The top of the format and NaN stay as they are."""
        return self._neighbours("next_up", x)

    def next_down(self, x: ArrayLike) -> Array:
        """The next lesser values. The bottom of the format and NaN stay as they are."""
        return self._neighbours("next_down", x)

    def to_bits(self, x: ArrayLike) -> Array:
        """Bit patterns, in the narrowest unsigned dtype. Every NaN gives the one quiet NaN."""
        scalar = self._core.encode_scalar(x, self._as_patterns) if self._is_scalar(x) else None
        if scalar is not None:
            return scalar
        values = self._held(x, "x")
        return self._as_patterns(self._core.encode(values.ravel())).reshape(values.shape)

    def from_bits(self, bits: ArrayLike) -> Array:
        """The values of bit patterns, given as unsigned or signed integers."""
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
        """Whether it is one number that float64 is sure to hold."""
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
        # A dtype that is the format holds nothing else, which spares a large array the check.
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
