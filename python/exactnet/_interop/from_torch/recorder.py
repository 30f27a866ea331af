"""Recording what a PyTorch module does to its input, while it runs on real tensors.

Each of PyTorch's own operators is seen as it is dispatched. The recorder keeps a node for each
block of memory that depends on the input, so views and changes in place need no rules of their own.
"""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ..._base.arrays import Array, as_array
from ..._base.errors import InputError
from ..._base.extras import require
from ..dispatch.operators import (
    ESCAPES,
    IN_TRAINING,
    LIKES,
    draws,
    dtype_of,
    is_built_from_others,
    is_dense,
    is_plain,
    is_view,
    is_whole,
    name_of,
    storage_key,
    taken_apart,
    whole_operators,
    whole_storage,
)
from ..dispatch.state import dispatching, intercepting
from ..model import graph
from ..model.graph import Node, Unsupported, blaming
from ..model.heads import Label
from .calls import ARITHMETIC, Calls
from .constants import Change, CompiledConstants

_READS_VALUES = ("_local_scalar_dense", "is_nonzero", "equal")
_LEAVES_TENSOR = (
    "it takes a value that depends on the input out of its tensor, as `item` and a branch do"
)
# PyTorch's decompositions of these work in float32, or write to memory directly.
_NOT_TAKEN_APART = ("rms_norm", "max_pool1d", "scaled_dot_product_attention")


