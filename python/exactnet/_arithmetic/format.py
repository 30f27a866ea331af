"""Floating-point formats and their arithmetic."""

import math
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, Self, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _native
from .._base.arguments import as_count, expect, wrong_type
from .._base.arrays import Array, Doubles, as_doubles, as_unsigned, convert, interval_end, place
from .._base.errors import ArgumentTypeError, InputError
from .._base.limits import limit_numbers, limit_size, shape_of
from .._base.packed import run_packed

FormatLike: TypeAlias = "Format | DTypeLike"


class Format:
    """A binary floating-point format that rounds to nearest, ties to even.

    Give a name, an alias or a dtype, or else the two field widths of an IEEE-style format.
    Formats without infinities take `overflow="nan"` or `"saturate"`.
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
    ) -> None:
        if name is not None and exponent_bits is None and fraction_bits is None:
            core = name._core if isinstance(name, Format) else _native.Format.named(_name_of(name))
        elif name is None and exponent_bits is not None and fraction_bits is not None:
            exponent_bits = as_count(exponent_bits, "exponent_bits")
            fraction_bits = as_count(fraction_bits, "fraction_bits")
            core = _native.Format(exponent_bits, fraction_bits, "ieee", "infinity")
        else:
            raise ArgumentTypeError("give a format's name, or both exponent_bits and fraction_bits")
        if overflow is not None:
            expect(overflow, str, "overflow", "a name")
            core = _native.Format(core.exponent_bits, core.fraction_bits, core.encoding, overflow)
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

    def round(self, x: ArrayLike) -> Array:
        """The nearest values. Integers, fractions and decimals are rounded once, like floats."""
        limit_size(x, "x")
        job = partial(_native.round_packed, self._core)
        if (results := run_packed(job, x, np.dtype(np.float32), self.dtype)) is not None:
            return results
        numbers = as_doubles(x, "x", if_inexact=self._core.round_ratio)
        if self._core.encoding == "finite":
            self._require(np.where(np.isnan(numbers), numbers, 0.0), "x")
        return self._result(self._core.compute("round", [numbers.ravel()]), numbers.shape)

    def add(self, a: ArrayLike, b: ArrayLike) -> Array:
        return self._compute("add", a=a, b=b)

    def mul(self, a: ArrayLike, b: ArrayLike) -> Array:
        return self._compute("mul", a=a, b=b)

    def fma(self, a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Array:
        """`a * b + c`, rounded once."""
        return self._compute("fma", a=a, b=b, c=c)

    def next_up(self, x: ArrayLike) -> Array:
        """The next greater values. The top of the format and NaN stay as they are."""
        values = self._held(x, "x")
        return self._result(self._core.neighbours(values.ravel(), up=True), values.shape)

    def next_down(self, x: ArrayLike) -> Array:
        """The next lesser values. The bottom of the format and NaN stay as they are."""
        values = self._held(x, "x")
        return self._result(self._core.neighbours(values.ravel(), up=False), values.shape)

    def to_bits(self, x: ArrayLike) -> Array:
        """Bit patterns, in the narrowest unsigned dtype. Every NaN gives the one quiet NaN."""
        values = self._held(x, "x")
        unsigned = np.min_scalar_type(2**self.bits - 1)
        return self._core.encode(values.ravel()).astype(unsigned).reshape(values.shape)

    def from_bits(self, bits: ArrayLike) -> Array:
        """The values of bit patterns, given as unsigned or signed integers."""
        limit_size(bits, "bits")
        patterns = as_unsigned(bits, "bits", self.bits, signed_too=True)
        return self._result(self._core.decode(patterns.ravel()), patterns.shape)

    def _compute(self, operation: str, **operands: ArrayLike) -> Array:
        limit_numbers(_broadcast_size(map(shape_of, operands.values())), "the result would have")
        held = [self._held(values, name) for name, values in operands.items()]
        try:
            arrays = np.broadcast_arrays(*held)
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in held)
            raise InputError(f"operands of shapes {shapes} do not broadcast together") from None
        results = self._core.compute(operation, [array.flatten() for array in arrays])
        return self._result(results, arrays[0].shape)

    def _held(self, values: object, name: str) -> Doubles:
        return self._require(as_doubles(values, name), name)

    def _require(self, values: Doubles, name: str) -> Doubles:
        self._core.require(values.ravel(), partial(place, name, values.shape))
        return values

    def _result(self, values: Doubles, shape: tuple[int, ...] | None = None) -> Array:
        return convert(values if shape is None else values.reshape(shape), self.dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Format) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __getstate__(self) -> tuple[int, int, str, str]:
        return self.exponent_bits, self.fraction_bits, self._core.encoding, self.overflow

    def __setstate__(self, fields: tuple[int, int, str, str]) -> None:
        self._core = _native.Format(*fields)

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        overflow = "" if str(self) == self.name else ", overflow='saturate'"
        return f"Format({self.name!r}{overflow})"


def _broadcast_size(shapes: Iterable[tuple[int, ...]]) -> int:
    """Zero if the shapes do not broadcast. numpy's own function fails on the largest sizes."""
    axes = [set(axis) - {1} for axis in zip_longest(*map(reversed, shapes), fillvalue=1)]
    return math.prod(0 if len(axis) > 1 else max(axis, default=1) for axis in axes)


def _name_of(spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    if type(spec).__module__ == "torch":
        return str(spec).removeprefix("torch.")
    if isinstance(spec, type | np.dtype):
        return np.dtype(spec).name
    raise wrong_type(spec, "a format", "a name such as 'float16', a dtype or a Format")
