"""Following a traced PyTorch module from its input to its output."""

import inspect
import operator
from collections.abc import Iterable
from typing import Any

from .._base.arguments import as_count, wrong_type
from .._base.arrays import as_array
from .._base.errors import InputError
from .._base.extras import require
from . import graph
from .graph import Head, Misfit, Node, Unsupported, blaming
from .steps import Parts, Replacement, parts_of
from .torch_calls import CASTS, HEADS, RESHAPES, Calls, names_of_functions
from .torch_tracer import trace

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
    placeholder, *calls, output = trace(model)
    weights = _first_weights(calls)
    sizes = weights.shape[-1:] if input_shape is None else input_shape
    shape = tuple(as_count(size, "a size in input_shape", least=1) for size in sizes)
    walk = _Walk(placeholder, graph.source((1, *shape), weights.dtype), input_shape is None)
    for call in calls:
        walk.take(call)

    with blaming("the model's output"):
        result = walk.values_of(output.args[0])
        outputs = list(result) if isinstance(result, tuple | list) else [result]
        if not all(isinstance(each, Node | Head) for each in outputs):
            raise Unsupported("it is not a tensor that is computed from the input")
    return parts_of(outputs, activation)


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
        if not Calls("").handler(_name(call).removesuffix("_")) and call.target not in _ON_SIZES:
            raise InputError(f"{call.meta['where']} is not supported: {_unknown(call)}")
    raise InputError("the model has no affine layer")


def _unknown(call: Any) -> str:
    is_convolution = "conv" in getattr(call.target, "__name__", "")
    return graph.A_CONVOLUTION if is_convolution else graph.OF_NO_KNOWN_KIND


class _Walk:
    """The value of each traced call. With `is_shape_assumed`, the input is taken to be a row."""

    def __init__(self, placeholder: Any, source: Node, is_shape_assumed: bool) -> None:
        self._values: dict[Any, Any] = {placeholder: source}
        # For each call, the first whose result may have the same memory.
        self._owners = {placeholder: placeholder}
        self._is_shape_assumed = is_shape_assumed

    def values_of(self, arguments: Any) -> Any:
        def value(call: Any) -> Any:
            if call not in self._values:
                raise Unsupported("it uses a tensor that was changed in place under another name")
            return self._values[call]

        return require("torch.fx").node.map_arg(arguments, value)

    def take(self, call: Any) -> None:
        with blaming(call.meta["where"]):
            try:
                self._record(call, self._result(call))
            except (Misfit, IndexError) as error:
                hint = "; if a point is not a row, give input_shape" * self._is_shape_assumed
                raise Unsupported(f"{error}{hint}") from None

    def _result(self, call: Any) -> Any:
        args, kwargs = self.values_of(call.args), self.values_of(call.kwargs)
        name, operands = _name(call).removesuffix("_"), [*args, *kwargs.values()]
        for head in [each for each in operands if isinstance(each, Head)][:1]:
            if name not in (*HEADS, *RESHAPES, "log"):
                raise Unsupported(f"it follows {head.where}, which can only end a model")
            return head.then("log-softmax" if name == "log" else HEADS.get(name))
        if call.target in _ON_SIZES and all(isinstance(each, int | tuple | slice) for each in args):
            try:
                return call.target(*args)
            except (IndexError, TypeError, ZeroDivisionError) as error:
                raise Misfit(f"it does not fit the shape ({error})") from None
        handler = Calls(call.meta["where"]).handler(name)
        if not handler or not any(isinstance(each, Node) for each in operands):
            raise Unsupported(_unknown(call))
        if name == "flatten" and self._is_shape_assumed:
            args, kwargs = operands[:1], {"start_dim": min(1, len(operands[0].shape) - 1)}
        if "module" in call.meta:
            args = (call.meta["module"], *args)
        try:
            inspect.signature(handler).bind(*args, **kwargs)
        except TypeError as error:
            raise Unsupported(f"it has arguments that cannot be followed ({error})") from None
        return handler(*args, **kwargs)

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
        self._values[call] = result
