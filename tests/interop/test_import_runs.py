"""Imported models beside the runtimes that they came from."""

from itertools import product

import numpy as np
import onnxruntime
import pytest
import torch
from modules import Own
from torch import nn
from torch.nn import functional

import exactnet as en
from models import CHAINS, constants, in_onnx_runtime, onnx_model
from support import assert_holds, assert_same_values, doubles

X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
# Any float32 kernel gives the correctly rounded result for these.
EXACT = ("relu", "leaky_relu(x,", "hardtanh(x,")


def torch_run(model, x):
    with torch.no_grad():
        return model(x).double().numpy()


def activations(net):
    return {step.name for step in net.steps if isinstance(step, en.Activation)}


def is_exact(net):
    return all(name.startswith(EXACT) for name in activations(net))


def assert_within(net, x, y, widest):
    """Bounds that are wide would hold anything."""
    bounds = en.output_bounds(net, x, "portable")
    assert_holds(bounds, y)
    assert np.median(bounds.greatest - bounds.least) <= widest


def assert_leaves(bounds, y):
    share = np.mean((y < bounds.least) | (y > bounds.greatest))
    print(f"{share:.0%} of the outputs lie outside the bounds")
    assert share > 0


@pytest.mark.parametrize("name", CHAINS)
def test_onnx_runtime_agrees(name):
    model = onnx_model(CHAINS[name])
    net, y = en.Network.from_onnx(model), in_onnx_runtime(model, X)
    np.testing.assert_allclose(net(X), y, atol=1e-5)
    shape = [size.dim_value or 1 for size in model.graph.input[0].type.tensor_type.shape.dim]
    assert_same_values(net(X[0].reshape(shape)), net(X[:1]))
    if is_exact(net) and name != "BatchNormalization":
        assert_within(net, X, y, 1e-5)


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "gelu"])
@pytest.mark.parametrize("fmt", ["float16", "bfloat16"])
def test_onnx_runtime_is_within_the_bounds_for_its_own_kernel(fmt, name, long_arrays_only):
    """In 16 bits the model needs the casts of an export, or ONNX Runtime drops its roundings."""
    fmt, values = en.Format(fmt), constants()
    layers = [(fmt.round(values[w]), fmt.round(values["b"])) for w in "uu"]
    model = en.Network([(fmt.round(values["w"].T), [0] * 4), *layers], en.Activation(name, fmt))
    model, x = model.to_onnx(check=False), fmt.round(X)
    y = in_onnx_runtime(model, x if fmt.name == "float16" else x.astype(np.float32))
    net = en.Network.from_onnx(model, en.Runtime("onnxruntime").activation(name, fmt))
    assert_within(net, x, y, 2.0 ** (5 - fmt.fraction_bits))


def test_a_float32_kernel_must_be_captured_too(long_arrays_only):
    model = onnx_model(CHAINS["two activations"])
    y, runtime = in_onnx_runtime(model, X), en.Runtime("onnxruntime")
    assert_leaves(en.output_bounds(en.Network.from_onnx(model), X, "portable"), y)
    kernels = {name: runtime.activation(name, "float32") for name in ("tanh", "sigmoid")}
    assert_within(en.Network.from_onnx(model, kernels), X, y, 1e-6)


def test_onnx_runtime_folds_the_constants_of_a_batch_normalisation():
    """That leaves the bounds of the steps as written, and keeps to those of the folded steps."""
    model = onnx_model("a = Gemm(x, w, b) y = BatchNormalization(a, scale, shift, b, variance)")
    written, y, values = en.Network.from_onnx(model), in_onnx_runtime(model, X), constants()
    assert_leaves(en.output_bounds(written, X, "portable"), y)

    factor = 1 / np.sqrt(values["variance"] + np.float32(1e-5)) * values["scale"]
    offset = values["shift"] - values["b"] * factor
    steps = [*written.layers, en.Elementwise("multiply", factor), en.Elementwise("add", offset)]
    assert_within(en.Network.from_steps(steps, "float32"), X, y, 1e-6)


def test_onnx_runtime_folds_a_scale_into_a_product_unless_it_is_told_not_to():
    model, options = onnx_model("a = Div(x, root) y = MatMul(a, w)"), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    net = en.Network.from_onnx(model)
    assert_leaves(en.output_bounds(net, X, "portable"), in_onnx_runtime(model, X))
    assert_within(net, X, in_onnx_runtime(model, X, options), 1e-6)


def in_a_loop(self, x):
    x = self.first(x.view(x.size(0), -1))
    for layer in self.hidden:
        x = functional.relu(layer(x), inplace=True)
    return x


def in_place(self, x):
    y = self.first(x)
    y += 1
    y.relu_()
    y *= 3
    return y


def spelled_gelu(self, x):
    y = self.first(x)
    return 0.5 * y * (1 + torch.erf(y / 2**0.5))


