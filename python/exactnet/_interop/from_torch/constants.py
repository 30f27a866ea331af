"""How far `torch.compile` may change the constants that `forward` computes.

The network has the constants of eager PyTorch. A compiled model keeps float32 between 16-bit steps,
and has its own kernels for library functions and sums. The scope "deployed" allows for a last-place
difference in a constant that is a shift or a scale, and for no other difference.
"""

from enum import IntEnum
from typing import Any

from ..._base.extras import require
from ..dispatch.operators import (
    is_dense,
    is_inexact,
    is_narrow,
    name_of,
    storage_key,
    whole_storage,
)
from .moves import MOVES

_COPIES = (*MOVES, "clone", "to_copy", "copy", "neg", "embedding", "index_put")
# On equal operands, every kernel for these returns the same bits.
_REPRODUCIBLE = (
    *("add", "sub", "rsub", "mul", "div", "reciprocal", "rsqrt", "remainder", "fmod", "full"),
    *("abs", "relu", "sign", "floor", "ceil", "round", "trunc", "hardtanh"),
    *("clamp", "clamp_min", "clamp_max", "maximum", "minimum", "max", "min", "amax", "amin"),
)
# Every kernel for these returns one of the two neighbours of the real result.
_FAITHFUL = ("sqrt", "exp", "log", "sin", "cos", "tanh")
# Eager PyTorch rounds an operand of these to the result's dtype, and a compiled model does not.
_NARROWING = ("add", "sub", "rsub", "copy", "fill", "constant_pad_nd")


class Change(IntEnum):
    NONE = 0
    LAST_PLACE = 1
    ANY = 2


class CompiledConstants:
    def __init__(self) -> None:
        self._torch, self._tree = require("torch"), require("torch.utils._pytree")
        # Each entry of these two ends in a tensor that keeps its storage alive.
        # By storage and dtype: all of its values, computed without rounding to 16 bits.
        self._wide: dict[tuple[int, Any], tuple[Any, Any]] = {}
        # By storage: the change that other kernels can make.
        self._by_kernels: dict[int, tuple[Change, Any]] = {}

    def run(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Run an operator on constants, and record how its compiled form may differ."""
        name = name_of(function).strip("_")
        # The first kind has no values yet. The compiler rounds the second as eager PyTorch does.
        if name.startswith("empty") or name == "scalar_tensor":
            return function(*args, **kwargs)
        operands = self._tensors((args, kwargs))
        inherited = max(map(self._change_by_kernels, operands), default=Change.NONE)
        is_reproducible = _is_reproducible(name, args, kwargs)
        takes_integers = not is_reproducible and all(map(_is_integral, operands))
        result = self._run_twice(function, args, kwargs)
        for tensor in self._tensors(result):
            if name in _COPIES and not (name == "index_put" and any(args[3:])):
                change = inherited
            elif inherited:
                change = Change.ANY
            elif name in _FAITHFUL:
                change = Change.LAST_PLACE
            elif (
                is_reproducible
                or not is_inexact(tensor)
                or (takes_integers and _is_integral(tensor))
            ):
                change = Change.NONE
            else:
                # Kernels work in float32, so their differences are small beside a 16-bit rounding.
                change = Change.LAST_PLACE if is_narrow(tensor.dtype) else Change.ANY
            if change:
                self._by_kernels[storage_key(tensor)] = change, tensor
        return result

    def change_in(self, constants: Any) -> Change:
        changes = [Change.NONE]
        for tensor in self._tensors(constants):
            changes.append(self._change_by_kernels(tensor))
            if (storage_key(tensor), tensor.dtype) in self._wide:
                changes.append(_change(tensor, self._widened(tensor)))
        return max(changes)

    def change_by_narrowing(self, name: str, constants: list[Any], dtype: Any) -> Change:
        """For the numbers and tensors that an operator converts to the `dtype` of its result."""
        if name not in _NARROWING or not is_narrow(dtype):
            return Change.NONE
        given = [it for it in constants if isinstance(it, int | float) or is_dense(it)]
        wide = [self._torch.as_tensor(it, dtype=self._torch.float32) for it in given]
        return max((_change(it.to(dtype), it) for it in wide), default=Change.NONE)

    def _tensors(self, values: Any) -> list[Any]:
        return list(filter(is_dense, self._tree.tree_leaves(values)))

    def _change_by_kernels(self, tensor: Any) -> Change:
        return self._by_kernels.get(storage_key(tensor), (Change.NONE,))[0]

    def _run_twice(self, function: Any, args: Any, kwargs: Any) -> Any:
        """The second run, if one is needed, does not round to 16 bits."""
        if not any(map(self._needs_widening, self._tree.tree_leaves((args, kwargs)))):
            return function(*args, **kwargs)
        wide_args, wide_kwargs = self._tree.tree_map(self._widened, (args, kwargs))
        result = function(*args, **kwargs)
        wide = function(*wide_args, **wide_kwargs)
        for own, values in zip(*map(self._tree.tree_leaves, (result, wide)), strict=True):
            if is_dense(own) and own.shape == values.shape:
                self._widened(own).copy_(values)
        return result

    def _needs_widening(self, value: Any) -> bool:
        if not is_dense(value):
            return isinstance(value, self._torch.dtype) and is_narrow(value)
        return is_narrow(value.dtype) or (storage_key(value), value.dtype) in self._wide

    def _widened(self, value: Any) -> Any:
        if isinstance(value, self._torch.dtype):
            return self._torch.float32 if is_narrow(value) else value
        if not is_dense(value):
            return value
        key = storage_key(value), value.dtype
        if key not in self._wide or not len(self._wide[key][0]):
            self._wide[key] = whole_storage(value).to(self._widened(value.dtype), copy=True), value
        return self._wide[key][0].as_strided(value.shape, value.stride(), value.storage_offset())


def _is_reproducible(name: str, args: Any, kwargs: Any) -> bool:
    if name == "pow":
        return isinstance(args[1], int | float) and args[1] == 2
    # Kernels round the product with `alpha`, and the quotient of a floor division, differently.
    is_plain = kwargs.get("alpha", 1) == 1 and not kwargs.get("rounding_mode")
    return name in _REPRODUCIBLE and is_plain


def _is_integral(tensor: Any) -> bool:
    """Indices, counts and masks are small integers, on which all kernels agree."""
    if not tensor.is_floating_point():
        return not tensor.is_complex()
    values = tensor.double().nan_to_num(0, 0, 0)
    return not (values.frac().any() or (values.abs() >= 2**24).any())


def _change(eager: Any, wide: Any) -> Change:
    def agree(a: Any, b: Any) -> bool:
        return bool(a.double().isclose(b.double(), 0, 0, equal_nan=True).all())

    if agree(eager, wide):
        return Change.NONE
    # The bounds treat a constant that is zero or infinite as exact.
    is_lost = (eager.double().isinf() != wide.isinf()) | ((eager.double() == 0) != (wide == 0))
    is_nearest = agree(eager, wide.to(eager.dtype))
    return Change.LAST_PLACE if is_nearest and not is_lost.any() else Change.ANY
