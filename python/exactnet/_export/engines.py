"""Running exports and activations in PyTorch and in ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
# An export computes in float32, which the CUDA provider would cut to TF32.
_PROVIDER_OPTIONS = {"CUDAExecutionProvider": {"use_tf32": "0"}}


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
        self._provider()

    def _provider(self) -> str:
        """Names are in mixed case, such as TensorrtExecutionProvider, so any case is taken."""
        wanted = self.device.upper().removesuffix("EXECUTIONPROVIDER") + "ExecutionProvider"
        providers: list[str] = require("onnxruntime").get_available_providers()
        for provider in providers:
            if provider.lower() == wanted.lower():
                return provider
        raise InputError(f"ONNX Runtime has no {wanted}; it has {', '.join(providers)}")

    def capture(self, name: str, fmt: Format) -> Activation:
        # A copy has sessions of its own, whose threads start with the caller's present flushing.
        return Activation.capture(partial(replace(self)._activate, name, fmt), fmt)

    def _activate(self, name: str, fmt: Format, x: Array) -> Array:
        if (name, fmt) not in self._sessions:
            self._sessions[name, fmt] = self.session(onnx_model.kernel(name, fmt))
        return _run(self._sessions[name, fmt], np.dtype(np.float32), x)

    @cached_property
    def _sessions(self) -> dict[tuple[str, Format], Any]:
        return {}

    def __getstate__(self) -> dict[str, str]:
        """Sessions cannot be pickled."""
        return {"device": self.device}

    def runner(self, layers: list[Plan], inputs: int, name: str, fmt: Format) -> Run:
        model = onnx_model.network(layers, inputs, name, fmt, plain=False)
        return partial(_run, self.session(model), onnx_model.port_dtype(fmt))

    def session(self, model: Any) -> Any:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        # Idle threads would spin, and slow down the search.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        provider = self._provider()
        session = runtime.InferenceSession(
            model.SerializeToString(), options, [provider], [_PROVIDER_OPTIONS.get(provider, {})]
        )
        # It turns to the CPU, without an error, if the provider fails at the start or in a run.
        if provider not in session.get_providers():
            raise InputError(
                f"ONNX Runtime could not load {provider}, and would run on "
                f"{', '.join(session.get_providers())} instead; check that provider's libraries"
            )
        session.disable_fallback()
        return session

    def __str__(self) -> str:
        return f"ONNX Runtime on {self.device}"


Engine = Torch | OnnxRuntime


def _run(session: Any, port: np.dtype[Any], x: Array) -> Array:
    return convert(session.run(None, {"x": convert(x, port)})[0], x.dtype)
