"""Exports, with a warning where no proof covers them."""

import warnings
from typing import Any

from .._errors import ExportWarning, LimitError
from .._network import Network
from .._runtime import Runtime
from . import onnx_model, pytorch
from .plan import plan
from .probes import loses_precision, loses_subnormals
from .stock import stock_name


def to_torch(
    net: Network, device: Any, activation: str | None, dense_limit: int, check: bool
) -> Any:
    runtime = Runtime("torch", str(device))
    runtime._format(net.format)
    name = stock_name(net.activation if activation is None else activation)
    layers = plan(net, dense_limit)
    device = runtime._engine.device
    if check:
        _vet(runtime, net, name)
    return pytorch.module(layers, name).to(device)


def to_onnx(
    net: Network, plain: bool, activation: str | None, dense_limit: int, check: bool
) -> Any:
    runtime = Runtime("onnxruntime")
    runtime._format(net.format)
    name = stock_name(net.activation if activation is None else activation)
    layers = plan(net, dense_limit)
    if plain and any(layer.columns is not None for layer in layers):
        raise LimitError(f"a plain model is dense, and this would pass dense_limit={dense_limit:,}")
    model = onnx_model.network(layers, net.widths[0], name, net.format, plain)
    if plain:
        warnings.warn(onnx_model.PLAIN_CAVEAT, ExportWarning, stacklevel=3)
    elif check:
        _vet(runtime, net, name)
    return model


def _vet(runtime: Runtime, net: Network, name: str) -> None:
    """Warn if the network's proof does not cover the runtime, and fail if it is wrong there."""
    ours, built, doubts = net.activation, net._core.built_for(), []
    # Comparing covers every input up to 16 bits, and all that a sampled proof rests on.
    is_compared = net.format.bits <= 16 or ours._core.is_sampled()
    if count := ours._core.count_departures(runtime.activation(name, net.format)._core):
        doubts.append(f"its {name} differs from {ours} at {count:,} tried inputs")
    elif not is_compared and name not in ("identity", "relu"):
        doubts.append(f"its {name} is not known to be {ours} at every input")
    # No network can be built for such arithmetic, so an error must name it.
    cause = ""
    if loses_precision(runtime._engine, net.format):
        cause = f"it multiplies {net.format} in less precision, under autocast or as in TF32"
        doubts.append(cause)
    elif built not in ("portable", "portable-flushing"):
        doubts.append("it was not constructed for the portable scope")
    elif built == "portable" and loses_subnormals(runtime._engine, net.format):
        doubts.append("it may flush subnormals, which the proof does not allow for")
    if doubts:
        runtime._confirm(net, name, cause)
        message = f"no proof covers this network in {runtime._engine}: {'; '.join(doubts)}"
        warnings.warn(message, ExportWarning, stacklevel=4)
