"""Finding what a black-box matrix product computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arithmetic.execution import Execution
from .._arithmetic.format import Format, FormatLike
from .._arithmetic.frameworks import Adapter, adapter_for
from .._base.arguments import as_count, as_flag, wrong_type
from .._base.arrays import Array, Doubles, as_array, as_doubles, convert
from .._base.errors import CaptureError, ExactnetError, InputError, LimitError, UnexplainedError
from .._base.text import show
from .matmul import matmul
from .product import format_of, holds_all

# The function is called hundreds of times, and the probes for a tree grow with its terms.
_MOST_ELEMENTS = 2**24
_MOST_TERMS = 2**15
# Fresh operands are drawn until this many elements have been compared, within these limits.
_FRESH_ELEMENTS = 4096
_FRESH_ROUNDS = range(4, 65)

_Operands = tuple[Doubles, Doubles, Doubles | None]


@dataclass(frozen=True, eq=False)
class Tile:
    """The elements of a matrix product that a kernel computes in the same way.

    Attributes
    ----------
    mask : ndarray of bool
        Shaped (m, n), and true at those elements.
    execution : Execution
        How they are computed.
    padding : int
        The number of zero terms to append to each sum before `execution` is applied. They stand for
        products that a kernel with FMA rounds by themselves.
    description : str
        The order and the arithmetic, in words.

    Examples
    --------
    >>> (tile,) = en.reveal_matmul(en.matmul, (2, 8, 2), "float32").tiles
    >>> tile.mask.tolist(), tile.execution.order, tile.padding
    ([[True, True], [True, True]], Order('left-to-right'), 0)
    """

    __module__ = "exactnet"
    mask: NDArray[np.bool_]
    execution: Execution
    padding: int
    description: str

    def _where(self) -> str:
        rows, columns, count = self.mask.any(axis=1), self.mask.any(axis=0), self.mask.sum()
        named = ("row", rows), ("column", columns)
        span = ", ".join(_ranges(name, chosen) for name, chosen in named if not chosen.all())
        if count < rows.sum() * columns.sum():
            return f"{count:,} elements" + (span and f" in {span}")
        return span or "every element"


@dataclass(frozen=True, eq=False, repr=False)
class RevealedMatmul:
    """A model of a matrix kernel, from `reveal_matmul`. Call it as you would the kernel.

    It holds for one shape, one layout in memory, one machine and one number of threads.

    Attributes
    ----------
    shape : tuple of int
        (m, k, n): `a` is (m, k) and `b` is (k, n).
    format : Format
        The format of the operands.
    result : Format
        The format that the kernel rounds its results to.
    dtype : numpy.dtype
        The dtype in which it returns them, which may be wider.
    has_bias : bool
        Whether it takes a bias.
    tiles : tuple of Tile
        The groups of elements that are computed in the same way.
    calls : int
        How often the kernel was called.

    Examples
    --------
    >>> model = en.reveal_matmul(en.matmul, (2, 8, 2), "float32")
    >>> model.shape, model.result, model.execution.order
    ((2, 8, 2), Format('float32'), Order('left-to-right'))
    """

    __module__ = "exactnet"
    shape: tuple[int, int, int]
    format: Format
    result: Format
    dtype: np.dtype[Any]
    has_bias: bool
    tiles: tuple[Tile, ...]
    calls: int

    @property
    def execution(self) -> Execution | None:
        """The `Execution` under which `matmul` gives every element, or None if there is none.

        Examples
        --------
        >>> en.reveal_matmul(en.matmul, (2, 8, 2), "float32").execution.order
        Order('left-to-right')
        """
        first, *others = self.tiles
        return None if others or first.padding else first.execution

    def __call__(self, a: ArrayLike, b: ArrayLike, bias: ArrayLike | None = None) -> Array:
        """Compute what the kernel would, by the model.

        NaN and infinity spread as in `matmul`. The kernel itself was not tried on them.

        Parameters
        ----------
        a, b : array_like
            Values of the format, shaped (m, k) and (k, n).
        bias : array_like, optional
            A value for each column, if the model has a bias. By default they are zero.

        Returns
        -------
        ndarray
            The product, shaped (m, n), in `dtype`.

        Raises
        ------
        InputError
            If a shape is not the model's, a number is not a value of the format, or a bias is given
            to a model without one.

        Examples
        --------
        >>> model = en.reveal_matmul(en.matmul, (1, 3, 1), "float32")
        >>> model([[2**24, 1, 1]], [[1], [1], [1]]).tolist()
        [[16777216.0]]
        """
        m, k, n = self.shape
        left, right = self.format._held(a, "a"), self.format._held(b, "b")
        if (left.shape, right.shape) != ((m, k), (k, n)):
            raise InputError(
                f"a has shape {left.shape} and b has shape {right.shape}; "
                f"this model is of {(m, k)} by {(k, n)}, and kernels differ from shape to shape"
            )
        if bias is not None and not self.has_bias:
            raise InputError("this model was revealed without a bias; reveal it with bias=True")
        biases = np.zeros(n) if bias is None else as_doubles(bias, "bias")
        if biases.shape != (n,):
            raise InputError(f"the bias has shape {biases.shape}; it must be {(n,)}")
        results = np.empty((m, n), self.dtype)
        for tile in self.tiles:
            rows, columns = tile.mask.any(axis=1), tile.mask.any(axis=0)
            x = np.pad(left[rows], [(0, 0), (0, tile.padding)])
            y = np.pad(right[:, columns], [(0, tile.padding), (0, 0)])
            own = biases[columns] if self.has_bias else None
            values = matmul(x, y, tile.execution, own, self.format, self.result)
            results[tile.mask] = convert(values, self.dtype)[tile.mask[np.ix_(rows, columns)]]
        return results

    def __repr__(self) -> str:
        return "<RevealedMatmul: " + "\n  ".join(self._lines()) + ">"

    def _lines(self) -> list[str]:
        formats = f"{self.format}" + (f" to {self.result}" if self.result != self.format else "")
        head = f"{' x '.join(map(str, self.shape))} in {formats}, from {self.calls:,} calls"
        return [head, *(f"{tile._where()}: {tile.description}" for tile in self.tiles)]

    def _differences(self, got: Doubles, operands: _Operands) -> str | None:
        ours = as_doubles(self(*operands), "the model's result")
        wrong = np.argwhere((ours != got) & ~(np.isnan(ours) & np.isnan(got)))
        if not len(wrong):
            return None
        row, column = wrong[0]
        tile = next(tile for tile in self.tiles if tile.mask[row, column])
        return (
            f"{len(wrong):,} of {got.size:,} elements differ. At ({row}, {column}) the function "
            f"gives {show(got[row, column])}, and the model ({tile.description}) gives "
            f"{show(ours[row, column])}"
        )


def reveal_matmul(
    fn: Callable[..., Any],
    shape: Sequence[int],
    fmt: FormatLike,
    bias: bool = False,
    framework: str | None = None,
    device: Any = None,
) -> RevealedMatmul:
    """Find out what a matrix kernel computes, to the bit, by calling it on chosen operands.

    The model is then replayed on fresh random operands, which is strong evidence and not a proof.
    Those operands are finite and not subnormal.

    Parameters
    ----------
    fn : callable
        `fn(a, b)`, which returns the product. It is called some hundreds of times or more.
    shape : tuple of int
        (m, k, n): `a` is (m, k) and `b` is (k, n). Kernels differ from shape to shape.
    fmt : Format
        The format of the operands.
    bias : bool
        Whether the call is `fn(a, b, bias)`, with a bias for each column.
    framework : str, optional
        The kind of array that `fn` gets: "numpy", "torch" or "jax". The functions of PyTorch and
        JAX are recognised, and others get numpy's.
    device : optional
        The framework's device for those arrays, such as "cuda".

    Returns
    -------
    RevealedMatmul
        The model. Print it to see the order and the arithmetic of each part of the result.

    Raises
    ------
    UnexplainedError
        If no model fits: the function varies from call to call, compensates, mixes precisions or
        never loses a bit.
    CaptureError
        If it raises, or returns the wrong shape.
    LimitError
        If `k` is more than `2**15`, or a matrix has more than `2**24` elements.

    Examples
    --------
    >>> def kernel(a, b):
    ...     return en.matmul(a, b, en.Execution("pairwise"))
    >>> en.reveal_matmul(kernel, (2, 8, 2), "float32")
    <RevealedMatmul: 2 x 8 x 2 in float32, from ... calls
      every element: pairwise, float32>
    """
    if not callable(fn):
        raise wrong_type(fn, "fn", "a function")
    fmt, size = Format(fmt), _as_shape(shape)
    has_bias, adapter = as_flag(bias, "bias"), adapter_for(fn, fmt, framework, device)
    signature = _native.MatmulSignature(size, has_bias, fmt._core)
    rounds = min(max(_FRESH_ELEMENTS // (size[0] * size[2]), _FRESH_ROUNDS[0]), _FRESH_ROUNDS[-1])

    def flat(*operands: Any) -> Doubles:
        return as_doubles(_call(fn, adapter, *operands), "the function's result").ravel()

    with adapter.inference(may_delegate=True):
        first = [_call(fn, adapter, *signature.fresh(seed)) for seed in range(rounds // 2)]
        own = format_of(first[0].dtype, "the function's result", "cast it to one")
        result = _before_widening(np.stack(first), own, fmt)
        found, tile_of, calls = signature.reveal(flat, result._core)
        tile_of = tile_of.reshape(size[0], size[2])
        tiles = tuple(
            Tile(tile_of == index, Execution._wrap(execution), padding, description)
            for index, (execution, padding, description) in enumerate(found)
        )
        calls += len(first) + rounds
        model = RevealedMatmul(size, fmt, result, first[0].dtype, has_bias, tiles, calls)
        for operands in map(signature.fresh, range(rounds, 2 * rounds)):
            if differences := model._differences(flat(*operands).reshape(tile_of.shape), operands):
                raise UnexplainedError(
                    f"a model fits the probes but not fresh operands: {differences}. The function "
                    "may mix the rows or columns, or vary from call to call"
                )
    return model


def _call(
    fn: Callable[..., Any], adapter: Adapter, a: Doubles, b: Doubles, bias: Doubles | None
) -> Array:
    operands = [adapter.give(each) for each in (a, b, bias) if each is not None]
    try:
        result = fn(*operands)
    except ExactnetError:
        raise
    except (Exception, SystemExit) as error:
        kind = type(operands[0]).__module__.partition(".")[0]
        raise CaptureError(
            f"the function raised {type(error).__name__} on {len(operands)} {kind} arrays in "
            f"{adapter.format}: {error}. If it wants another kind of array, pass "
            "framework='numpy', 'torch' or 'jax'"
        ) from error
    values = np.array(as_array(result, "the function's result"))
    if values.shape != (wanted := (len(a), b.shape[1])):
        raise CaptureError(f"the function returned shape {values.shape}, not {wanted}")
    return values


def _before_widening(results: Array, own: Format, fmt: Format) -> Format:
    """`fmt` if results in a wider format are all values of it, and otherwise their `own`."""
    values = as_doubles(results, "the results")
    is_wider = own._core.contains(fmt._core) and (fmt.bits > 8 or np.isfinite(values).all())
    return fmt if is_wider and holds_all(fmt, values) else own


def _as_shape(shape: Sequence[int]) -> tuple[int, int, int]:
    if isinstance(shape, str) or not hasattr(shape, "__len__") or len(shape) != 3:
        raise wrong_type(shape, "shape", "three integers, (m, k, n)")
    m, k, n = (as_count(size, name, least=1) for size, name in zip(shape, "mkn", strict=True))
    if k > _MOST_TERMS or max(m * k, k * n, m * n) > _MOST_ELEMENTS:
        raise LimitError(
            f"a product can be revealed with up to {_MOST_TERMS:,} terms and {_MOST_ELEMENTS:,} "
            f"elements in each matrix, not at {m} x {k} x {n}"
        )
    return m, k, n


def _ranges(name: str, chosen: NDArray[np.bool_]) -> str:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    ranges = [f"{start}" if end == start + 1 else f"{start} to {end - 1}" for start, end in edges]
    if len(ranges) > 3:
        ranges[2:-1] = ["..."]
    return f"{name}{'s' * bool(chosen.sum() > 1)} {', '.join(ranges)}"
