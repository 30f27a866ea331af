"""Exports, which prove a constructed network's table again for the runtime that will run it."""

import shlex
import warnings
from dataclasses import replace
from typing import Any

from ... import _native
from ..._activation.activation import Activation
from ..._arithmetic.execution import native_scope
from ..._base.arguments import as_path
from ..._base.errors import ExportError, ExportWarning, InputError, LimitError
from ..._native import MOST_SAMPLED_POINTS
from ..._network.network import Network
from ..._proof.claim import Claim, own_claim, why_tableless
from ..._proof.head import require_outputs
from ..._proof.verify import verify_claim
from . import onnx_writer, torch_writer
from .layers import exported_layers
from .runtime import Runtime
from .stock import exported_name

# These round nothing, so a kernel that agrees with one at every sample counts as that function.
_EXACT_IN_EVERY_RUNTIME = ("identity", "relu")


def to_torch(
    net: Network, device: Any, activation: str | None, dense_limit: int, check: bool
) -> Any:
    runtime = Runtime("torch", str(device))
    runtime._format(net.format)
    require_outputs(net, "an export")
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
    require_outputs(net, "an export")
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
    """Fail unless a constructed network reproduces its table in the runtime."""
    if claim := own_claim(net):
        _prove(runtime, net, name, claim)
        runtime._confirm(net, name, claim.table)
    elif net._core.lacks_its_table():
        raise ExportError(
            f"{why_tableless(net)}, so nothing can be proved of it in {runtime._launcher}; "
            f"{_remedy(runtime, net, name)}. To export it unchecked, pass check=False or --no-check"
        )
    else:
        warnings.warn(
            f"no proof covers this network in {runtime._launcher}: it was not constructed for a "
            f"table, and will run with the runtime's own {name} and order of summation",
            ExportWarning,
            stacklevel=4,
        )


def _prove(runtime: Runtime, net: Network, name: str, claim: Claim) -> None:
    try:
        scope = native_scope(runtime.scope(net.format))
    except InputError as error:
        raise ExportError(str(error)) from None
    kernel = runtime.activation(name, net.format)
    if kernel._core.is_sampled() and name in _EXACT_IN_EVERY_RUNTIME:
        exact = Activation(name, net.format)
        kernel = kernel if exact._core.count_departures(kernel._core) else exact
    table = claim.table.core
    if kernel._core.is_sampled() and (table.has_pieces() or len(table) > MOST_SAMPLED_POINTS):
        problem = (
            f"its {name} is known only where it has been run, which limits a proof to "
            f"{MOST_SAMPLED_POINTS:,} single inputs"
        )
    else:
        verdict = verify_claim(net._with_activation(kernel), replace(claim, scope=scope))
        if verdict.status == "proved":
            return
        problem = f"with the runtime's own {name}, {verdict.reason}"
    raise ExportError(
        f"the network is not proved to reproduce its table in {runtime._launcher}: {problem}; "
        f"{_remedy(runtime, net, name)}"
    )


def _remedy(runtime: Runtime, net: Network, name: str) -> str:
    elsewhere = runtime.device != "cpu"
    arguments = f"{runtime.name!r}, {runtime.device!r}" if elsewhere else repr(runtime.name)
    flags = ["--format", str(net.format), "--activation", name, "--runtime", runtime.name]
    flags += ["--device", runtime.device] if elsewhere else []
    return (
        f"build it for that runtime with en.Runtime({arguments}).construct(x, y, {name!r}, "
        f"{str(net.format)!r}), or with exactnet construct TABLE {shlex.join(flags)} -o FILE"
    )
