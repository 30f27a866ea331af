"""Activations as they are implemented."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import as_count, as_path, expect
from .._base.arrays import Array, Doubles, as_number, as_unsigned, as_vector
from .._base.errors import InputError
from .._base.limits import limit_size
from .._base.packed import run_packed
from .capture import CapturedKernel, probe


class Activation:
    """An activation in one format. A name or a formula gives the correctly rounded function."""

    __module__ = "exactnet"
    _core: _native.Activation
    # For each member of the band, the function to call at inputs that were not recorded, if any.
    _kernels: tuple[CapturedKernel | None, ...]

    def __init__(self, name: str, fmt: FormatLike) -> None:
        expect(name, str, "name", "the name of an activation, such as 'gelu'")
        self._core, self._kernels = _native.Activation(name, Format(fmt)._core), (None,)

    @classmethod
    def _wrap(cls, core: _native.Activation, kernels: Sequence[CapturedKernel | None] = ()) -> Self:
        self = cls.__new__(cls)
        self._core, self._kernels = core, tuple(kernels) or (None,) * core.member_count()
        return self

    @classmethod
    def from_formula(cls, formula: str, fmt: FormatLike) -> Self:
        """The real function of `x` that the text describes, correctly rounded.

        The text has Python's syntax, as in `"x * sigmoid(1.702 * x)"`, and is parsed, never run.
        Decimals are exact. The result is NaN where the function is undefined, and at an infinity
        unless its limit there can be derived. An input whose rounding cannot be settled raises
        `LimitError`: up to 16 bits here, and in wider formats when that input is met.
        """
        expect(formula, str, "formula", "text, such as 'x * sigmoid(1.702 * x)'")
        return cls._wrap(_native.Activation.from_formula(formula, Format(fmt)._core))

    @classmethod
    def capture(
        cls,
        fn: Callable[[Any], Any],
        fmt: FormatLike,
        framework: str | None = None,
        device: Any = None,
    ) -> Self:
        """What `fn` really returns, on arrays of several lengths, offsets and strides.

        Where these differ, the result is a band. Up to 16 bits it is a table of every input.
        In wider formats it keeps `fn`, and calls it for the inputs that a job needs.
        """
        fmt = Format(fmt)
        x, members = probe(fn, fmt, framework, device)
        return cls.any_of(*(cls._of_pairs(x, y, fmt, kernel) for kernel, y in members))

    @classmethod
    def from_table(cls, bits: ArrayLike, fmt: FormatLike) -> Self:
        """`bits[i]` is the bit pattern of the result for the input with bit pattern `i`."""
        fmt = Format(fmt)
        patterns = as_unsigned(bits, "bits", fmt.bits, signed_too=True)
        if patterns.ndim != 1:
            raise InputError(f"bits has shape {patterns.shape}; a table is one-dimensional")
        return cls._wrap(_native.Activation.from_table(patterns, fmt._core))

    @classmethod
    def from_pairs(cls, x: ArrayLike, y: ArrayLike, fmt: FormatLike) -> Self:
        """An implementation that gave `y` at `x`. It is known at these inputs only.

        An input that has several results makes a band.
        """
        inputs, results = as_vector(x, "x"), as_vector(y, "y")
        if len(inputs) != len(results):
            raise InputError(f"x has {len(inputs)} values but y has {len(results)}")
        return cls._of_pairs(inputs, results, Format(fmt), None)

    @classmethod
    def _of_pairs(cls, x: Doubles, y: Doubles, fmt: Format, kernel: CapturedKernel | None) -> Self:
        core = _native.Activation.from_pairs(x, y, fmt._core, kernel)
        return cls._wrap(core, [kernel if core.is_sampled() else None] * core.member_count())

    @classmethod
    def _from_bytes(cls, contents: bytes) -> Self:
        return cls._wrap(_native.Activation.from_bytes(contents))

    @classmethod
    def any_of(cls, *activations: "Activation") -> Self:
        """A band: each use may return what any of these returns. It evaluates as the first."""
        cores = [expect(each, Activation, "a member of a band")._core for each in activations]
        kernels = [kernel for each in activations for kernel in each._kernels]
        return cls._wrap(_native.Activation.any_of(cores), kernels)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        fmt: "FormatLike | None" = None,
        key: str | None = None,
        *,
        bits: bool = False,
        header: bool | None = None,
        columns: Iterable[str | int] | None = None,
    ) -> Self:
        """Read a saved activation, or that of a saved network.

        Given `fmt`, it also reads rows of input and result, and whole tables of bit patterns in
        `.npy` and `.npz` files. `key` chooses among the arrays of a file. Unsigned integers of
        the format's width are bit patterns, and with `bits` all integers are. `header` and
        `columns` are as for `read_table`.
        """
        from .._io.kernel_files import load_activation

        return load_activation(cls, as_path(path), fmt, key, bits, header, columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds results, and never a function."""
        _native.save(as_path(path), self._core.to_bytes())

    def with_infinities(self, at_negative: float, at_positive: float) -> Self:
        """The same activation, but with these results at -inf and inf. They may be NaN."""
        if any(self._kernels):
            raise InputError("a captured function decides its own results at the infinities")
        ends = as_number(at_negative, "at_negative"), as_number(at_positive, "at_positive")
        return self._wrap(self._core.with_infinities(*ends))

    def perturbed(
        self, ulps: int, how: str = "random", seed: int = 0, *, exact_zero: bool = True
    ) -> Self:
        """An implementation within `ulps` steps of this one: "random", "up", "down" or "flatten".

        Finite results stay finite, and with `exact_zero`, zeros stay zero.
        """
        tolerance = _native.Tolerance(self._core, as_count(ulps, "ulps"), bool(exact_zero), True)
        how, seed = expect(how, str, "how", "a name"), as_count(seed, "seed", most=2**64 - 1)
        return self._wrap(tolerance.perturbed(how, seed))

    @cached_property
    def format(self) -> Format:
        return Format._wrap(self._core.format())

    @property
    def name(self) -> str | None:
        """The name or the formula that this rounds correctly; None for a table or a band."""
        return self._core.function()

    @cached_property
    def members(self) -> tuple["Activation", ...]:
        """The implementations in the band, or just this one."""
        if len(self._kernels) == 1:
            return (self,)
        return tuple(self._wrap(self._core.only(i), [k]) for i, k in enumerate(self._kernels))

    def disagreements(self) -> Array:
        """The inputs at which members differ, ascending. Above 16 bits, among those recorded."""
        return self.format._result(self._core.disagreements())

    def __call__(self, x: ArrayLike) -> Array:
        fmt = self.format
        if fmt._is_scalar(x) and (scalar := self._core.on_scalar(x, fmt._as_scalar)) is not None:
            return scalar
        limit_size(x, "x")
        job = partial(_native.activate_packed, self._core)
        if (results := run_packed(job, x, self.format.dtype, self.format.dtype)) is not None:
            return results
        values = self.format._held(x, "x")
        return self.format._result(self._core.apply(values.ravel()), values.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.name and not self._core.chooses_infinities():
            return Activation, (self.name, self.format)
        if not any(self._kernels):
            return Activation._from_bytes, (self._core.to_bytes(),)
        if samples := len(self.members) == 1 and self._core.samples():
            return Activation._of_pairs, (*samples, self.format, *self._kernels)
        return Activation.any_of, self.members

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        if self.name and not self._core.chooses_infinities():
            return f"Activation({self.name!r}, {self.format!r})"
        if len(self.members) == 1 or not (self.format.bits <= 16 or self._core.is_sampled()):
            return f"<Activation: {self} in {self.format}>"
        inputs = self.disagreements().astype(np.float64)
        span = f", from {inputs[0]} to {inputs[-1]}" if len(inputs) else ""
        return (
            f"<Activation: {self} in {self.format}, which differ at {len(inputs):,} inputs{span}>"
        )


def activation_core(activation: object) -> _native.Activation:
    return expect(activation, Activation, "activation")._core
