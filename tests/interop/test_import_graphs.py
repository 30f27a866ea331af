"""Imported graphs beside the runtimes that they came from, and what can be done with them."""

import io
import pickle

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import exactnet as en
from models import GRAPHS, in_onnx_runtime, onnx_model
from support import assert_holds, assert_same_bits

# The exporter that needs no further package is deprecated, and warns of what it traces.
EXPORTING = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning", "ignore::UserWarning"
)
TOKENS, IMAGE = (5, 8), (2, 7, 6)


def points(shape):
    return np.random.default_rng(0).normal(size=(4, *shape)).astype(np.float32)


def assert_agrees(net, x, y):
    """Bounds that are wide would hold anything."""
    y = np.reshape(y, (len(x), -1))
    np.testing.assert_allclose(net(x), y, rtol=1e-5, atol=1e-5)
    bounds = en.output_bounds(net, x)
    assert_holds(bounds, y)
    assert np.median(bounds.greatest - bounds.least) < 1e-2


def assert_module_agrees(model, shape):
    with torch.no_grad():
        y = model(torch.tensor(points(shape))).numpy()
    assert_agrees(en.Network.from_torch(model, input_shape=shape), points(shape), y)


def exported(model, shape, opset):
    file, x = io.BytesIO(), torch.tensor(points(shape))
    batch = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}
    torch.onnx.export(model, (x,), file, dynamo=False, opset_version=opset, **batch)
    return onnx.load_from_string(file.getvalue())


@pytest.mark.parametrize("name", GRAPHS)
def test_an_onnx_graph(name):
    model, x = onnx_model(GRAPHS[name]), points((3,))
    assert_agrees(en.Network.from_onnx(model), x, in_onnx_runtime(model, x))


class Function(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, x):
        return self.body(x)


def written_in_parts(x):
    y = torch.zeros_like(x)
    y[:, 0] = x[:, 1].tanh()
    y[..., ::2] += x[..., 1::2]
    return y.transpose(2, 3).relu_()


def spelled_norm(x):
    z = x - x.mean(-1, keepdim=True)
    return z * torch.rsqrt(z.pow(2).mean(-1, keepdim=True) + 1e-5)


def with_drawn_parameters(model):
    """Norms begin with ones and zeros, which would hide a mistake."""
    for each in model.modules():
        if "Norm" in type(each).__name__:
            for tensor in each.state_dict().values():
                tensor.copy_(torch.rand(tensor.shape) + 0.5)
    return model.eval()


MASK = torch.tensor([0, 1, 1, 0, 1, 1, 1]).bool()
OF_AN_IMAGE = {
    "Conv2d": lambda: nn.Conv2d(2, 4, (3, 2), (2, 1), (1, 2), (1, 2), groups=2),
    "padded alike": lambda: nn.Conv2d(2, 3, 3, padding="same", padding_mode="reflect", bias=False),
    "Conv1d": lambda: nn.Sequential(nn.Flatten(2), nn.Conv1d(2, 3, 4, 3, 2, 2)),
    "MaxPool2d": lambda: nn.MaxPool2d(3, 2, 1, (1, 2), ceil_mode=True),
    "MaxPool1d": lambda: nn.Sequential(nn.Flatten(2), nn.MaxPool1d(3, 2, 1)),
    "AvgPool2d": lambda: nn.AvgPool2d(3, 2, 1, ceil_mode=True),
    "AvgPool1d": lambda: nn.Sequential(nn.Flatten(2), nn.AvgPool1d(3, 2, 1, False, False)),
    "adaptive": lambda: nn.Sequential(nn.AdaptiveAvgPool2d((3, 4)), nn.AdaptiveMaxPool2d(2)),
    "GroupNorm": lambda: nn.GroupNorm(2, 2),
    "PReLU": lambda: nn.PReLU(2),
    "GLU": nn.GLU,
    "Upsample": lambda: nn.Upsample(scale_factor=1.5),
    "selections": lambda: Function(
        lambda x: torch.cat([x[:, [1, 0, 1], 2:, ::2].flip(2).flatten(1), x.amax((1, 3))], 1)
    ),
    "fills": lambda: Function(
        lambda x: torch.where(MASK, functional.pad(x, (2, -1), value=0.3), 2).masked_fill(
            MASK.flip(0), -1
        )
    ),
    "sums": lambda: Function(lambda x: x.sum(1) * x.mean((1, 2))[:, None] - x.min(1).values),
    "products": lambda: Function(lambda x: torch.einsum("nij,nkj->nik", x[:, 0], x[:, 1])),
    "in parts": lambda: Function(written_in_parts),
    "a spelled-out norm": lambda: Function(spelled_norm),
    "a mask": lambda: Function(
        lambda x: functional.scaled_dot_product_attention(x, x, x, MASK.expand(7, 7))
    ),
    "addmm": lambda: Function(
        lambda x: torch.addmm(
            torch.ones(3) / 3, x.flatten(1), torch.eye(84, 3), beta=0.7, alpha=0.3
        )
    ),
}


