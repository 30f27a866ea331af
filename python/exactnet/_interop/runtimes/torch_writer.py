"""Modules made of PyTorch's own classes, which load where this package is not installed."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

from ..._arithmetic.frameworks import to_tensor
from ..._base.extras import require
from .layers import ExportedLayer
from .stock import stock_call

FORMATS: tuple[str, ...] = ("float16", "bfloat16", "float32", "float64")
# The parameters of these have the same names here as in PyTorch.
_MODULES = {
    "identity": "Identity",
    "relu": "ReLU",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "elu": "ELU",
    "selu": "SELU",
    "gelu": "GELU",
    "swish": "SiLU",
    "mish": "Mish",
    "softplus": "Softplus",
    "logsigmoid": "LogSigmoid",
    "softsign": "Softsign",
    "tanhshrink": "Tanhshrink",
    "leaky_relu": "LeakyReLU",
    "celu": "CELU",
    "relu6": "ReLU6",
    "hardtanh": "Hardtanh",
    "hardsigmoid": "Hardsigmoid",
    "hardswish": "Hardswish",
}
# A sparse module takes its batch in up to this many parts, to bound its memory.
_MOST_PARTS = 64


def activation(name: str) -> Any:
    torch, (name, parameters) = require("torch"), stock_call(name)
    if name in _MODULES:
        return getattr(torch.nn, _MODULES[name])(**parameters)
    if name == "gelu_tanh":
        return torch.nn.GELU(approximate="tanh")
    formulas: dict[str, Callable[[Any], Any]] = {
        "one_plus_square": lambda x: x * x + 1,
        "gaussian": lambda x: torch.exp(-(x * x)),
        "quick_gelu": lambda x: x * torch.sigmoid(1.702 * x),
    }
    return _traced(torch.nn.Module(), formulas.get(name) or getattr(torch, name), name)


def module(layers: list[ExportedLayer], name: str) -> Any:
    torch = require("torch")
    if any(layer.columns is not None for layer in layers):
        return _sparse(layers, name).eval()
    modules = [each for layer in layers for each in (_linear(layer), activation(name))]
    return torch.nn.Sequential(*modules[:-1]).eval()


def pickled(module: Any) -> bytes:
    contents = io.BytesIO()
    require("torch").save(module, contents)
    return contents.getvalue()


def program(module: Any, inputs: int) -> bytes:
    """The module as an archive of `torch.export`, which takes batches of any size."""
    export, contents = require("torch.export"), io.BytesIO()
    if hasattr(module, "body"):
        # Splitting a batch into parts would fix its size, so a sparse program takes it whole.
        whole = require("torch").nn.Module()
        whole.body, (whole.steps,) = module.body, module.steps.children()
        module = _traced(whole, lambda x: _call("steps", (x, _constants(whole, x))), "Whole")
    like = next(each for each in module.state_dict().values() if each.is_floating_point())
    example, shapes = (like.new_zeros(2, inputs),), ({0: export.Dim("batch")},)
    export.save(export.export(module, example, dynamic_shapes=shapes, strict=False), contents)
    return contents.getvalue()


def _linear(layer: ExportedLayer) -> Any:
    torch = require("torch")
    # On the meta device, so that initialising it does not advance the caller's random generator.
    linear = torch.nn.Linear(*layer.weights.shape[::-1], device="meta")
    parameter = partial(torch.nn.Parameter, requires_grad=False)
    linear.weight = parameter(to_tensor(layer.weights))
    linear.bias = parameter(to_tensor(layer.bias))
    return linear


def _traced(root: Any, forward: Callable[[Any], Any], name: str) -> Any:
    fx = require("torch.fx")
    graph = fx.Graph()
    x = fx.Proxy(graph.placeholder("x"), fx.proxy.GraphAppendingTracer(graph))
    graph.output(forward(x).node)
    return fx.GraphModule(root, graph, name)


def _call(module: str, argument: Any) -> Any:
    tracer = (argument[0] if isinstance(argument, tuple) else argument).tracer
    return tracer.create_proxy("call_module", module, (argument,), {})


def _constants(root: Any, x: Any) -> dict[str, Any]:
    """The buffers of `root.body`, as values in the graph that `x` belongs to."""
    labels = root.body.state_dict()
    return {label: x.tracer.create_proxy("get_attr", f"body.{label}", (), {}) for label in labels}


def _sparse(layers: list[ExportedLayer], name: str) -> Any:
    torch = require("torch")
    inner, outer = torch.nn.Module(), torch.nn.Module()
    inner.activation, outer.body = activation(name), torch.nn.Module()

    def steps(pair: Any) -> Any:
        def constant(label: str, array: Any) -> Any:
            outer.body.register_buffer(label, to_tensor(array))
            return pair[1][label]

        # A row for each neuron, so that gathering copies whole rows.
        values = pair[0].t().contiguous()
        for index, layer in enumerate(layers):
            values = _call("activation", values) if index else values
            bias = constant(f"bias{index}", layer.bias[:, None])
            if layer.columns is None:
                values = torch.addmm(bias, constant(f"weight{index}", layer.weights), values)
                continue
            columns = constant(f"columns{index}", layer.columns.ravel())
            weight = constant(f"weight{index}", layer.weights.reshape(-1, 1))
            sums = values.index_select(0, columns) * weight
            if layer.weights.shape[1] > 1:
                sums = sums.unflatten(0, layer.weights.shape).sum(1)
            # Absent weights are zeros, and zero times an infinity or a NaN is NaN.
            values = sums + bias + (values * 0).sum(0)
        return values.t()

    def in_parts(x: Any) -> Any:
        count = min(_MOST_PARTS, max(len(layer.bias) for layer in layers) // 256 + 1)
        parts, constants = x.tensor_split(count), _constants(outer, x)
        return torch.cat([_call("steps", (parts[i], constants)) for i in range(count)])

    # `torch.compile` would fuse the steps, and drop the roundings between them. Without the
    # Sequential, a deep copy would lose this guard. The weights stay outside it and are passed in,
    # because it would add its own names to their keys in `state_dict`.
    outer.steps = torch.compiler.disable(torch.nn.Sequential(_traced(inner, steps, "SparseLayers")))
    return _traced(outer, in_parts, "SparseNetwork")
