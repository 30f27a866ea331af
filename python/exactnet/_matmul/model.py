"""A model of a matrix kernel that treats parts of the result differently."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arithmetic.execution import Execution
from .._arithmetic.format import Format
from .._base.arrays import Array, Doubles, as_doubles, convert
from .._base.errors import InputError
from .product import Product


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
        span = ", ".join(ranges(name, chosen) for name, chosen in named if not chosen.all())
        if count < rows.sum() * columns.sum():
            return f"{count:,} elements" + (span and f" in {span}")
        return span or "every element"


@dataclass(frozen=True, eq=False, repr=False)
class RevealedMatmul:
    """A model of a matrix kernel, from `reveal_matmul`. Call it as you would the kernel.

    It is valid for one shape, one memory layout, one machine and one number of threads.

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
    is_transposed : bool
        Whether the kernel takes `b` transposed, as `torch.nn.functional.linear` takes its weight.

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
    is_transposed: bool = False

    @property
    def execution(self) -> Execution | None:
        """The `Execution` under which `matmul` reproduces every element, or None if there is none.

        Examples
        --------
        >>> en.reveal_matmul(en.matmul, (2, 8, 2), "float32").execution.order
        Order('left-to-right')
        """
        first, *others = self.tiles
        return None if others or first.padding else first.execution

    def __call__(self, a: ArrayLike, b: ArrayLike, bias: ArrayLike | None = None) -> Array:
        """Compute the product as the kernel would.

        NaN and infinity propagate as in `matmul`. The kernel itself was not tried on them.

        Parameters
        ----------
        a, b : array_like
            Values of the format, shaped (m, k) and (k, n). If `is_transposed`, `b` is (n, k).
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
        return convert(self._computed(a, b, bias, self.is_transposed), self.dtype)

    def _results(self, product: Product) -> Doubles:
        """For `under=`, where `b` is never transposed."""
        if product.unscaled is None:
            raise InputError("a revealed model has no scales")
        if not product.result._core.contains(self.result._core):
            raise InputError(f"this model's results are {self.result}, not {product.result}")
        return self._computed(*product.unscaled, is_transposed=False)

    def _computed(
        self, a: ArrayLike, b: ArrayLike, bias: ArrayLike | None, is_transposed: bool
    ) -> Doubles:
        m, k, n = self.shape
        left, right = self.format._held(a, "a"), self.format._held(b, "b")
        if (left.shape, right.shape) != ((m, k), of_b := (n, k) if is_transposed else (k, n)):
            raise InputError(
                f"a has shape {left.shape} and b has shape {right.shape}; "
                f"this model is for {(m, k)} by {of_b}, and kernels differ from shape to shape"
            )
        right = right.T if is_transposed else right
        if bias is not None and not self.has_bias:
            raise InputError("this model was revealed without a bias; reveal it with bias=True")
        biases = np.zeros(n) if bias is None else as_doubles(bias, "bias")
        if biases.shape != (n,):
            raise InputError(f"the bias has shape {biases.shape}; it must be {(n,)}")
        results = np.empty((m, n))
        for tile in self.tiles:
            rows, columns = tile.mask.any(axis=1), tile.mask.any(axis=0)
            x = np.pad(left[rows], [(0, 0), (0, tile.padding)])
            y = np.pad(right[:, columns], [(0, tile.padding), (0, 0)])
            own = biases[columns] if self.has_bias else None
            values = Product.of(x, y, own, self.format, self.result).evaluate(tile.execution)
            results[tile.mask] = values[tile.mask[np.ix_(rows, columns)]]
        return results

    def __repr__(self) -> str:
        return "<RevealedMatmul: " + "\n  ".join(self._lines()) + ">"

    def _lines(self) -> list[str]:
        formats = f"{self.format}" + (f" to {self.result}" if self.result != self.format else "")
        if self.is_transposed:
            formats += ", with the weight b transposed"
        head = f"{' x '.join(map(str, self.shape))} in {formats}, from {self.calls:,} calls"
        return [head, *(f"{tile._where()}: {tile.description}" for tile in self.tiles)]


def ranges(name: str, chosen: NDArray[np.bool_]) -> str:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    parts = [f"{start}" if end == start + 1 else f"{start} to {end - 1}" for start, end in edges]
    if len(parts) > 3:
        parts[2:-1] = ["..."]
    plural = "matrices" if name == "matrix" else f"{name}s"
    return f"{plural if chosen.sum() > 1 else name} {', '.join(parts)}"
