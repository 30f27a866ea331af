"""Activations as they are implemented."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.format import Format, FormatLike
from .._base.arguments import as_count, as_path, expect, wrong_type
from .._base.arrays import Array, Doubles, as_number, as_unsigned, as_vector
from .._base.errors import InputError
from .._base.limits import limit_size
from .._base.packed import run_packed
from .capture import CapturedKernel, probe


class Activation:
    """An activation function in one format, with a definite result at each input.

    A name or a formula means the real function, *correctly rounded*: each result is the value of
    the format nearest to the true one. At an infinity it is the function's limit. It is NaN at NaN,
    and where the function or its limit is undefined. But the logarithms, "rsqrt", "reciprocal" and
    "erfinv" return an infinity at a pole, as IEEE 754 says.

    Real kernels are seldom correctly rounded, so `capture`, `from_table`, `from_pairs` and `load`
    record what one returns. A recording that lacks some inputs is called *sampled*. A *band* is
    several implementations, its *members*, and a proof for it covers any mixture of them.

    Parameters
    ----------
    name : str
        A name such as "relu", "gelu" or "softplus", or a formula as for `from_formula`.
    fmt : Format
        The format of inputs and results.

    Raises
    ------
    InputError
        If the text is neither a name nor a formula, or if the function is undefined at some value
        and the format has no NaN.
    LimitError
        As for `from_formula`.

    Examples
    --------
    >>> sigmoid = en.Activation("sigmoid", "float16")
    >>> sigmoid([-np.inf, 0, 1, np.nan]).tolist()
    [0.0, 0.5, 0.73095703125, nan]
    """

    __module__ = "exactnet"
    _core: _native.Activation
    # For each member of the band, the function to call at inputs that were not recorded, if any.
    _kernels: tuple[CapturedKernel | None, ...]

    def __init__(self, name: str, fmt: FormatLike) -> None:
        expect(
            name, str, "name", "a string such as 'gelu' (for a function, use Activation.capture)"
        )
        self._core, self._kernels = _native.Activation(name, Format(fmt)._core), (None,)

    @classmethod
    def _wrap(cls, core: _native.Activation, kernels: Sequence[CapturedKernel | None] = ()) -> Self:
        self = cls.__new__(cls)
        self._core, self._kernels = core, tuple(kernels) or (None,) * core.member_count()
        return self

    @classmethod
    def from_formula(cls, formula: str, fmt: FormatLike) -> Self:
        """The real function that a formula describes, correctly rounded.

        The result is NaN where the function is undefined, as at `1 / 0`. At an infinity it is the
        limit if that can be derived, and otherwise NaN, which `with_infinities` can replace.

        Parameters
        ----------
        formula : str
            An expression in `x` with Python's syntax, which is parsed and never run. It may have
            decimals, which are exact, `pi`, `+ - * / **`, `abs`, `min`, `max`,
            `where(a < b, c, d)`, `erfc`, and calls of any named activation, as in `gelu(2 * x)`.
        fmt : Format
            The format of inputs and results.

        Returns
        -------
        Activation
            Its `name` is the formula.

        Raises
        ------
        InputError
            If the formula has a mistake, whose place the message marks, or if it is undefined at
            some value and the format has no NaN.
        LimitError
            If it is too long or too deeply nested, or the rounding of some result cannot be
            settled. Above 16 bits, the last is raised only when that result is needed.

        Examples
        --------
        >>> act = en.Activation.from_formula("x / (1 + x)", "float16")
        >>> act([3, -1, np.inf]).tolist()
        [0.75, nan, 1.0]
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
        """Record the results of a library's kernel, including NaN and infinities.

        A kernel's result can depend on an element's place in its array, so it is run on arrays of
        several lengths, offsets and strides. Up to 16 bits it is run at every input. In wider
        formats the activation is sampled: it keeps `fn`, and calls it for the inputs that a job
        needs.

        Parameters
        ----------
        fn : callable
            Takes a one-dimensional array of the format's dtype, and returns one of the same shape
            and dtype.
        fmt : Format
            The format of inputs and results.
        framework : str, optional
            The kind of array that `fn` gets: "numpy", "torch" or "jax". The functions of PyTorch
            and JAX are recognised, and others get numpy's.
        device : optional
            The framework's device for those arrays, such as "cuda".

        Returns
        -------
        Activation
            A band, if the arrays produced different results.

        Raises
        ------
        CaptureError
            If `fn` raises, changes its input, or returns another shape or dtype.
        InputError
            If the framework is unknown, or a result is not a value of the format.

        Examples
        --------
        >>> kernel = en.Activation.capture(lambda x: x * x, "float8_e5m2")
        >>> kernel([3, 256]).tolist()
        [8.0, inf]
        """
        fmt = Format(fmt)
        x, members = probe(fn, fmt, framework, device)
        return cls.any_of(*(cls._of_pairs(x, y, fmt, kernel) for kernel, y in members))

    @classmethod
    def from_table(cls, bits: ArrayLike, fmt: FormatLike) -> Self:
        """Make an activation from its result at every bit pattern.

        The table also decides the results at NaN, at the infinities and at each zero. Every NaN
        input uses the entry at the pattern that `Format.to_bits` returns for NaN.

        Parameters
        ----------
        bits : array_like of int
            `bits[i]` is the bit pattern of the result at the input with pattern `i`.
        fmt : Format
            A format of at most 16 bits.

        Returns
        -------
        Activation
            The activation that the table defines.

        Raises
        ------
        InputError
            If the format is wider, or the table does not have `2**fmt.bits` patterns of it.

        Examples
        --------
        Clearing the sign bit gives the absolute value:

        >>> act = en.Activation.from_table(np.arange(256) & 0x7F, "float8_e5m2")
        >>> act([-2, -np.inf]).tolist()
        [2.0, inf]
        """
        fmt = Format(fmt)
        patterns = as_unsigned(bits, "bits", fmt.bits, signed_too=True)
        if patterns.ndim != 1:
            raise InputError(f"bits has shape {patterns.shape}; a table is one-dimensional")
        return cls._wrap(_native.Activation.from_table(patterns, fmt._core))

    @classmethod
    def from_pairs(cls, x: ArrayLike, y: ArrayLike, fmt: FormatLike) -> Self:
        """Make an activation from inputs and the results that a kernel returned for them.

        Both may contain NaN and infinities. Unless they are listed, `-0` acts as `+0` and NaN maps
        to NaN. Asking for the result at any other input raises `InputError`.

        Parameters
        ----------
        x, y : array_like
            The inputs and their results, one-dimensional and equally long.
        fmt : Format
            The format of both.

        Returns
        -------
        Activation
            Sampled, unless every input is listed. A band, if an input has several results.

        Raises
        ------
        InputError
            If there is no pair, the lengths differ, or a number is not a value of the format.

        Examples
        --------
        >>> act = en.Activation.from_pairs([0, 1], [0.5, 0.75], "float16")
        >>> act([1, -0.0]).tolist()
        [0.75, 0.5]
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
        """Make a band: each use of the activation may follow any of several implementations.

        One proof then covers them all, such as a CPU's kernel and a GPU's.

        Parameters
        ----------
        *activations : Activation
            The members. A band among them contributes all of its members.

        Returns
        -------
        Activation
            The band. Calling it returns the results of its first member.

        Raises
        ------
        InputError
            If there are none, or their formats differ.

        Examples
        --------
        >>> exact = en.Activation("tanh", "float16")
        >>> band = en.Activation.any_of(exact, exact.perturbed(1, "up"))
        >>> [float(member(np.inf)) for member in band.members]
        [1.0, 1.0009765625]
        """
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
        round: bool = False,
        bits: bool = False,
        header: bool | None = None,
        columns: Iterable[str | int] | None = None,
        decimal: str | None = None,
    ) -> Self:
        """Read an activation from a file.

        Parameters
        ----------
        path : str or path
            A file from `Activation.save` or `Network.save`. Given `fmt`, it may also be a table
            with an input and a result in each row, as for `from_pairs`, or a `.npy` or `.npz` file
            with the array that `from_table` takes.
        fmt : Format, optional
            The format of inputs and results. Not needed for a saved activation.
        key : str, optional
            The array to read, if the file has several.
        round : bool
            Whether to round numbers to the format, as for `read_table`.
        bits : bool
            Whether all integers are bit patterns. Arrays of unsigned integers of the format's width
            always are.
        header, columns, decimal : optional
            As for `read_table`.

        Returns
        -------
        Activation
            What the file records.

        Raises
        ------
        InputError
            If the file is damaged, is in a format other than `fmt`, or needs `fmt` or `key`.
        OSError
            If it cannot be opened.

        Examples
        --------
        >>> np.savez("kernels.npz", absolute=np.arange(256, dtype=np.uint8) & 0x7F)
        >>> float(en.Activation.load("kernels.npz", "float8_e5m2", key="absolute")(-3))
        3.0
        """
        from .._io.kernel_files import load_activation

        return load_activation(cls, as_path(path), fmt, key, round, bits, header, columns, decimal)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the activation to a safetensors file.

        The file never contains code. So a kernel that was captured above 16 bits is saved with only
        its results at the inputs that `capture` tried, and not those of later calls.

        Parameters
        ----------
        path : str or path
            The file to write.

        Raises
        ------
        OSError
            If it cannot be written.

        Examples
        --------
        >>> en.Activation("gelu", "float16").save("gelu.safetensors")
        >>> en.Activation.load("gelu.safetensors")
        Activation('gelu', Format('float16'))
        """
        _native.save(as_path(path), self._core.to_bytes())

    def with_infinities(self, at_negative: float, at_positive: float) -> Self:
        """Replace the results at the two infinities.

        Kernels differ there, and these results decide whether an overflow spoils a network's
        output.

        Parameters
        ----------
        at_negative, at_positive : float
            The results at minus and plus infinity: values of the format, infinities or NaN.

        Returns
        -------
        Activation
            A new activation, with the same results at all other inputs.

        Raises
        ------
        InputError
            If the format has no infinities or lacks one of the results, or if this is a kernel that
            was captured above 16 bits.

        Examples
        --------
        >>> sin = en.Activation("sin", "float16")
        >>> float(sin(np.inf)), float(sin.with_infinities(0, 0)(np.inf))
        (nan, 0.0)
        """
        if any(self._kernels):
            raise InputError("a captured function's results at the infinities cannot be replaced")
        ends = as_number(at_negative, "at_negative"), as_number(at_positive, "at_positive")
        return self._wrap(self._core.with_infinities(*ends))

    def within(self, k: int) -> Self:
        """Make the band of every implementation that is at most `k` steps from this one.

        A step goes from one value of the format to the next. Each use of the activation may have a
        different error, but a finite result stays finite. There is no error in two places, where
        real kernels have none:

        - At zero, if the result there is zero.
        - At large inputs of either sign, if all results from there on are one constant or are their
          inputs. That is from a magnitude of 32 in float16 and from 128 in bfloat16, with the
          infinity. In general it is from the first power of two, 32 or more, where `x * exp(-x)`
          rounds to zero.

        Kernels of gated functions, such as GELU, Swish and Mish, multiply an infinity by zero. So
        at the infinities the band allows just the exact result and NaN, if the results there are
        zero and infinity and some result is negative.

        Parameters
        ----------
        k : int
            The most steps by which a result may be off.

        Returns
        -------
        Activation
            The band. Its `members` are this activation, the lower edge and the upper edge, and it
            also contains every value between them. So does any band that `any_of` makes of it.

        Raises
        ------
        InputError
            If the activation has no name or formula, or its format has more than 16 bits.

        Examples
        --------
        >>> band = en.Activation("tanh", "float16").within(2)
        >>> [member([0, 8, 32]).tolist() for member in band.members]
        [[0.0, 1.0, 1.0], [0.0, 0.9990234375, 1.0], [0.0, 1.001953125, 1.0]]
        """
        return self._wrap(self._core.within(as_count(k, "k")))

    def includes(self, kernel: "Activation") -> bool:
        """Whether this activation allows each of a kernel's results, at every input.

        A proof for this activation then covers the kernel. The two zeros count as one result,
        and so do all NaNs.

        Parameters
        ----------
        kernel : Activation
            The kernel, such as one from `capture`. It may be a band.

        Returns
        -------
        bool
            False if any of its results is not allowed.

        Raises
        ------
        InputError
            If the formats differ or have more than 16 bits, or one of the two is sampled.

        Examples
        --------
        >>> tanh = en.Activation("tanh", "float16")
        >>> tanh.within(2).includes(tanh.within(1)), tanh.includes(tanh.within(1))
        (True, False)
        """
        return self._core.includes(expect(kernel, Activation, "kernel")._core)

    def perturbed(
        self, ulps: float, how: str = "random", seed: int = 0, *, exact_zero: bool = True
    ) -> Self:
        """Make a less accurate implementation, to see what a bounded error can do.

        A finite result stays finite, and NaN stays NaN. An infinity counts as one step beyond the
        greatest finite value, so it may become finite. A band is taken as its first member.

        Parameters
        ----------
        ulps : int or float
            An int is the most steps, from one value of the format to the next, by which a result
            moves. A float, such as 1.5, is its greatest error in ulps of the real function's value.
            No result is chosen whose error comes within `2**-14` ulps of that.
        how : str
            "random", "up", "down", or "flatten", which repeats each result for as long as the bound
            allows.
        seed : int
            The seed for "random".
        exact_zero : bool
            Whether a result of zero stays zero.

        Returns
        -------
        Activation
            A table of the new results.

        Raises
        ------
        InputError
            If the format has more than 16 bits, the activation is sampled, or `how` is unknown. Or
            if `ulps` is a float below 0.5, or a float and the activation has no name or formula.

        Examples
        --------
        >>> en.Activation("relu", "float16").perturbed(1, "up")([-1, 2048, np.inf]).tolist()
        [0.0, 2050.0, inf]
        """
        tolerance = native_tolerance(self, ulps, exact_zero, True)
        how, seed = expect(how, str, "how", "a name"), as_count(seed, "seed", most=2**64 - 1)
        return self._wrap(tolerance.perturbed(how, seed))

    @cached_property
    def format(self) -> Format:
        """The format of inputs and results.

        Examples
        --------
        >>> en.Activation("relu", np.float16).format
        Format('float16')
        """
        return Format._wrap(self._core.format())

    @property
    def name(self) -> str | None:
        """The name or formula of the real function. None for a recorded kernel or a band.

        Examples
        --------
        >>> en.Activation("gelu", "float16").name
        'gelu'
        """
        return self._core.function()

    @cached_property
    def members(self) -> tuple["Activation", ...]:
        """The implementations in a band. Any other activation is its own only member.

        Examples
        --------
        >>> relu = en.Activation("relu", "float16")
        >>> [member.name for member in relu.members]
        ['relu']
        """
        if len(self._kernels) == 1:
            return (self,)
        return tuple(self._wrap(self._core.only(i), [k]) for i, k in enumerate(self._kernels))

    def disagreements(self) -> Array:
        """List the inputs at which the members of a band return different results.

        The two zeros count as one result, and so do all NaNs. For a sampled activation, only the
        recorded inputs are compared.

        Returns
        -------
        ndarray
            The inputs, ascending, with NaN last. It is empty if there is only one member.

        Raises
        ------
        InputError
            If a band has more than 16 bits and no member is sampled. Use `audit` there.

        Examples
        --------
        >>> band = en.Activation.from_pairs([1, 2, 2], [1, 2, 3], "float16")
        >>> band.disagreements().tolist()
        [2.0]
        """
        return self.format._result(self._core.disagreements())

    def __call__(self, x: ArrayLike) -> Array:
        """Apply the activation, or the first member of a band, to each element.

        Parameters
        ----------
        x : array_like
            Values of the format, which may be NaN, infinite or `-0`.

        Returns
        -------
        ndarray
            The results, shaped as `x`, in the format's dtype.

        Raises
        ------
        InputError
            If a number is not a value of the format, or a sampled activation has neither a result
            for it nor a function to call.

        Examples
        --------
        >>> en.Activation("relu", "float16")([-1, -0.0, 2, np.inf]).tolist()
        [0.0, -0.0, 2.0, inf]
        """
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
        is_listed = self.format.bits <= 16 or self._core.is_sampled()
        if len(self.members) == 1 or self._core.is_filled() or not is_listed:
            return f"<Activation: {self} in {self.format}>"
        inputs = self.disagreements().astype(np.float64)
        span = f", from {inputs[0]} to {inputs[-1]}" if len(inputs) else ""
        return (
            f"<Activation: {self} in {self.format}, which differ at {len(inputs):,} inputs{span}>"
        )


def activation_core(activation: object) -> _native.Activation:
    return expect(activation, Activation, "activation")._core


def native_tolerance(
    reference: Activation, ulps: float, exact_zero: bool, at_infinity: bool
) -> _native.Tolerance:
    """An integer counts steps from the reference, and a float ulps from its real function."""
    core, assumptions = activation_core(reference), (bool(exact_zero), bool(at_infinity))
    if isinstance(ulps, float | np.floating):
        return _native.Tolerance.in_ulps(core, float(ulps), *assumptions)
    if not hasattr(ulps, "__index__"):
        raise wrong_type(ulps, "ulps", "an integer or a float")
    return _native.Tolerance(core, as_count(ulps, "ulps", most=2**32 - 1), *assumptions)