BODIES = {
    "a loop": in_a_loop,
    "in place": in_place,
    "GELU": spelled_gelu,
    "normalised": lambda self, x: self.first((x - self.mean) / 4).clamp_min(0),
    "a numpy scalar": lambda self, x: 1 - self.first(x * np.float32(3)).clamp_max(1).relu(),
    "a product": lambda self, x: torch.maximum(x @ self.matrix, self.mean.new_zeros(1)),
    "a device": lambda self, x: self.first(x.to("cpu").type_as(self.mean) - self.mean.to(x.device)),
    "like the input": lambda self, x: self.first((x - self.mean.to(x)) / torch.tensor(255)),
    "batch norm": lambda self, x: self.norm(self.first(x)),
    "two activations": lambda self, x: self.hidden[0](self.first(x).tanh()).sigmoid(),
}


@pytest.mark.parametrize("name", BODIES)
def test_pytorch_agrees(name):
    model = Own(BODIES[name])
    net, y = en.Network.from_torch(model), torch_run(model, torch.tensor(X))
    np.testing.assert_allclose(net(X), y, atol=1e-5)
    if is_exact(net) and name != "batch norm":
        assert_within(net, X, y, 1e-5)


@pytest.mark.parametrize(
    ("fmt", "name"),
    [
        *product(["float16", "bfloat16"], ["a loop", "normalised", "a product", "two activations"]),
        ("float32", "two activations"),
    ],
)
def test_pytorch_is_within_the_bounds_for_its_own_kernels(fmt, name, long_arrays_only):
    model, x = Own(BODIES[name]).to(getattr(torch, fmt)), torch.tensor(X).to(getattr(torch, fmt))
    names = activations(en.Network.from_torch(model))
    net = en.Network.from_torch(
        model, {it: en.Runtime("torch").activation(it, fmt) for it in names}
    )
    assert_within(net, x, torch_run(model, x), 2.0 ** (4 - net.format.fraction_bits))


@pytest.mark.parametrize("fmt", ["float16", "float32"])
def test_a_spelled_out_activation_is_captured_as_it_is_spelled(fmt, long_arrays_only):
    def swish(x):
        return x * torch.sigmoid(x)

    dtype = getattr(torch, fmt)
    model, x = Own(lambda self, x: swish(self.first(x))).to(dtype), torch.tensor(X[:40]).to(dtype)
    net = en.Network.from_torch(model, {"swish": en.Activation.capture(swish, fmt, "torch")})
    assert_within(net, x, torch_run(model, x), 2.0 ** (4 - net.format.fraction_bits))


def test_a_module_takes_points_in_its_own_shape():
    model = nn.Sequential(nn.Flatten(), nn.Linear(6, 2))
    net, x = en.Network.from_torch(model, input_shape=(1, 2, 3)), X.reshape(-1, 1, 2, 3)
    assert_within(net, x, torch_run(model, torch.tensor(x)), 1e-5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda self, x: self.first(x if x.sum() > 0 else -x), "gt .*as a branch does"),
        (lambda self, x: self.first(x / x.max().item()), "out of its tensor"),
        (lambda self, x: self.first(torch.tensor(x.tolist())), "out of its tensor"),
        (lambda self, x: self.first(torch.cat([x[:, 1:], x.new_ones(1, 1).long()], 1)), "disagree"),
        (lambda self, x: self.first(x.half().float() * 2), "Cast to float16"),
    ],
)
def test_what_a_forward_may_not_do(body, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_torch(Own(body))


class Wide(nn.Module):
    def __init__(self):
        super().__init__()
        i, j = np.indices((256, 256))
        self.layers = nn.ModuleList(nn.Linear(256, 256, bias=False) for _ in range(3))
        for index, layer in enumerate(self.layers):
            weights = ((7 * i**2 + 13 * j**2 + 5 * i * j + 29 * index) % 251 - 125) / 2003
            layer.weight.data = torch.tensor(weights).float()

    def forward(self, x):
        for layer in self.layers[:-1]:
            x = layer(x).relu()
        return self.layers[-1](x)


def test_runtimes_differ_within_the_float32_bounds_and_tf32_leaves_them():
    model, x = Wide(), np.float32([(37 * np.arange(256) % 101 - 50) / 29])
    net = en.Network.from_torch(model)
    bounds = en.output_bounds(net, x, "portable")
    assert_holds(bounds, torch_run(model, torch.tensor(x)))
    assert_holds(bounds, in_onnx_runtime(net.to_onnx(check=False), x))
    # Its real value, and what PyTorch and ONNX Runtime were seen to give.
    for seen in ("0x1.036b72161f51bp-3", "0x1.036b74p-3", "0x1.036b62p-3"):
        assert bounds.least[0, 127] <= float.fromhex(seen) <= bounds.greatest[0, 127]

    def tf32(values):
        significands, exponents = np.frexp(doubles(values))
        return np.ldexp(np.rint(significands * 2**11), exponents - 11).astype(np.float32)

    y = x
    for index, layer in enumerate(model.layers):
        y = tf32(np.maximum(y, 0) if index else y) @ tf32(layer.weight.detach()).T
    modelled = net(x, en.Execution(operands="tf32", accumulator="float32"))
    assert_leaves(bounds, y)
    assert_leaves(bounds, modelled)
