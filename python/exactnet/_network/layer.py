"""One layer of a network, and the forms in which layers are given."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._base.arguments import as_count, wrong_type
from .._base.arrays import Array, Doubles, as_doubles, as_unsigned
from .._base.errors import InputError, LimitError

# Entries of a dense matrix; 8 GiB in float16.
_MOST_DENSE_ENTRIES = 2**32


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    """An affine map of `shape` (outputs, inputs), with its weights in compressed sparse rows.

    Row `i` has the weights `data[indptr[i]:indptr[i + 1]]`, in the columns listed in `indices`.
    An absent weight is zero, and zero times an infinity is NaN. Weights and biases are finite.

    Attributes
    ----------
    shape : tuple of int
        The numbers of outputs and inputs.
    indptr : ndarray
        Where each row starts in `indices` and `data`, and then their length.
    indices : ndarray
        The column of each weight.
    data : ndarray
        The weights that are not zero.
    bias : ndarray
        One value for each output.

    Examples
    --------
    >>> net = en.Network([([[0, 2], [3, 0]], [0, 1])], en.Activation("relu", "float32"))
    >>> net.layers[0].indices.tolist(), net.layers[0].data.tolist()
    ([1, 0], [2.0, 3.0])
    """

    __module__ = "exactnet"
    shape: tuple[int, int]
    indptr: Array
    indices: Array
    data: Array
    bias: Array

    def to_dense(self) -> Array:
        """The weights as a new array, with the zeros filled in.

        Returns
        -------
        ndarray
            Shaped (outputs, inputs).

        Raises
        ------
        LimitError
            If it would have more than 2**32 entries.

        Examples
        --------
        >>> en.Layer((1, 3), [0, 1], [2], [5.0], [0.0]).to_dense().tolist()
        [[0.0, 0.0, 5.0]]
        """
        outputs, inputs = self.shape
        if outputs * inputs > _MOST_DENSE_ENTRIES:
            raise LimitError(
                f"a dense {outputs} by {inputs} layer has more than {_MOST_DENSE_ENTRIES} entries; "
                "use indptr, indices and data"
            )
        dense = np.zeros(self.shape, dtype=np.asarray(self.data).dtype)
        dense[np.repeat(np.arange(outputs), np.diff(self.indptr)), self.indices] = self.data
        return dense

    def __repr__(self) -> str:
        return f"<Layer: {self.shape[1]} inputs, {self.shape[0]} outputs, {len(self.data)} weights>"


@dataclass(frozen=True, eq=False)
class LayerValues:
    """One layer's values, as `Network.trace` returns them.

    Attributes
    ----------
    before : ndarray
        The layer's sums, shaped (points, outputs).
    after : ndarray
        The values after the activation and any other steps that follow the layer. If there are no
        such steps, they equal `before`.

    Examples
    --------
    >>> net = en.Network([([[-2]], [0]), ([[1]], [0])], en.Activation("relu", "float32"))
    >>> first = net.trace([3])[0]
    >>> first.before.tolist(), first.after.tolist()
    ([[-6.0]], [[0.0]])
    """

    __module__ = "exactnet"
    before: Array
    after: Array


@dataclass(frozen=True, eq=False)
class Elementwise:
    """A step of a network that shifts, scales or clamps each value by a constant.

    The result is rounded to the network's format, so a chain of these steps, such as a batch
    normalisation, rounds once for each operation.

    Parameters
    ----------
    operation : str
        "add", "subtract", "multiply", "divide", "minimum" or "maximum". The constant is the
        second operand.
    values : array_like
        One constant for each column, or one for all.
    in_float32 : bool
        Whether the constants are float32 and the result is rounded to float32 first, as when
        PyTorch multiplies a 16-bit tensor by a number.

    Notes
    -----
    `Network.from_steps` checks the operation and the constants. These must be finite values of the
    format, and a divisor may not be zero or subnormal. Infinities and NaN propagate as in IEEE 754.

    Examples
    --------
    >>> steps = [en.Elementwise("divide", [2, 4]), ([[1, 1]], [0])]
    >>> en.Network.from_steps(steps, "float16")([[1, 1]]).tolist()
    [[0.75]]
    """

    __module__ = "exactnet"
    operation: str
    values: Any
    in_float32: bool = False


LayerLike: TypeAlias = Layer | tuple[Any, ArrayLike]
NativeLayer: TypeAlias = tuple[int, tuple[Array, Array] | None, Doubles, Doubles]


def native_layer(layer: object, index: int) -> NativeLayer:
    """Convert a Layer, or a pair of weights (an array or a SciPy sparse matrix) and a bias."""
    weights: Any
    if isinstance(layer, Layer):
        weights, bias = layer, layer.bias
    elif isinstance(layer, tuple | list) and len(layer) == 2:
        weights, bias = layer
    else:
        raise wrong_type(layer, f"layer {index}", "a pair (weights, bias) or a Layer")

    of_layer = f"layer {index}'s"
    if isinstance(weights, Layer) or hasattr(weights, "tocsr"):
        rows = weights if isinstance(weights, Layer) else weights.tocsr()
        shape = tuple(as_count(size, f"{of_layer} shape") for size in np.ravel(rows.shape))
        indptr = as_unsigned(rows.indptr, f"{of_layer} indptr", 32).astype(np.uint32)
        indices = as_unsigned(rows.indices, f"{of_layer} indices", 32).astype(np.uint32)
        sparsity = indptr.ravel(), indices.ravel()
        values = as_doubles(rows.data, f"{of_layer} data")
    else:
        values = as_doubles(weights, f"{of_layer} weights")
        shape, sparsity = values.shape, None
    if len(shape) != 2:
        raise InputError(f"{of_layer} weights have shape {shape}; they must be (outputs, inputs)")
    biases = as_doubles(bias, f"{of_layer} bias")
    if biases.shape != shape[:1]:
        raise InputError(
            f"{of_layer} bias has shape {biases.shape}, but its weights need {shape[:1]}"
        )
    return shape[1], sparsity, values.ravel(), biases
