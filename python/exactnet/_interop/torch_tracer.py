"""Tracing a PyTorch module down to the functions that it calls."""

import copy
import operator
import re
from collections.abc import Callable
from functools import partialmethod
from typing import Any

import numpy as np

from .._base.errors import ExactnetError, InputError
from .._base.extras import require
from .torch_state import on_loan


def trace(model: Any) -> list[Any]:
    """The nodes of a `torch.fx` graph, each with `meta["where"]`, which names it for an error.

    Parameters are not traced: they stand in a node's arguments as tensors, and so does whatever
    the model computes from them alone. A batch normalisation is the one module that is left
    whole. It is in its node's `meta["module"]`.
    """
    torch, fx = require("torch"), require("torch.fx")
    _require_plain_calls(model)
    paths = {module: path for path, module in reversed(list(model.named_modules()))}
    running, was_autocast = [model], _is_autocast()

    class Proxy(fx.Proxy):  # type: ignore[name-defined, misc]
        """The stock one records `x += y` as `x = x + y`, and so misses who else sees the change."""

        # Models move their constants to the input's device.
        device = device_of(model)

        @property
        def shape(self) -> Any:
            """The stock one is recorded only where it is first used."""
            return self.tracer.create_proxy("call_function", getattr, (self, "shape"), {})

        def _in_place(self, target: Any, other: Any) -> Any:
            return self.tracer.create_proxy("call_function", target, (self, other), {})

        __iadd__ = partialmethod(_in_place, operator.iadd)
        __isub__ = partialmethod(_in_place, operator.isub)
        __imul__ = partialmethod(_in_place, operator.imul)
        __itruediv__ = partialmethod(_in_place, operator.itruediv)
        __ipow__ = partialmethod(_in_place, operator.ipow)

    class Tracer(fx.Tracer):  # type: ignore[name-defined, misc]
        def proxy(self, node: Any) -> Any:
            return Proxy(node, self)

        def getattr(self, name: str, value: Any, cache: Any) -> Any:
            return value

        def create_arg(self, value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                if type(value) is not torch.Tensor and not isinstance(value, torch.nn.Parameter):
                    raise InputError(f"a {type(value).__name__} may compute anything ({place()})")
                # The model might change it later in the same call.
                return value.detach().clone()
            return super().create_arg(value.item() if isinstance(value, np.generic) else value)

        def call_module(self, module: Any, forward: Any, args: Any, kwargs: Any) -> Any:
            running.append(module)
            if type(module).forward is torch.nn.BatchNorm1d.forward:
                result = self.create_proxy("call_module", "batch_norm", args, kwargs)
                result.node.meta["module"] = copy.deepcopy(module)
            else:
                if module not in paths:
                    _require_plain_calls(module)
                result = forward(*args, **kwargs)
            running.pop()
            return result

        def create_node(self, *args: Any, **kwargs: Any) -> Any:
            node = super().create_node(*args, **kwargs)
            name = getattr(node.target, "__name__", node.target)
            node.meta["where"] = f"{name} ({place()})"
            if _is_autocast() != was_autocast:
                raise InputError(
                    f"{node.meta['where']} runs under autocast, which is not supported"
                )
            return node

    def place() -> str:
        module = next(each for each in reversed(running) if each in paths)
        return _describe(paths[module], module)

    try:
        # Inside a Sequential the model is called with one tensor, and its defaults for the rest.
        with on_loan(model):
            return list(Tracer().trace(torch.nn.Sequential(model)).nodes)
    except ExactnetError:
        raise
    except Exception as error:  # It is the user's code, run on symbols in place of tensors.
        raise InputError(f"torch.fx cannot trace a forward ({place()}): {error}") from error


def device_of(model: Any) -> Any:
    return [*model.parameters(), *model.buffers(), require("torch").empty(0)][0].device


def perform(call: Any, value: Callable[[Any], Any]) -> Any:
    """Make a traced call in earnest. `value` gives the result of an earlier one."""
    args, kwargs = require("torch.fx").node.map_arg((call.args, call.kwargs), value)
    if call.op == "call_method":
        return getattr(args[0], call.target)(*args[1:], **kwargs)
    return call.meta.get("module", call.target)(*args, **kwargs)


def _is_autocast() -> list[bool]:
    return [require("torch").is_autocast_enabled(device) for device in ("cpu", "cuda")]


def _describe(path: str, module: Any) -> str:
    steps = re.sub(r"\.(\d+)\b", r"[\1]", f"model.{path}".rstrip("."))
    return f"{steps} is {type(module).__name__}({module.extra_repr()})"


def _require_plain_calls(model: Any) -> None:
    """A hook or a patch may compute anything, in ways that a trace does not see."""
    nn = require("torch").nn
    if nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks:
        raise InputError("a global forward hook may change what the model computes; remove it")
    for path, module in model.named_modules():
        kind = type(module)
        is_stock = kind._call_impl is nn.Module._call_impl and (
            kind.__call__ is nn.Module.__call__
            or isinstance(module, require("torch.fx").GraphModule)
        )
        has_hooks = module._forward_hooks or module._forward_pre_hooks
        if has_hooks or "forward" in vars(module) or not is_stock:
            raise InputError(
                f"{_describe(path, module)}, which has a hook, a patched forward or its own "
                "__call__; these are not supported"
            )
