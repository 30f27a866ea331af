"""The constants that `forward` computes in 16 bits, as a compiled model computes them.

The compiler keeps float32 between steps. The network has the constants of eager PyTorch, and its
bounds allow for one rounding of each, but not for what several can add up to.
"""

from typing import Any

from ..._base.extras import require
from ..dispatch.operators import is_dense, is_narrow, storage_key


class WideConstants:
    def __init__(self) -> None:
        self._torch, self._tree = require("torch"), require("torch.utils._pytree")
        # By storage and dtype: all its wide values, and a tensor that keeps the storage alive.
        self._blocks: dict[tuple[int, Any], tuple[Any, Any]] = {}

    def run(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Run an operator on constants, and again without rounding to 16 bits."""
        if not any(map(self._may_differ, self._tree.tree_leaves((args, kwargs)))):
            return function(*args, **kwargs)
        wide_args, wide_kwargs = self._tree.tree_map(self._widened, (args, kwargs))
        result = function(*args, **kwargs)
        wide = function(*wide_args, **wide_kwargs)
        for own, values in zip(*map(self._tree.tree_leaves, (result, wide)), strict=True):
            if is_dense(own) and own.shape == values.shape:
                self._widened(own).copy_(values)
        return result

    def is_rounded_once(self, tensor: Any) -> bool:
        """Whether the tensor is the nearest to what a compiled model has in its place."""
        if (storage_key(tensor), tensor.dtype) not in self._blocks:
            return True
        wide = self._widened(tensor)
        own, rounded = tensor.double(), wide.to(tensor.dtype).double()
        is_same = own.isclose(rounded, 0, 0, equal_nan=True) & (own.isinf() == wide.isinf())
        return bool(is_same.all())

    def _may_differ(self, value: Any) -> bool:
        if not is_dense(value):
            return isinstance(value, self._torch.dtype) and is_narrow(value)
        return is_narrow(value.dtype) or (storage_key(value), value.dtype) in self._blocks

    def _widened(self, value: Any) -> Any:
        if isinstance(value, self._torch.dtype):
            return self._torch.float32 if is_narrow(value) else value
        if not is_dense(value):
            return value
        key, size = (storage_key(value), value.dtype), value.untyped_storage().nbytes()
        if key not in self._blocks or not len(self._blocks[key][0]):
            whole = value.as_strided((size // value.itemsize,), (1,), 0)
            self._blocks[key] = whole.to(self._widened(value.dtype), copy=True), value
        return self._blocks[key][0].as_strided(value.shape, value.stride(), value.storage_offset())


def overflows(number: Any, tensor: Any) -> bool:
    """Whether eager PyTorch takes a finite number for an infinity beside this tensor."""
    if not (isinstance(number, int | float) and is_narrow(tensor.dtype)):
        return False
    return bool(require("torch").finfo(tensor.dtype).max < abs(number) < float("inf"))
