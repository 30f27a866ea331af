"""What is known of the tensors of a reference, while it runs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arithmetic.format import Format
from .._base.arrays import Doubles, as_doubles
from .._base.errors import LimitError
from .._base.extras import require
from .._interop.dispatch.operators import dtype_of, is_dense, is_narrow, is_whole, whole_storage
from .._interop.model.graph import MOST_NUMBERS, Unsupported
from .._native import Traced


class Memory:
    """It has traced values for each block of memory whose contents rounding can change.

    Every other tensor is exact as it stands. Views and changes in place then need no rules of their
    own. A tensor of under 32 bits is stored as it was before that rounding, since a kernel need not
    make it, and since the last rounding of a result is judged apart.
    """

    def __init__(self) -> None:
        # By storage, for as long as that lives: the dtype, and the values or why they are unknown.
        self._blocks = require("torch.utils.weak").WeakIdKeyDictionary()
        self._terms = require("torch.utils.weak").WeakIdKeyDictionary()

    def is_traced(self, tensor: Any) -> bool:
        return is_dense(tensor) and tensor.untyped_storage() in self._blocks

    def stored(self, tensor: Any) -> Traced:
        if tensor.is_complex():
            raise Unsupported("of complex numbers, only products and polar are followed")
        require_room(tensor.shape)
        if not self.is_traced(tensor):
            return Traced(tensor.shape, doubles(tensor))
        entry: tuple[Any, Traced | str] = self._blocks[tensor.untyped_storage()]
        dtype, block = entry
        if isinstance(block, str):
            raise Unsupported(block)
        if dtype != tensor.dtype or tensor.is_neg():
            raise Unsupported("it reads the bits of a tensor as something else")
        return block.read(_view(tensor))

    def operand(self, value: Any, dtype: Any) -> Traced:
        """A tensor or a number, as an operator that works in `dtype` may see it."""
        if not is_dense(value):
            return narrowed(constant(value), dtype)
        values = self.stored(value)
        values = narrowed(values, value.dtype) if self.is_traced(value) else values
        return values if value.dtype == dtype else narrowed(values, dtype)

    def terms(self, value: Any) -> int:
        """The length of the product's sum that a value added to this one could still join, or 0."""
        return int(self._terms.get(value.untyped_storage(), 0)) if is_dense(value) else 0

    def write(self, tensor: Any, values: Traced, terms: int = 0) -> None:
        """The values broadcast to the tensor, which already has PyTorch's own."""
        storage, is_exact = tensor.untyped_storage(), _agree(values, tensor)
        self._terms[storage] = terms
        if is_exact and (is_whole(tensor) or not self.is_traced(tensor)):
            self._blocks.pop(storage, None)
        elif is_whole(tensor) and len(values) == tensor.numel():
            self._blocks[storage] = tensor.dtype, values
        else:
            block = self.stored(whole_storage(tensor))
            # The old handle goes first. While it shares the values, a write copies them all.
            self._blocks[storage] = tensor.dtype, block
            block.write(_view(tensor), values)

    def forget(self, tensor: Any, reason: str) -> None:
        """From now on it is an error to use the tensor's values."""
        self._blocks[tensor.untyped_storage()] = tensor.dtype, reason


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
    """Where they may be rounded to the dtype. Each allows for a rounding to float32 already."""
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
