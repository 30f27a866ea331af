"""Handing arrays to a function of numpy, PyTorch or JAX. The last two are imported on demand."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from .._base.arrays import Array, Doubles, as_array
from .._base.errors import InputError
from .._base.extras import require
from .format import Format

# PyTorch's settings are shared by the process, and kernels are called from several threads.
_TORCH_SETTINGS = threading.RLock()
# JAX settings that can change results, and that a `with` block sets for its own thread only.
_JAX_SETTINGS = (
    "enable_x64",
    "default_device",
    "default_matmul_precision",
    "disable_jit",
    "numpy_dtype_promotion",
)


class Adapter:
    """Makes and reads numpy arrays. A subclass does the same for each other framework.

    It keeps the framework's settings as they are when it is made, because a captured function is
    called later and on other threads, and must stay the same function.
    """

    __module__ = "exactnet"
    # The default is for pickles that store no settings.
    _settings: dict[str, Any] | None = None

    def __init__(self, fmt: Format, device: Any) -> None:
        self.format, self.device = fmt, device
        self._settings = self._present_settings()

    def _present_settings(self) -> dict[str, Any]:
        return {}

    def give(self, values: Doubles) -> Any:
        """A new array of the framework, in the format's dtype."""
        return self.format._result(values)

    def split(self, array: Any, length: int) -> Iterable[Any]:
        """Views of at most this length."""
        return (array[start : start + length] for start in range(0, len(array), length))

    def copy(self, result: Any) -> Any:
        """A copy, because the function may write its next result over this one."""
        return np.array(result)

    def join(self, copies: list[Any]) -> Array:
        return np.concatenate(copies)

    def inference(self, may_delegate: bool) -> AbstractContextManager[Any]:
        """With the settings that were kept, quiet about overflow, and without gradients."""
        return np.errstate(all="ignore")


class TorchAdapter(Adapter):
    __module__ = "exactnet"

    def _present_settings(self) -> dict[str, Any]:
        torch = require("torch")
        with _TORCH_SETTINGS:
            delegates = torch.backends.mkldnn.enabled
        autocast = {
            kind: (torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind))
            for kind in ("cpu", "cuda", "mps", "xpu")
            if torch.amp.is_autocast_available(kind)
        }
        return {"delegates": delegates, "autocast": autocast}

    def give(self, values: Doubles) -> Any:
        return to_tensor(self.format._result(values)).to(self.device)

    def split(self, array: Any, length: int) -> Iterable[Any]:
        views: Iterable[Any] = array.split(length)
        return views

    def copy(self, result: Any) -> Any:
        return result.clone()

    def join(self, copies: list[Any]) -> Array:
        # With `out`, autocast leaves the call alone. It would refuse the other 16-bit format.
        joined = require("torch").cat(copies, out=copies[0].new_empty(0))
        return as_array(joined, "the function's result")

    @contextmanager
    def inference(self, may_delegate: bool) -> Iterator[None]:
        torch, settings = require("torch"), self._settings or self._present_settings()
        with _TORCH_SETTINGS, torch.no_grad(), ExitStack() as stack:
            for kind, (dtype, is_on) in settings["autocast"].items():
                if is_on or torch.is_autocast_enabled(kind):
                    stack.enter_context(torch.autocast(kind, dtype, is_on))
            mkldnn = torch.backends.mkldnn
            stack.callback(setattr, mkldnn, "enabled", mkldnn.enabled)
            mkldnn.enabled = settings["delegates"] and may_delegate
            yield


class JaxAdapter(Adapter):
    __module__ = "exactnet"

    def _present_settings(self) -> dict[str, Any]:
        config = require("jax").config
        return {name: getattr(config, f"jax_{name}") for name in _JAX_SETTINGS}

    @contextmanager
    def inference(self, may_delegate: bool) -> Iterator[None]:
        jax = require("jax")
        with ExitStack() as stack:
            for name, value in (self._settings or {}).items():
                # Older versions have enable_x64 among their experiments.
                owner = jax if hasattr(jax, name) else require("jax.experimental")
                stack.enter_context(getattr(owner, name)(value))
            yield

    def give(self, values: Doubles) -> Any:
        jax = require("jax")
        if jax.dtypes.canonicalize_dtype(self.format.dtype) != self.format.dtype:
            raise InputError(f"JAX would narrow {self.format}; turn on its option jax_enable_x64")
        device = jax.devices(self.device)[0] if isinstance(self.device, str) else self.device
        return jax.device_put(self.format._result(values), device)

    def split(self, array: Any, length: int) -> Iterable[Any]:
        # Iterating is far quicker than slicing.
        whole = len(array) - len(array) % length
        return [*array[:whole].reshape(-1, length), *[array[whole:]][: len(array) - whole]]

    def copy(self, result: Any) -> Any:
        """No copy is needed, since JAX's arrays never change. One would wait for the device."""
        return result

    def join(self, copies: list[Any]) -> Array:
        return np.concatenate(require("jax").device_get(copies))


def to_tensor(array: Array) -> Any:
    """The array crosses as integers, because PyTorch does not know the dtypes of ml_dtypes."""
    torch, integers = require("torch"), np.array(array).view(f"i{array.itemsize}")
    if not hasattr(torch, array.dtype.name):
        raise InputError(f"PyTorch has no dtype {array.dtype.name}")
    return torch.from_numpy(integers).view(getattr(torch, array.dtype.name))


def adapter_for(fn: object, fmt: Format, framework: str | None, device: Any) -> Adapter:
    adapters = {"numpy": Adapter, "torch": TorchAdapter, "jax": JaxAdapter}
    name = _own_framework(fn) if framework is None else framework
    if name not in tuple(adapters):
        raise InputError(f"unknown framework {name!r}; use one of {', '.join(adapters)}")
    if name == "numpy" and device not in (None, "cpu"):
        raise InputError(f"numpy has no device {device!r}; pass framework='torch' or 'jax'")
    return adapters[name](fmt, device)


def _own_framework(fn: object) -> str:
    """The framework that defines `fn`. A user's own function is taken to want numpy arrays."""
    while isinstance(fn, partial):
        fn = fn.func
    owners = [fn, getattr(fn, "__objclass__", None), *type(fn).__mro__]
    packages = {str(getattr(owner, "__module__", "")).partition(".")[0] for owner in owners}
    return "torch" if "torch" in packages else "jax" if packages & {"jax", "jaxlib"} else "numpy"
