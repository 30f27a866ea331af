"""Following a traced PyTorch module from its input to its output."""

import inspect
import operator
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from .._arithmetic.frameworks import to_tensor
from .._base.arguments import as_count, wrong_type
from .._base.arrays import as_array
from .._base.errors import InputError
from .._base.extras import require
from . import graph
from .batches import DEPENDS_ON_THE_BATCH, LARGER_BATCH, in_a_larger_batch, require_alike
from .graph import Misfit, Node, Unsupported, blaming
from .heads import Head
from .steps import Parts, Replacement, parts_of
from .torch_calls import CASTS, HEADS, RESHAPES, Calls, names_of_functions
from .torch_check import takes_batches
from .torch_tracer import device_of, perform, trace

# The result of these may share memory with their operand.
_VIEWS = (*RESHAPES, *CASTS, "to", "type_as", "dropout", "alpha_dropout", "contiguous", "detach")
# A model computes the arguments of `view` with these.
_ON_SIZES = (operator.getitem, operator.add, operator.sub, operator.mul, operator.floordiv)


def read(model: Any, activation: Replacement, input_shape: Iterable[int] | None) -> Parts:
    if not isinstance(model, require("torch").nn.Module):
        raise wrong_type(model, "model", "a torch.nn.Module")
    if isinstance(model, require("torch").jit.ScriptModule):
        raise InputError("a TorchScript module cannot be traced; pass the original, or use ONNX")
    if not isinstance(input_shape, Iterable | None):
        raise wrong_type(input_shape, "input_shape", "a tuple of sizes")
    calls, device = trace(model), device_of(model)
    weights = _first_weights(calls[1:-1])
    sizes = weights.shape[-1:] if input_shape is None else input_shape
    shape = tuple(as_count(size, "a size in input_shape", least=1) for size in sizes)
    walk = partial(_Walk, calls, device, input_shape is None)
    alone = walk(graph.source((1, *shape), weights.dtype))
    point = to_tensor(np.zeros((1, *shape), weights.dtype)).to(device)
    if takes_batches(model, calls, alone.results, point):
        with in_a_larger_batch():
            batched = walk(graph.source((LARGER_BATCH, *shape), weights.dtype))
            _require_no_use_of_the_batch_size(alone.results, batched.results)
            require_alike(alone.outputs, batched.outputs)
    return parts_of(alone.outputs, activation)


def _require_no_use_of_the_batch_size(alone: dict[Any, Any], batched: dict[Any, Any]) -> None:
    """But in a change of shape. A number such as `n // 8` is the same in both batches."""
    varying: set[Any] = set()
    for call, result in batched.items():
        has_varying_operand = not varying.isdisjoint(call.all_input_nodes)
        if not isinstance(result, Node | Head):
            if result != alone[call] or (
                has_varying_operand and call.target is not operator.getitem
            ):
                varying.add(call)
        elif has_varying_operand and _name(call).removesuffix("_") not in RESHAPES:
            raise InputError(f"{call.meta['where']} is not supported: {DEPENDS_ON_THE_BATCH}")


def _name(call: Any) -> str:
    return str(names_of_functions().get(call.target, "") if callable(call.target) else call.target)


def _first_weights(calls: list[Any]) -> Any:
    """Those of the first layer, as (outputs, inputs). They tell the input's type and width."""
    for call in calls:
        if (name := _name(call)) in ("linear", "matmul", "mm", "addmm"):
            for index, each in enumerate([*call.args, *call.kwargs.values()]):
                if require("torch").is_tensor(each) and (index or name != "addmm"):
                    weights = as_array(each, "weight")
                    return weights.T if index and name != "linear" else weights
    for call in calls:
        is_known = Calls("", partial(perform, call)).handler(_name(call).removesuffix("_"))
        if not is_known and call.target not in _ON_SIZES:
            raise InputError(f"{call.meta['where']} is not supported: {_unknown(call)}")
    raise InputError("the model has no affine layer")


