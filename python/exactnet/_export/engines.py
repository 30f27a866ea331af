"""Running exports and activations in PyTorch and in ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from .._activation import Activation
from .._arrays import Array, as_array, convert
from .._errors import InputError
from .._extras import require
from .._format import Format
from .._frameworks import to_tensor
from . import onnx_model, pytorch
from .plan import Plan

Run = Callable[[Array], Array]


@dataclass(frozen=True)
class Torch:
    device: str
    formats = pytorch.FORMATS

    def __post_init__(self) -> None:
        torch = require("torch")
        try:
            torch.zeros(1, device=self.device).cpu()
        except Exception as error:
            raise InputError(f"PyTorch cannot use the device {self.device!r}: {error}") from None

    def capture(self, name: str, fmt: Format) -> Activation:
        return Activation.capture(pytorch.activation(name), fmt, "torch", self.device)

    def runner(self, layers: list[Plan], inputs: int, name: str, fmt: Format) -> Run:
        module = pytorch.module(layers, name).to(self.device)
        return lambda x: as_array(module(to_tensor(x).to(self.device)), "the module's output")

    def __str__(self) -> str:
        return f"PyTorch on {self.device}"


@dataclass(frozen=True)
class OnnxRuntime:
    device: str
    formats = onnx_model.FORMATS

    def __post_init__(self) -> None:
        providers = require("onnxruntime").get_available_providers()
        if self.provider not in providers:
            raise InputError(f"ONNX Runtime has no {self.provider}; it has {', '.join(providers)}")

    @property
    def provider(self) -> str:
        return (
            self.device if "Provider" in self.device else f"{self.device.upper()}ExecutionProvider"
        )

    def capture(self, name: str, fmt: Format) -> Activation:
        return Activation.capture(partial(self._activate, name, fmt), fmt)

    def _activate(self, name: str, fmt: Format, x: Array) -> Array:
        return _run(_kernel_session(self, name, fmt), np.dtype(np.float32), x)

    def runner(self, layers: list[Plan], inputs: int, name: str, fmt: Format) -> Run:
        model = onnx_model.network(layers, inputs, name, fmt, plain=False)
        return partial(_run, self.session(model), onnx_model.port_dtype(fmt))

    def session(self, model: Any) -> Any:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        # Idle threads would spin, and slow down the search.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return runtime.InferenceSession(model.SerializeToString(), options, [self.provider])

    def __str__(self) -> str:
        return f"ONNX Runtime on {self.device}"


Engine = Torch | OnnxRuntime


@cache
def _kernel_session(engine: OnnxRuntime, name: str, fmt: Format) -> Any:
    return engine.session(onnx_model.kernel(name, fmt))


def _run(session: Any, port: np.dtype[Any], x: Array) -> Array:
    return convert(session.run(None, {"x": convert(x, port)})[0], x.dtype)
