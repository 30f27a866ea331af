"""Tracing a reference as it runs, one dispatched operator at a time.

An operator either has a rounding rule of its own, or is decomposed into others, here or by PyTorch.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from .._arithmetic.format import Format
from .._base.extras import require
from .._interop.dispatch import operators
from .._interop.dispatch.operators import is_dense, is_inexact, is_narrow, is_plain
from .._interop.dispatch.state import dispatching, intercepting
from .._interop.model.graph import Unsupported, blaming
from .._native import Traced
from .memory import Memory, require_room
from .pointwise import NAMED, Pointwise
from .softmax import Softmax
from .spellings import COMPLEX_SPELLINGS, SPELLINGS

# These only copy values of their floating-point operands, or make zeros.
_MOVES = (
    *("cat", "stack", "index", "index_select", "gather", "embedding", "take", "flip", "roll"),
    *("repeat", "tril", "triu", "slice_scatter", "select_scatter"),
)
# These round nothing either, so PyTorch's own result is exact if the operands are.
_CHOICES = (
    *("neg", "abs", "relu", "where", "masked_fill", "constant_pad_nd", "sort", "topk", "zero"),
    *("empty", "empty_strided", "empty_permuted", "zeros", "ones", "eye"),
    *("max", "min", "amax", "amin", "maximum", "minimum", "floor", "ceil", "trunc", "sign"),
)
# PyTorch's kernels for these round only their result.
_IN_FLOAT32 = ("native_layer_norm", "fused_rms_norm", "linalg_vector_norm", "std", "glu")
_CASTS = ("to_copy", "clone", "copy")
_PRODUCTS = ("bmm", "baddbmm")
# After these, a kernel may still start a product's sum from a value that is added later.
_EPILOGUE = ("add", "sub", "mul", "div", "neg")
_FROM_LISTS = ("tensor", "as_tensor", "asarray", "new_tensor")
_NO_RULE = "there is no rounding rule for {}"
_LEAVES_TENSOR = (
    "it takes a value that rounding can change out of its tensor, as `item` and a branch do"
)


class Follower:
    def __init__(self) -> None:
        self.memory, self._torch = Memory(), require("torch")
        self._tree = require("torch.utils._pytree")
        self._mode = dispatching(self._dispatch)
        # The operators that are being traced, outermost first.
        self._within: list[Any] = []
        self._engines = Format("float32")
        # The dtype that each step may be rounded to, within one of PyTorch's decompositions.
        self._steps = self._torch.float32

    def run(self, reference: Callable[..., Any], inputs: Any) -> Any:
        """The reference's own errors pass through."""
        with (
            self._torch.no_grad(),
            operators.whole_operators(),
            intercepting(self._call),
            self._mode,
        ):
            return reference(*inputs)

    def _call(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Intercepts Python-level calls. A value computed outside PyTorch would count as exact."""
        name = getattr(function, "__name__", "")
        with blaming(name):
            if name in operators.ESCAPES:
                if args[0].is_floating_point() or self.memory.is_traced(args[0]):
                    raise Unsupported("what is computed outside PyTorch cannot be followed")
            elif name in _FROM_LISTS:
                lists = [it for it in (*args, *kwargs.values()) if isinstance(it, tuple | list)]
                if any(map(self.memory.is_traced, self._tree.tree_leaves(lists))):
                    raise Unsupported(f"{_LEAVES_TENSOR}; use torch.stack")
        return function(*args, **kwargs)

    def _dispatch(self, function: Any, args: Any, kwargs: Any) -> Any:
        name = _name(function)
        if operators.is_built_from_others(function) and name != "scaled_dot_product_attention":
            with self._mode:
                return operators.taken_apart(function, args, kwargs)
        if operators.is_view(function) or (operators.LIKES.fullmatch(name) and "full" not in name):
            return function(*args, **kwargs)
        with nullcontext() if self._within else blaming(name):
            if operators.draws(function):
                raise Unsupported(f"it draws random numbers; {operators.IN_TRAINING}")
            self._within.append(function)
            try:
                return self._follow(function, name, args, kwargs)
            finally:
                self._within.pop()

    def _follow(self, function: Any, name: str, args: Any, kwargs: Any) -> Any:
        tensors = list(filter(self._torch.is_tensor, self._tree.tree_leaves((args, kwargs))))
        self._note(tensors)
        if function.namespace == "prims":
            with self._mode:
                return function.impl_aten(*args, **kwargs)
        if function.namespace != "aten":
            raise Unsupported(_NO_RULE.format(f"operators from the library {function.namespace}"))
        is_traced = any(map(self.memory.is_traced, tensors))
        has_floats = is_traced or any(map(is_inexact, tensors))
        if has_floats and function._schema.is_mutable and operators.name_of(function) != "copy_":
            return self._in_place(function, args, kwargs)

        own = args
        if "batch_norm" in name:
            # Its decomposition updates the running statistics, so PyTorch's own kernel must not.
            own = [it.clone() if is_dense(it) else it for it in args]
        result = function(*own, **kwargs)
        only_moves = _only_moves(function, name, args, kwargs)
        outputs = list(result) if isinstance(result, tuple | list) else [result]
        if not is_traced and (only_moves or _is_exact(function, args, kwargs, outputs)):
            return result
        if not self._torch.is_tensor(first := outputs[0]):
            raise Unsupported(_LEAVES_TENSOR)
        if not first.numel():
            return result
        require_room(first.shape)
        if rule := self._rule(function, name, first, only_moves, is_new=not tensors):
            terms = args[-1].shape[-2] if name in _PRODUCTS else 0
            if only_moves or name in (*_CASTS, *_EPILOGUE):
                terms = max(map(self.memory.terms, tensors))
            self.memory.write(first, rule(*args, **kwargs), terms)
            for other in outputs[1:]:
                self.memory.forget(other, f"it uses a result of {name} other than the first")
        else:
            self._spell(function, name, args, kwargs, outputs)
        return result

    def _note(self, tensors: list[Any]) -> None:
        """Once the reference has used 16-bit values, a kernel may multiply on a matrix engine."""
        for tensor in tensors:
            if not (is_dense(tensor) and is_plain(tensor)):
                raise Unsupported(
                    "it takes a sparse tensor, or a tensor subclass, which may compute anything"
                )
            # Float16 has the larger subnormals, so an engine's treatment of them costs more.
            if is_narrow(tensor.dtype) and self._engines.fraction_bits != 10:
                self._engines = Format(
                    "bfloat16" if tensor.dtype == self._torch.bfloat16 else "float16"
                )

    def _in_place(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Traces an in-place operator as its out-of-place form, followed by a copy."""
        name, named = operators.name_of(function), dict(kwargs)
        target = named.pop("out", args[0] if name.endswith("_") else None)
        plain = getattr(self._torch.ops.aten, name.removesuffix("_"), None)
        if target is None or plain is None or name.startswith(("resize", "set")):
            raise Unsupported(_NO_RULE.format("its in-place form"))
        with self._mode:
            result = plain(*args, **named)
        if target.shape != result.shape and not target.numel():
            target.resize_(result.shape)
        with self._mode:
            _as_reals(target).copy_(_as_reals(result))
        return target

    def _rule(
        self, function: Any, name: str, result: Any, only_moves: bool, is_new: bool
    ) -> Callable[..., Traced] | None:
        if result.is_complex():
            return None
        if not (result.is_floating_point() or result.dtype == self._torch.bool):
            raise Unsupported("its result is an integer that rounding can change")
        dtype = self._steps if result.dtype == self._torch.float32 else result.dtype
        call = self.memory, name, result, dtype, self._engines
        pointwise, sums = Pointwise(*call), Softmax(*call)
        if only_moves:
            return partial(pointwise.moved, function)
        method = getattr(pointwise, f"on_{name}", None) or getattr(sums, f"on_{name}", None)
        if method is None and is_new:
            return partial(pointwise.made, function)
        return method or (pointwise.function if name in NAMED else None)

    def _spell(self, function: Any, name: str, args: Any, kwargs: Any, outputs: list[Any]) -> None:
        """Traces the operator's decomposition, and copies those results into its `outputs`."""
        dtype, steps = outputs[0].dtype, self._steps
        spelling = (COMPLEX_SPELLINGS | SPELLINGS if dtype.is_complex else SPELLINGS).get(name)
        if spelling is None:
            spelling = require("torch._decomp").decomposition_table.get(function)
            # The decomposition computes in float32, but PyTorch's kernel may round any step.
            self._steps = dtype if is_narrow(dtype) and name not in _IN_FLOAT32 else steps
        is_nested = name != _name(self._within[0])
        refusal = Unsupported(_NO_RULE.format(f"{name}, which it uses" if is_nested else "it"))
        try:
            # PyTorch decomposes an elementary operator into itself.
            if spelling is None or self._within.count(function) > 1:
                raise refusal
            with self._mode:
                if (spelled := spelling(*args, **kwargs)) is NotImplemented:
                    raise refusal
                spelled = spelled if isinstance(spelled, tuple | list) else [spelled]
                for output, own in zip(outputs, spelled, strict=True):
                    # PyTorch omits some secondary results.
                    if output is not None and output.numel():
                        _as_reals(output).copy_(_as_reals(own))
        finally:
            self._steps = steps


def _name(function: Any) -> str:
    return operators.name_of(function).strip("_")


def _as_reals(tensor: Any) -> Any:
    return require("torch").view_as_real(tensor) if tensor.is_complex() else tensor


def _only_moves(function: Any, name: str, args: Any, kwargs: Any) -> bool:
    if name == "index_put":
        return not (any(args[3:]) or kwargs.get("accumulate"))
    return name in _MOVES or function is require("torch").ops.aten.scatter.src


def _is_exact(function: Any, args: Any, kwargs: Any, outputs: list[Any]) -> bool:
    """Whether an operator rounds nothing, when its tensors are exact."""
    name = _name(function)
    if not any(map(is_inexact, outputs)) or name in _CHOICES:
        return True
    if name in _CASTS:
        source, target = args[name == "copy"], outputs[0]
        is_wider = is_inexact(source) and source.itemsize < target.itemsize >= 4
        return bool(is_wider or source.dtype == target.dtype)
    if name in ("add", "sub", "mul") and not (outputs[0].is_complex() or outputs[0].frac().any()):
        # Whole numbers are indices and masks, which no kernel regroups.
        precise = function(*(it.double() if is_dense(it) else it for it in args), **kwargs)
        return bool(precise.equal(outputs[0].double()))
    return False