@pytest.mark.parametrize("name", OF_AN_IMAGE)
def test_an_operation_of_pytorch(name):
    torch.manual_seed(0)
    assert_module_agrees(with_drawn_parameters(OF_AN_IMAGE[name]()), IMAGE)


@pytest.mark.parametrize("heads", [(), (1,)])
def test_attention_that_would_give_zeros_for_a_hidden_row_is_refused(heads):
    def attend(x):
        x = x.view(-1, *heads, 7, 12)
        return functional.scaled_dot_product_attention(x, x, x, MASK[:, None].expand(7, 7))

    with pytest.raises(en.InputError, match="hides a whole row"):
        en.Network.from_torch(Function(attend), input_shape=IMAGE)


class Block(nn.Module):
    def __init__(self, norm, is_causal):
        super().__init__()
        self.before, self.between, self.is_causal = norm(8), norm(8), is_causal
        self.inward, self.outward = nn.Linear(8, 24), nn.Linear(8, 8)
        self.mlp = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 8))

    def forward(self, x):
        query, key, value = (
            self.inward(self.before(x)).unflatten(2, (3, 2, 4)).permute(2, 0, 3, 1, 4)
        )
        heads = functional.scaled_dot_product_attention(query, key, value, is_causal=self.is_causal)
        x = x + self.outward(heads.transpose(1, 2).flatten(2))
        return x + self.mlp(self.between(x))


class SelfAttention(nn.MultiheadAttention):
    def forward(self, x):
        x = x if self.batch_first else x.transpose(0, 1)
        return (
            super()
            .forward(x, x, x, need_weights=self.batch_first)[0]
            .transpose(0, int(not self.batch_first))
        )


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.body = nn.Sequential(
            *(
                nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(True),
            ),
            *(nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, 2)

    def forward(self, x):
        y = self.body(x)
        y += self.shortcut(x)
        return y.relu_()


def resnet():
    stem = nn.Conv2d(2, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(3, 1, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3), nn.Softmax(1)
    return nn.Sequential(*stem, Residual(3, 4), *head)


WHOLE_MODELS = {
    "a block": (lambda: Block(nn.LayerNorm, False), TOKENS),
    "a causal block": (lambda: Block(nn.LayerNorm, True), TOKENS),
    "a block with RMS norms": (lambda: Block(nn.RMSNorm, True), TOKENS),
    "an encoder layer": (lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), TOKENS),
    "attention": (lambda: SelfAttention(8, 2, batch_first=True), TOKENS),
    "attention with the tokens first": (lambda: SelfAttention(8, 2), TOKENS),
    "a ResNet": (resnet, IMAGE),
}


def whole_model(name):
    torch.manual_seed(0)
    make, shape = WHOLE_MODELS[name]
    return with_drawn_parameters(make()), shape


@pytest.mark.parametrize("name", WHOLE_MODELS)
def test_a_whole_module(name):
    assert_module_agrees(*whole_model(name))


@EXPORTING
@pytest.mark.parametrize(
    ("name", "opset"),
    [("a causal block", 14), ("a block", 17), ("attention", 17), ("a ResNet", 13)],
)
def test_the_onnx_export_of_a_whole_module(name, opset):
    """LayerNormalization came with opset 17."""
    module, shape = whole_model(name)
    model, x = exported(module, shape, opset), points(shape)
    assert_agrees(en.Network.from_onnx(model), x, in_onnx_runtime(model, x))


@pytest.mark.parametrize("name", ["a causal block", "a ResNet"])
def test_a_graph_is_saved_pickled_and_rounded(name, tmp_path):
    model, shape = whole_model(name)
    net, x = en.Network.from_torch(model, input_shape=shape), points(shape)
    net.save(tmp_path / "net.safetensors")
    for copy in (en.load(tmp_path / "net.safetensors"), pickle.loads(pickle.dumps(net))):
        assert_same_bits(copy(x), net(x))
        assert_same_bits(en.output_bounds(copy, x).least, en.output_bounds(net, x).least)

    with torch.no_grad():
        wide = model.double()(torch.tensor(x).double()).flatten(1)
    # Epsilon and the constants that were computed from it stay as float32 had them.
    np.testing.assert_allclose(net.astype("float64")(x), wide, atol=1e-6)
    np.testing.assert_allclose(net.astype("float16")(x.astype(np.float16)), wide, atol=0.05)


def test_a_convolution_keeps_its_weights_shared():
    net = en.Network.from_torch(nn.Conv2d(2, 3, 3), input_shape=(2, 32, 32))
    assert (net.widths, net.parameter_count) == ((2048, 2700), 3 * 18 + 3)


def test_a_graph_has_no_steps_and_no_export():
    net = en.Network.from_onnx(onnx_model(GRAPHS["two branches"]))
    for use in (lambda: net.steps, net.to_onnx, net.to_torch):
        with pytest.raises(en.InputError, match="steps"):
            use()
