"""Launchers, which run exports and single activations in PyTorch or in ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._activation.activation import Activation
from ..._arithmetic.format import Format
from ..._arithmetic.frameworks import to_tensor
from ..._base.arrays import Array, as_array, convert
from ..._base.errors import InputError
from ..._base.extras import require
from . import onnx_writer, torch_writer
from .layers import ExportedLayer

_Run = Callable[[Array], Array]
# An export computes in float32, which the CUDA provider would truncate to TF32.
_PROVIDER_OPTIONS = {"CUDAExecutionProvider": {"use_tf32": "0"}}


@dataclass(frozen=True)
class TorchLauncher:
    __module__ = "exactnet"
    device: str
    formats = torch_writer.FORMATS

    def __post_init__(self) -> None:
        torch = require("torch")
        try:
            torch.zeros(1, device=self.device).cpu()
        except Exception as error:
            raise InputError(f"PyTorch cannot use the device {self.device!r}: {error}") from None

    def capture(self, name: str, fmt: Format) -> Activation:
        return Activation.capture(torch_writer.activation(name), fmt, "torch", self.device)

    def runner(self, layers: list[ExportedLayer], inputs: int, name: str, fmt: Format) -> _Run:
        module = torch_writer.module(layers, name).to(self.device)
        return lambda x: as_array(module(to_tensor(x).to(self.device)), "the module's output")

    def __str__(self) -> str:
        return f"PyTorch on {self.device}"


@dataclass(frozen=True)
class OnnxLauncher:
    __module__ = "exactnet"
    device: str
    formats = onnx_writer.FORMATS

    def __post_init__(self) -> None:
        self._provider()

    def _provider(self) -> str:
        """Names are in mixed case, such as TensorrtExecutionProvider, so the match ignores case."""
        wanted = self.device.upper().removesuffix("EXECUTIONPROVIDER") + "ExecutionProvider"
        providers: list[str] = require("onnxruntime").get_available_providers()
        for provider in providers:
            if provider.lower() == wanted.lower():
                return provider
        raise InputError(f"ONNX Runtime has no {wanted}; it has {', '.join(providers)}")

    def capture(self, name: str, fmt: Format) -> Activation:
        # A copy has its own sessions, whose threads inherit the caller's flush-to-zero mode.
        return Activation.capture(partial(replace(self)._activate, name, fmt), fmt)

    def _activate(self, name: str, fmt: Format, x: Array) -> Array:
        # A capture calls this for single inputs, and a format is slow to hash.
        if (key := (name, x.dtype)) not in self._sessions:
            self._sessions[key] = self._session(onnx_writer.kernel(name, fmt))
        return _run(self._sessions[key], np.dtype(np.float32), x)

    @cached_property
    def _sessions(self) -> dict[tuple[str, np.dtype[Any]], Any]:
        return {}

    def __getstate__(self) -> dict[str, str]:
        """Sessions cannot be pickled."""
        return {"device": self.device}

    def runner(self, layers: list[ExportedLayer], inputs: int, name: str, fmt: Format) -> _Run:
        model = onnx_writer.network(layers, inputs, name, fmt, plain=False)
        return partial(_run, self._session(model), onnx_writer.port_dtype(fmt))

    def _session(self, model: Any) -> Any:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        # Idle threads would spin, and slow down the search.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        provider = self._provider()
        session = runtime.InferenceSession(
            model.SerializeToString(), options, [provider], [_PROVIDER_OPTIONS.get(provider, {})]
        )
        # A session silently falls back to the CPU if the provider fails to load, or fails in a run.
        if provider not in session.get_providers():
            raise InputError(
                f"ONNX Runtime could not load {provider}, and would run on "
                f"{', '.join(session.get_providers())} instead; check that provider's libraries"
            )
        session.disable_fallback()
        return session

    def __str__(self) -> str:
        return f"ONNX Runtime on {self.device}"


Launcher = TorchLauncher | OnnxLauncher


def _run(session: Any, port: np.dtype[Any], x: Array) -> Array:
    return convert(session.run(None, {"x": convert(x, port)})[0], x.dtype)
