"""Reading a PyTorch module, by running it."""

import copy
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.arguments import as_count, wrong_type
from ..._base.arrays import Doubles, as_doubles
from ..._base.errors import ExactnetError, InputError
from ..._base.extras import require
from ..._network.network import Network
from ..._network.replay import Model
from ..dispatch.state import intercepting, on_loan
from ..model import batches, graph
from ..model.graph import Shape, blaming
from ..model.importer import Importer, Reading, Replacement
from .recorder import Recorder

# The width of the input to each of these is the length of this axis of its constant operand.
_WIDTH_AXES = {"linear": -1} | dict.fromkeys(
    ("matmul", "__matmul__", "mm", "addmm", "batch_norm", "layer_norm"), 0
)


class _ModelFailure(Exception):
    """The model itself raised an error."""


def read(
    model: Any, activation: Replacement, input_shape: Iterable[int] | None, logits: bool
) -> Network:
    torch = require("torch")
    if not isinstance(model, torch.nn.Module):
        raise wrong_type(model, "model", "a torch.nn.Module")
    if not isinstance(input_shape, Iterable | None):
        raise wrong_type(input_shape, "input_shape", "a tuple of sizes")
    for module in model.modules():
        if isinstance(module, torch.jit.ScriptModule) or hasattr(module, "_orig_mod"):
            raise InputError("a TorchScript or compiled module cannot be traced; pass the original")
    importer, (like, width) = Importer(activation, logits), _first_weights(model)
    if torch.is_autocast_enabled(like.device.type):
        raise InputError("autocast is on, so the model's own dtype would not be the one recorded")
    if input_shape is None and width is None:
        raise InputError("the model does not begin with a linear layer; give input_shape")
    sizes = (width,) if input_shape is None else input_shape
    shape = tuple(as_count(it, "a size in input_shape", least=1) for it in sizes)

    def reading(points: int, seed: int, checks_constants: bool = False) -> Reading:
        with blaming("the model's input"):
            graph.require_size((points, *shape))
        values = np.random.default_rng(seed).normal(size=(points, *shape))
        recorder = Recorder(model, checks_constants)
        try:
            with warnings.catch_warnings(action="ignore"):
                outputs = recorder.outputs(torch.tensor(values).to(like))
        except ExactnetError:
            raise
        except Exception as error:  # It is the user's code.
            raise _ModelFailure(f"an input of shape {values.shape}: {error}") from error
        return replace(importer.read(outputs), changed_by_compiling=recorder.changed_by_compiling)

    try:
        with on_loan(model):
            first, second = reading(1, 0, checks_constants=True), reading(1, 1)
    except _ModelFailure as failure:
        hint = "; if a point is not a row, give input_shape" if input_shape is None else ""
        raise InputError(f"the model fails on {failure}{hint}") from failure.__cause__
    reason = "it changes from call to call, or depends on the input through code outside PyTorch"
    batches.require_alike(first.operations, second.operations, reason)
    for points in batches.larger_sizes(first.operations):
        # Some models run on one point only.
        with batches.in_a_batch_of(points), suppress(_ModelFailure), on_loan(model):
            first.require_alike(reading(points, 2), 0)
    return importer.network(first, _runnable(model, like, shape))


def _first_weights(model: Any) -> tuple[Any, int | None]:
    """A tensor of the input's type and device, and the input's width if a layer suggests one."""
    torch = require("torch")
    attributes = [it for module in model.modules() for it in vars(module).values()]
    tensors = [*model.parameters(), *model.buffers(), *filter(torch.is_tensor, attributes)]
    held = [each for each in tensors if each.is_floating_point()]
    like, matrices = [*held, torch.empty(0)][0], [each for each in held if each.ndim == 2]
    # A row of one value broadcasts with any shift or scale, but does not fit a fixed shape.
    widths = dict.fromkeys([1, *(size for each in matrices for size in each.shape[::-1])])
    met = None
    # A random draw is refused later, where it can be named.
    with suppress(InputError), on_loan(model):
        for width in widths:
            met = met or _first_met(model, like.new_full((1, width), torch.nan))
    if met:
        return met[0].new_empty(0), met[1]
    if matrices:
        return matrices[0].new_empty(0), matrices[0].shape[1]
    return like.new_empty(0), None


def _first_met(model: Any, nans: Any) -> tuple[Any, int] | None:
    """The weights that the input meets first, and their width. NaN marks what depends on it."""
    torch = require("torch")
    found = []

    def watch(function: Any, args: Any, kwargs: Any) -> Any:
        if (name := getattr(function, "__name__", "")) in _WIDTH_AXES:
            operands = [it for it in (*args, *kwargs.values()) if torch.is_tensor(it)]
            left, right = operands[name == "addmm" :][:2]
            if left.isnan().any() != right.isnan().any():
                weights, axis = (right, _WIDTH_AXES[name]) if left.isnan().any() else (left, -1)
                found.append((weights, weights.shape[axis]))
                raise _ModelFailure
        return function(*args, **kwargs)

    with suppress(Exception), warnings.catch_warnings(action="ignore"), intercepting(watch):
        model(nans)
    return next(iter(found), None)


def _runnable(model: Any, like: Any, shape: Shape) -> Model:
    """Runs a copy of the model, since the original may be trained further."""
    torch, frozen = require("torch"), None
    with suppress(Exception), on_loan(model):  # Some attributes cannot be copied.
        frozen = copy.deepcopy(model)

    def run(x: Doubles) -> Doubles | None:
        if frozen is None:
            return None
        try:
            with torch.no_grad(), on_loan(frozen):
                y = frozen(torch.tensor(x).reshape(1, *shape).to(like))
        except Exception:  # It is the user's code.
            return None
        results = y if isinstance(y, tuple | list) else [y]
        scores = [each for each in results if each.is_floating_point()]
        return as_doubles(scores[0], "the outputs").ravel() if scores else None

    return Model("PyTorch", run)
