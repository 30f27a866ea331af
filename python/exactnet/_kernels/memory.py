"""The traced values of a reference's tensors, while it runs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arithmetic.format import Format
from .._base.arrays import Doubles, as_doubles
from .._base.errors import LimitError
from .._base.extras import require
from .._interop.dispatch.operators import dtype_of, is_dense, is_narrow, is_whole, whole_storage
from .._interop.model.graph import MOST_NUMBERS, Unsupported
from .._native import Traced


class _Block(NamedTuple):
    """What is known about one storage."""

    dtype: Any
    # None if PyTorch's own values are exact. A string says why the values cannot be used.
    values: Traced | str | None
    # The length of the product's sum that a value added to these could still join, or 0.
    terms: int = 0


class Memory:
    """Keeps traced values for each storage whose contents rounding can change.

    Every other tensor is exact. Views and in-place operators then need no rules of their own. A
    tensor of under 32 bits is stored before its rounding to that dtype, since a kernel may skip
    that rounding, and since the last rounding of a result is judged separately.
    """

    def __init__(self) -> None:
        # By storage, for as long as that lives.
        self._blocks = require("torch.utils.weak").WeakIdKeyDictionary()

    def _block(self, value: Any) -> _Block:
        exact = _Block(None, None)
        return self._blocks.get(value.untyped_storage(), exact) if is_dense(value) else exact

    def is_traced(self, value: Any) -> bool:
        return self._block(value).values is not None

    def stored(self, tensor: Any) -> Traced:
        if tensor.is_complex():
            raise Unsupported("on complex numbers, only products and polar are supported")
        require_room(tensor.shape)
        dtype, block, _ = self._block(tensor)
        if block is None:
            return Traced(tensor.shape, doubles(tensor))
        if isinstance(block, str):
            raise Unsupported(block)
        if dtype != tensor.dtype or tensor.is_neg():
            raise Unsupported("it reads the bits of a tensor as another type")
        return block.read(_view(tensor))

    def operand(self, value: Any, dtype: Any) -> Traced:
        """A tensor or a number, as an operator that works in `dtype` may see it."""
        if not is_dense(value):
            return narrowed(constant(value), dtype)
        values = self.stored(value)
        values = narrowed(values, value.dtype) if self.is_traced(value) else values
        return values if value.dtype == dtype else narrowed(values, dtype)

    def terms(self, value: Any) -> int:
        return self._block(value).terms

    def write(self, tensor: Any, values: Traced, terms: int = 0) -> None:
        """The values broadcast to the tensor, which already contains PyTorch's result."""
        storage, is_exact = tensor.untyped_storage(), _agree(values, tensor)
        if is_exact and (is_whole(tensor) or not self.is_traced(tensor)):
            self._blocks[storage] = _Block(tensor.dtype, None, terms)
        elif is_whole(tensor) and len(values) == tensor.numel():
            self._blocks[storage] = _Block(tensor.dtype, values, terms)
        else:
            block = self.stored(whole_storage(tensor))
            # Drop the old handle first. While it shares the values, a write copies them all.
            self._blocks[storage] = _Block(tensor.dtype, block, terms)
            block.write(_view(tensor), values)

    def forget(self, tensor: Any, reason: str) -> None:
        """From now on it is an error to use the tensor's values."""
        self._blocks[tensor.untyped_storage()] = _Block(tensor.dtype, reason)


def require_room(shape: Sequence[int]) -> None:
    if math.prod(shape) > MOST_NUMBERS:
        raise LimitError(
            f"a tensor has the shape {tuple(shape)}; the limit is {MOST_NUMBERS:,} numbers"
        )


def constant(values: Any) -> Traced:
    array = np.asarray(values, np.float64)
    return Traced(array.shape, array.ravel())


def doubles(tensor: Any) -> Doubles:
    return as_doubles(tensor, "a tensor").ravel()


def narrowed(values: Traced, dtype: Any) -> Traced:
    """Allows for a rounding to the dtype. Traced values already allow for one to float32."""
    return values.narrowed(format_of(dtype)._core) if is_narrow(dtype) else values


def format_of(dtype: Any) -> Format:
    return Format(dtype_of(require("torch").empty(0, dtype=dtype)))


def _view(tensor: Any) -> tuple[Sequence[int], Sequence[int], int]:
    return tensor.shape, tensor.stride(), tensor.storage_offset()


def _agree(values: Traced, tensor: Any) -> bool:
    if not values.is_exact():
        return False
    reals = np.broadcast_to(values.reals().reshape(values.shape), tensor.shape)
    return np.array_equal(reals, doubles(tensor).reshape(tensor.shape), equal_nan=True)