class Recorder:
    def __init__(self, model: Any, checks_constants: bool) -> None:
        self._paths = {module: path for path, module in reversed(list(model.named_modules()))}
        self._model, self._torch = model, require("torch")
        # By storage: its contents, or why they cannot be used. The tensor keeps the storage alive.
        self._memory: dict[int, tuple[Node | Label | str, Any]] = {}
        self._mode = dispatching(self._dispatch)
        self._is_paused = False
        self._refusal: InputError | None = None
        self._constants, self._checks_constants = CompiledConstants(), checks_constants
        # The first operation whose constant `torch.compile` may change by more than is allowed.
        self.changed_by_compiling: str | None = None

    def outputs(self, x: Any) -> list[Node | Label]:
        """Run the model. Its own errors pass through."""
        self._write(x, graph.source(tuple(x.shape), dtype_of(x)), "the input")
        try:
            with self._torch.no_grad(), whole_operators(), intercepting(self._call), self._mode:
                result = self._model(x)
        finally:
            # The model may have caught it.
            if self._refusal:
                raise self._refusal from None
        with blaming("the model's output"):
            results = result if isinstance(result, tuple | list) else [result]
            if not (results and all(map(self._is_followed, results))):
                raise Unsupported("it is not a tensor that is computed from the input")
            return list(map(self._output, results))

    def _output(self, tensor: Any) -> Node | Label:
        contents = self._memory[storage_key(tensor)][0]
        if isinstance(contents, Label) and is_whole(tensor):
            return contents
        return self._node(tensor, "the output")

    @contextmanager
    def _refusing(self, name: str) -> Iterator[str]:
        """Pauses recording to work on one operator, and keeps any refusal. Yields its location."""
        self._is_paused, where = True, self._where(name)
        try:
            with blaming(where):
                yield where
        except InputError as error:
            self._refusal = self._refusal or error
            raise
        finally:
            self._is_paused = False

    def _call(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Intercepts Python-level calls, before they are dispatched."""
        name = getattr(function, "__name__", "")
        if name in ESCAPES and not self._is_paused:
            with self._refusing(name):
                if self._is_followed(args[0]):
                    raise Unsupported(_LEAVES_TENSOR)
        # PyTorch would fail on one point, before anything is dispatched.
        if name == "batch_norm" and kwargs.get("training"):
            with self._refusing(name):
                raise Unsupported(f"it takes its statistics from the batch; {IN_TRAINING}")
        return function(*args, **kwargs)

    def _dispatch(self, function: Any, args: Any, kwargs: Any) -> Any:
        name = name_of(function)
        if self._is_paused:
            return function(*args, **kwargs)
        if is_built_from_others(function) and name not in _NOT_TAKEN_APART:
            with self._mode:
                return taken_apart(function, args, kwargs)
        if draws(function):
            with self._refusing(name.strip("_")):
                raise Unsupported(f"it draws random numbers; {IN_TRAINING}")
        operands = require("torch.utils._pytree").tree_leaves((args, kwargs))
        if is_view(function) or LIKES.fullmatch(name):
            return function(*args, **kwargs)
        if not any(map(self._is_followed, operands)):
            return self._on_constants(function, args, kwargs)
        with self._refusing(name.strip("_")) as where:
            return self._record(function, name.removesuffix("_"), where, args, kwargs)

    def _on_constants(self, function: Any, args: Any, kwargs: Any) -> Any:
        if not self._checks_constants:
            return function(*args, **kwargs)
        result = self._constants.run(function, args, kwargs)
        # A Python number is followed no further.
        if isinstance(result, float):
            self._limit(self._constants.change_in(args), Change.LAST_PLACE, self._where("item"))
        return result

    def _limit(self, change: Change, allowed: Change, where: str) -> None:
        if change > allowed:
            self.changed_by_compiling = self.changed_by_compiling or where

    def _record(self, function: Any, name: str, where: str, args: Any, kwargs: Any) -> Any:
        if name in _READS_VALUES:
            raise Unsupported(_LEAVES_TENSOR)
        tree, read = require("torch.utils._pytree"), partial(self._read, where=where)
        given = args, {key: value for key, value in kwargs.items() if key != "out"}
        values, named = tree.tree_map_only(self._torch.Tensor, read, given)
        if not any(isinstance(each, Node) for each in tree.tree_leaves((values, named))):
            raise Unsupported("it has no operand with values that depend on the input")
        constants = [it for it in tree.tree_leaves(given) if not self._is_followed(it)]
        change = self._constants.change_in(constants)
        # What is left of a constant that is partly overwritten becomes part of a selection.
        target = kwargs.get("out", args[0]) if function._schema.is_mutable else None
        if is_dense(target) and not (self._is_followed(target) or is_whole(target)):
            self._limit(self._constants.change_in(whole_storage(target)), Change.NONE, where)
        result = function(*args, **kwargs)
        first, *others = result if isinstance(result, tuple | list) else [result]
        if not self._torch.is_tensor(first):
            raise Unsupported(_LEAVES_TENSOR)
        converted = [it for it in args if it is not first and not self._is_followed(it)]
        change = max(change, self._constants.change_by_narrowing(name, converted, first.dtype))
        try:
            node = Calls(name, where, first).result(values, named)
        except InputError:
            raise
        except (TypeError, ValueError, AttributeError) as error:
            # This must not count as a failure of the model, which is ignored on a larger batch.
            raise Unsupported(f"its arguments cannot be interpreted ({error})") from error
        if isinstance(node, Node) and (node.dtype, node.size) != (dtype_of(first), first.numel()):
            raise Unsupported(f"its types disagree: it returns {first.dtype} for {node.dtype}")
        self._limit(change, _allowed_change(name, node), where)
        self._write(first, node, where)
        for other in filter(self._torch.is_tensor, others):
            if other.numel():
                reason = f"it uses a result of {where} other than the first"
                self._memory[storage_key(other)] = reason, other
        return result

    def _is_followed(self, value: Any) -> bool:
        return is_dense(value) and storage_key(value) in self._memory

    def _read(self, tensor: Any, where: str) -> Node | Array:
        if not is_plain(tensor):
            raise Unsupported(f"a {type(tensor).__name__} may compute anything")
        if not (self._is_followed(tensor) and tensor.numel()):
            # The model might change it later.
            return as_array(tensor, "a constant").copy()
        return self._node(tensor, where)

    def _node(self, tensor: Any, where: str) -> Node:
        contents = self._memory[storage_key(tensor)][0]
        if not isinstance(contents, Node):
            raise contents.refusal() if isinstance(contents, Label) else Unsupported(contents)
        if contents.dtype != dtype_of(tensor) or tensor.is_neg():
            raise Unsupported("it reads the bits of a tensor as another type")
        if is_whole(tensor):
            return graph.reshaped(contents, tensor.shape)
        return graph.moved([contents], lambda all: all.ravel()[_places(tensor)], where)

    def _write(self, tensor: Any, value: Node | Label, where: str) -> None:
        if isinstance(value, Node) and not is_whole(tensor):
            before = self._read(whole_storage(tensor), where)

            def overwrite(old: Array, new: Array) -> Array:
                old[_places(tensor).ravel()] = new.ravel()
                return old

            value = graph.moved([before, value], overwrite, where)
        self._memory[storage_key(tensor)] = value, tensor

    def _where(self, name: str) -> str:
        """Names the operator, and the innermost of the model's modules that is running."""
        frame, module = inspect.currentframe(), self._model
        while frame := frame and frame.f_back:
            own = frame.f_locals.get("self")
            if isinstance(own, self._torch.nn.Module) and own in self._paths:
                module = own
                break
        steps = re.sub(r"\.(\d+)\b", r"[\1]", f"model.{self._paths[module]}".rstrip("."))
        return f"{name} ({steps} is {type(module).__name__}({module.extra_repr()}))"


def _allowed_change(name: str, result: Node | Label) -> Change:
    """The bounds allow for a shift or a scale. A layer's bias and a numerator are neither."""
    if name not in ARITHMETIC or isinstance(result, Label):
        return Change.NONE
    node = result.unshaped
    is_numerator = node.kind == "divide" and not isinstance(node.operands[0], Node)
    return Change.NONE if node.kind == "layer" or is_numerator else Change.LAST_PLACE


def _places(tensor: Any) -> Array:
    """The position of each value in the tensor's storage."""
    along = (
        np.arange(size) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return np.asarray(sum(np.ix_(*along), tensor.storage_offset()))
