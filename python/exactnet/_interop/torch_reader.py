from collections.abc import Iterator
from typing import Any

from .._activation.activation import Activation
from .._base.arguments import wrong_type
from .._base.arrays import as_array
from .._base.errors import InputError
from .._base.extras import require
from .chain import Chain, Parts
from .torch_writer import STOCK


def read(model: Any, activation: Activation | None) -> Parts:
    nn, chain = require("torch").nn, Chain()
    if not isinstance(model, nn.Module):
        raise wrong_type(model, "model", "a torch.nn.Sequential")
    if nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks:
        raise InputError("a global forward hook may change what the model computes; remove it")
    for where, module in _leaves(model, "model"):
        if _is(module, nn.Linear):
            bias = None if module.bias is None else as_array(module.bias, "bias")
            chain.affine(as_array(module.weight, "weight"), bias)
        elif _is(module, nn.Dropout) and module.training and module.p:
            raise InputError(f"{where} is Dropout in training mode; call model.eval() first")
        elif not any(_is(module, kind) for kind in (nn.Identity, nn.Dropout, nn.Flatten)):
            chain.activate(_activation(module, where), where)
    name = chain.activation()
    return chain.layers, activation or Activation(name, chain.layers[0][0].dtype)


def _is(module: Any, kind: Any) -> bool:
    """A subclass may compute anything."""
    methods = ("forward", "__call__", "_call_impl")
    is_stock = all(getattr(type(module), name) is getattr(kind, name) for name in methods)
    return is_stock and not _is_patched(module)


def _is_patched(module: Any) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def _traced_function(module: Any) -> Any:
    """The one function that a `torch.fx` module applies to its input, if that is all it does."""
    if not isinstance(module, require("torch.fx").GraphModule) or _is_patched(module):
        return None
    match list(module.graph.nodes):
        case [x, call, output] if (call.args, call.kwargs, output.args) == ((x,), {}, (call,)):
            return call.target if x.op == "placeholder" else None
    return None


def _leaves(module: Any, where: str) -> Iterator[tuple[str, Any]]:
    if not _is(module, require("torch").nn.Sequential):
        yield where, module
        return
    for index, child in enumerate(module):
        yield from _leaves(child, f"{where}[{index}]")


def _activation(module: Any, where: str) -> str:
    torch = require("torch")
    for name, kind in STOCK.items():
        if _is(module, getattr(torch.nn, kind)) and getattr(module, "alpha", 1) == 1:
            return "gelu_tanh" if getattr(module, "approximate", None) == "tanh" else name
    for name in ("sin", "cos", "cosh"):
        if _traced_function(module) is getattr(torch, name):
            return name
    raise InputError(
        f"{where} is {type(module).__name__}({module.extra_repr()}), which is not supported; "
        "a model is an nn.Sequential of nn.Linear and one stock activation, without hooks"
    )
