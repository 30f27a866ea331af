"""Exports, with a warning where no proof covers them."""

import warnings
from typing import Any

from .. import _native
from .._base.arguments import as_path
from .._base.errors import ExportWarning, LimitError
from .._network.network import Network
from . import onnx_writer, torch_writer
from .layers import exported_layers
from .probes import loses_precision, loses_subnormals
from .runtime import Runtime
from .stock import exported_name


def to_torch(
    net: Network, device: Any, activation: str | None, dense_limit: int, check: bool
) -> Any:
    runtime = Runtime("torch", str(device))
    runtime._format(net.format)
    name = exported_name(net, activation)
    layers = exported_layers(net, dense_limit)
    device = runtime._launcher.device
    if check:
        _vet(runtime, net, name)
    return torch_writer.module(layers, name).to(device)


def to_onnx(
    net: Network, path: Any, plain: bool, activation: str | None, dense_limit: int, check: bool
) -> Any:
    runtime = Runtime("onnxruntime")
    runtime._format(net.format)
    name = exported_name(net, activation)
    layers = exported_layers(net, dense_limit)
    if plain and any(layer.columns is not None for layer in layers):
        raise LimitError(f"a plain model is dense, and this would pass dense_limit={dense_limit:,}")
    model = onnx_writer.network(layers, net.widths[0], name, net.format, plain)
    if plain:
        warnings.warn(onnx_writer.PLAIN_CAVEAT, ExportWarning, stacklevel=3)
    elif check:
        _vet(runtime, net, name)
    if path is not None:
        _native.save(as_path(path), model.SerializeToString())
    return model


def _vet(runtime: Runtime, net: Network, name: str) -> None:
    """Warn if the network's proof does not cover the runtime, and fail if it is wrong there."""
    ours, built, doubts = net.activation, net._core.built_for() or "", []
    # Up to 16 bits every input is compared. So is every input that a sampled kernel was run at.
    is_compared = net.format.bits <= 16 or ours._core.is_sampled()
    if count := ours._core.count_departures(runtime.activation(name, net.format)._core):
        doubts.append(f"its {name} differs from {ours} at {count:,} tried inputs")
    elif not is_compared and name not in ("identity", "relu"):
        doubts.append(f"its {name} is not known to be {ours} at every input")
    # Rebuilding cannot make up for lost precision, so an error names it in place of that advice.
    cause = ""
    if loses_precision(runtime._launcher, net.format):
        cause = f"it multiplies {net.format} in less precision, under autocast or as in TF32"
        doubts.append(cause)
    elif (kind := built.removesuffix("-flushing")) not in ("portable", "hardware"):
        doubts.append(f"it was not constructed for the {runtime._kind_of_scope()} scope")
    elif (kind, runtime._kind_of_scope()) == ("portable", "hardware") and net.format.bits <= 16:
        doubts.append("its tensor cores are outside the portable scope; construct for 'hardware'")
    elif built == kind and loses_subnormals(runtime._launcher, net.format):
        doubts.append("it may flush subnormals, which the proof does not allow for")
    if doubts:
        runtime._confirm(net, name, cause)
        message = f"no proof covers this network in {runtime._launcher}: {'; '.join(doubts)}"
        warnings.warn(message, ExportWarning, stacklevel=4)