def _unknown(call: Any) -> str:
    is_convolution = "conv" in getattr(call.target, "__name__", "")
    return graph.A_CONVOLUTION if is_convolution else graph.OF_NO_KNOWN_KIND


class _Walk:
    """The value of each traced call. With `is_shape_assumed`, the input is taken to be a row."""

    def __init__(self, calls: list[Any], device: Any, is_shape_assumed: bool, source: Node) -> None:
        placeholder, *calls, output = calls
        self._device, self._is_shape_assumed = device, is_shape_assumed
        # What each call returned, and what it holds after the changes in place so far.
        self.results: dict[Any, Any] = {}
        self._values: dict[Any, Any] = {placeholder: source}
        # For each call, the first whose result may have the same memory.
        self._owners = {placeholder: placeholder}
        for call in calls:
            self._take(call)
        with blaming("the model's output"):
            result = self._values_of(output.args[0])
            self.outputs = list(result) if isinstance(result, tuple | list) else [result]
            if not all(isinstance(each, Node | Head) for each in self.outputs):
                raise Unsupported("it is not a tensor that is computed from the input")

    def _values_of(self, arguments: Any) -> Any:
        def value(call: Any) -> Any:
            if call not in self._values:
                raise Unsupported("it uses a tensor that was changed in place under another name")
            return self._values[call]

        return require("torch.fx").node.map_arg(arguments, value)

    def _take(self, call: Any) -> None:
        with blaming(call.meta["where"]):
            try:
                self._record(call, self._result(call))
            except (Misfit, IndexError) as error:
                hint = "; if a point is not a row, give input_shape" * self._is_shape_assumed
                raise Unsupported(f"{error}{hint}") from None

    def _result(self, call: Any) -> Any:
        args, kwargs = self._values_of(call.args), self._values_of(call.kwargs)
        name, operands = _name(call).removesuffix("_"), [*args, *kwargs.values()]
        if call.target in _ON_SIZES and all(isinstance(each, int | tuple | slice) for each in args):
            try:
                return call.target(*args)
            except (IndexError, TypeError, ZeroDivisionError) as error:
                raise Misfit(f"it does not fit the shape ({error})") from None
        handler = Calls(call.meta["where"], partial(self._kernel, call)).handler(name)
        if isinstance(head := next((it for it in operands if isinstance(it, Head)), None), Head):
            if name == "log":
                return head.logarithm()
            if handler and name in RESHAPES:
                return head.reshaped(lambda like: handler(like, *args[1:], **kwargs))
            if name not in HEADS:
                raise head.refusal()
        if not handler or not any(isinstance(each, Node | Head) for each in operands):
            raise Unsupported(_unknown(call))
        if "module" in call.meta:
            args = (call.meta["module"], *args)
        try:
            inspect.signature(handler).bind(*args, **kwargs)
        except TypeError as error:
            raise Unsupported(f"it has arguments that cannot be followed ({error})") from None
        return handler(*args, **kwargs)

    def _kernel(self, call: Any, x: Any) -> Any:
        """The real call, with `x` as its one operand that depends on the input."""

        def value(operand: Any) -> Any:
            held = self._values[operand]
            return x.to(self._device, copy=True) if isinstance(held, Node) else held

        return perform(call, value)

    def _record(self, call: Any, result: Any) -> None:
        name, operand = _name(call), [*call.args, *call.kwargs.values()][0]
        is_in_place = name.endswith("_") or call.kwargs.get("inplace")
        self._owners[call] = call
        if is_in_place and not isinstance(operand, require("torch.fx").Node):
            raise Unsupported("it changes a constant in place")
        if is_in_place or name in _VIEWS:
            self._owners[call] = self._owners[operand]
        if is_in_place and result is not self._values[operand]:
            for other, owner in self._owners.items():
                if owner is self._owners[operand]:
                    self._values.pop(other, None)
            self._values[operand] = result
        self.results[call] = self._values[call] = result
