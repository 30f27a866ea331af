"""Checking a trace against the module itself.

A trace runs `forward` on a symbol, so it takes the wrong side of `torch.is_tensor(x)` or of a
`try`, and it freezes whatever changes from call to call. Both are therefore run on real tensors,
and must make the same calls with the same constants. Comparing their outputs would need a
tolerance, and would miss a step that changes only other inputs, such as a wide clamp.
"""

import hashlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._base.arrays import as_array
from .._base.errors import InputError
from .._base.extras import require
from .batches import LARGER_BATCH
from .graph import Node
from .torch_calls import CASTS
from .torch_state import intercepting, on_loan
from .torch_tracer import perform

# These tell nothing of a tensor's values, nor of the size of the batch.
_QUESTIONS = (
    *("dtype", "device", "is_cuda", "layout", "dim", "ndim", "is_floating_point"),
    *("requires_grad", "__repr__", "__format__"),
)
# These do nothing when they return their operand itself.
_CONVERSIONS = (*CASTS, "to", "type_as", "contiguous")


def takes_batches(model: Any, calls: list[Any], values: dict[Any, Any], point: Any) -> bool:
    """Whether the model runs on more than one point. It must match the trace wherever it runs.

    `point` is a batch of one, and `values` holds what each call was read as for that.
    """
    batch, runs = point.expand(LARGER_BATCH, *point.shape[1:]), True
    with on_loan(model), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for x in (point, batch, point):
            try:
                real = _Log(model, x)
            except Exception as error:  # It is the user's code.
                if x is point:
                    raise InputError(
                        f"the model fails on an input of shape {tuple(x.shape)}: {error}"
                    ) from error
                runs = False
            else:
                _require_same(real, _Log(partial(_replay, calls, values if x is point else {}), x))
    return runs


class _Log:
    """The calls that `forward` makes on its input and on what follows from that."""

    def __init__(self, forward: Callable[[Any], Any], x: Any) -> None:
        x = x.clone()
        self.entries: list[tuple[str, object]] = []
        # The number of entries when a tensor last changed. Keeping it keeps its id unique.
        self._tensors = {id(x): (0, x)}
        with intercepting(self._call):
            output = forward(x)
        self.entries.append(("return", self._described(output)))

    def _call(self, function: Any, args: Any, kwargs: Any) -> Any:
        is_attribute = function.__name__ in ("__get__", "__set__")
        name = (function.__self__ if is_attribute else function).__name__
        if name in _QUESTIONS or not self._follows_from_input([args, *kwargs.values()]):
            return function(*args, **kwargs)
        # Beforehand, since it may fail inside a `try`.
        self.entries.append((name, (function, self._described([args, *kwargs.items()]))))
        result = function(*args, **kwargs)
        if name in _CONVERSIONS and result is args[0]:
            self.entries.pop()
        elif require("torch").is_tensor(result):
            self._tensors[id(result)] = len(self.entries), result
        return result

    def _follows_from_input(self, value: Any) -> bool:
        if isinstance(value, tuple | list):
            return any(map(self._follows_from_input, value))
        return id(value) in self._tensors

    def _described(self, value: Any) -> object:
        if id(value) in self._tensors:
            return self._tensors[id(value)][0]
        if isinstance(value, tuple | list):
            return list(map(self._described, value))
        if require("torch").is_tensor(value):
            contents = as_array(value, "a constant").tobytes()
            return value.dtype, value.shape, hashlib.sha256(contents).digest()
        return repr(value.item() if isinstance(value, np.generic) else value)


def _replay(calls: list[Any], values: dict[Any, Any], x: Any) -> Any:
    placeholder, *calls, output = calls
    results = {placeholder: x}
    for call in calls:
        try:
            results[call] = result = perform(call, results.__getitem__)
        except (RuntimeError, ValueError, IndexError) as error:
            raise _mismatch(f"{call.meta['where']} fails only in the trace ({error})") from None
        if (
            isinstance(read := values.get(call), Node)
            and str(result.dtype) != f"torch.{read.dtype}"
        ):
            raise InputError(
                f"{call.meta['where']} is not supported: it gives {result.dtype} for {read.dtype}, "
                "through autocast or the type of a constant"
            )
    return require("torch.fx").node.map_arg(output.args[0], results.__getitem__)


def _require_same(real: _Log, traced: _Log) -> None:
    for ours, theirs in zip(real.entries, traced.entries, strict=True):
        if ours[0] != theirs[0]:
            raise _mismatch(f"the model has `{ours[0]}` where the trace has `{theirs[0]}`")
        if ours != theirs:
            raise _mismatch(f"the model's `{ours[0]}` has other operands than the trace's")


def _mismatch(how: str) -> InputError:
    return InputError(
        f"the trace does not match the model: {how}. A forward may not depend on the class or "
        "dtype of its input, on an exception that it catches, or on earlier calls"
    )
