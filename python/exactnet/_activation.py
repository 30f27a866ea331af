"""Activations as they are implemented."""

from functools import cached_property
from typing import Any, Self

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, as_number, as_unsigned
from ._errors import InputError, expect
from ._format import Format, FormatLike


class Activation:
    """An activation in one format. By name, it is the correctly rounded real function."""

    _core: _native.Activation

    def __init__(self, name: str, fmt: FormatLike) -> None:
        expect(name, str, "name", "the name of an activation, such as 'gelu'")
        self._core = _native.Activation(name, Format(fmt)._core)

    @classmethod
    def _wrap(cls, core: _native.Activation) -> Self:
        self = cls.__new__(cls)
        self._core = core
        return self

    @classmethod
    def from_table(cls, bits: ArrayLike, fmt: FormatLike) -> Self:
        """`bits[i]` is the bit pattern of the result for the input with bit pattern `i`."""
        fmt = Format(fmt)
        patterns = as_unsigned(bits, "bits", fmt.bits, signed_too=True)
        if patterns.ndim != 1:
            raise InputError(f"bits has shape {patterns.shape}; a table is one-dimensional")
        return cls._wrap(_native.Activation.from_table(patterns, fmt._core))

    @classmethod
    def any_of(cls, *activations: "Activation") -> Self:
        """A band: each use may return what any of these returns. It evaluates as the first."""
        cores = [expect(each, Activation, "a member of a band")._core for each in activations]
        return cls._wrap(_native.Activation.any_of(cores))

    def with_infinities(self, at_negative: float, at_positive: float) -> Self:
        """The same activation, but with these results at -inf and inf. They may be NaN."""
        ends = as_number(at_negative, "at_negative"), as_number(at_positive, "at_positive")
        return self._wrap(self._core.with_infinities(*ends))

    @cached_property
    def format(self) -> Format:
        return Format._wrap(self._core.format())

    @property
    def name(self) -> str | None:
        """The function that this rounds correctly; None for a table or a band."""
        first, *others = self._core.names()
        return None if others else first

    @property
    def members(self) -> tuple["Activation", ...]:
        """The implementations in the band, or just this one."""
        count = len(self._core.names())
        return (
            (self,) if count == 1 else tuple(self._wrap(self._core.only(i)) for i in range(count))
        )

    def _bits(self, member: int) -> Array:
        table = self._core.table(member)
        assert table is not None
        return self.format.to_bits(table)

    def __call__(self, x: ArrayLike) -> Array:
        values = self.format._held(x, "x")
        return self.format._result(self._core.apply(values.ravel()), values.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.name and (ends := self._core.at_infinity()):
            return Activation.with_infinities, (Activation(self.name, self.format), *ends)
        if self.name:
            return Activation, (self.name, self.format)
        if len(members := self.members) > 1:
            return Activation.any_of, members
        return Activation.from_table, (self._bits(0), self.format)

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        if self.name and not self._core.at_infinity():
            return f"Activation({self.name!r}, {self.format!r})"
        return f"<Activation: {self} in {self.format}>"


def activation_core(activation: object) -> _native.Activation:
    return expect(activation, Activation, "activation")._core
