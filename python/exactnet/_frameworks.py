"""Handing arrays to a function of numpy, PyTorch or JAX. The last two are imported on demand."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ._arrays import Doubles, as_doubles
from ._errors import InputError
from ._format import Format


@dataclass(frozen=True)
class Adapter:
    """`give` makes a new array of the framework in the format's dtype; `take` reads a result."""

    give: Callable[[Doubles], Any]
    take: Callable[[Any], Doubles]


def adapter_for(fn: object, fmt: Format, framework: str | None, device: Any) -> Adapter:
    makers = {"numpy": _numpy, "torch": _torch, "jax": _jax}
    name = _own_framework(fn) if framework is None else framework
    if name not in tuple(makers):
        raise InputError(f"unknown framework {name!r}; use one of {', '.join(makers)}")
    return makers[name](fmt, device)


def _own_framework(fn: object) -> str:
    """Only a framework's own callables tell which arrays they want."""
    while isinstance(fn, partial):
        fn = fn.func
    owners = [fn, getattr(fn, "__objclass__", None), *type(fn).__mro__]
    packages = {str(getattr(owner, "__module__", "")).partition(".")[0] for owner in owners}
    return "torch" if "torch" in packages else "jax" if packages & {"jax", "jaxlib"} else "numpy"


def _read(result: object) -> Doubles:
    return as_doubles(result, "the function's result")


def _numpy(fmt: Format, device: Any) -> Adapter:
    if device not in (None, "cpu"):
        raise InputError(f"numpy has no device {device!r}; pass framework='torch' or 'jax'")
    return Adapter(fmt._result, _read)


def _import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"framework={name!r} needs that package installed: {error}") from None


def _torch(fmt: Format, device: Any) -> Adapter:
    torch = _import("torch")
    dtype = getattr(torch, fmt.dtype.name, None)
    if dtype is None:
        raise InputError(f"PyTorch has no dtype {fmt.dtype.name}")

    def give(values: Doubles) -> Any:
        # As bytes, because PyTorch does not know the dtypes of ml_dtypes.
        return torch.from_numpy(fmt._result(values).view(np.uint8)).view(dtype).to(device)

    def take(result: Any) -> Doubles:
        is_tensor = isinstance(result, torch.Tensor)
        return _read(result.detach().cpu().to(torch.float64).numpy() if is_tensor else result)

    return Adapter(give, take)


def _jax(fmt: Format, device: Any) -> Adapter:
    jax = _import("jax")
    if jax.dtypes.canonicalize_dtype(fmt.dtype) != fmt.dtype:
        raise InputError(f"JAX would narrow {fmt}; turn on its option jax_enable_x64")
    where = jax.devices(device)[0] if isinstance(device, str) else device
    return Adapter(lambda values: jax.device_put(fmt._result(values), where), _read)
