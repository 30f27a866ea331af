"""Blocks of a model, each written for PyTorch and for ONNX. All keep the shape (n, 4, 4, 4)."""

import re

import numpy as np
import onnx
import torch
from torch.nn import functional as F

SHAPE = (4, 4, 4)
_SHAPES = {
    **{"k": (4, 4, 3, 3), "grouped": (4, 2, 2, 2), "line": (4, 1, 3), "w": (4, 4), "u": (4, 4)},
    **{"b": (4,), "g": (4,), "m": (4,), "v": (4,)},
}
_INTEGERS = {
    **{"rows": [-1, 4, 16], "whole": [-1, 4, 4, 4], "flat": [-1, 4], "order": [3, 0, 0, 2]},
    **{"start": [0], "cut": [1], "end": [4], "last": [-1]},
}
_NUMBERS = {
    "tenth": 0.1,
    "third": 0.3,
    "half": 0.5,
    "tiny": 1e-5,
    "two": 2,
    "one": 1,
    "root": 2**0.5,
}


def _norm(x, p):
    z = x - x.mean(-1, keepdim=True)
    return z / (z.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt() * p.g


# The ONNX text goes from `x` to `y`.
BLOCKS = {
    "convolution": (
        lambda x, p: F.conv2d(x, p.k, p.b, padding=1),
        "y = Conv<pads = [1, 1, 1, 1]>(x, k, b)",
    ),
    "strided convolution": (
        lambda x, p: F.conv2d(x, p.grouped, None, 2, 3, 2, 2),
        """y = Conv<pads = [3, 3, 3, 3], strides = [2, 2], dilations = [2, 2], group = 2>
        (x, grouped)""",
    ),
    "convolution along a line": (
        lambda x, p: F.conv1d(x.flatten(2), p.line, p.b, padding=1, groups=4).reshape(x.shape),
        """a = Reshape(x, rows) c = Conv<pads = [1, 1], group = 4>(a, line, b)
        y = Reshape(c, whole)""",
    ),
    "linear": (
        lambda x, p: F.linear(x, p.w, p.b),
        "t = Transpose(w) a = MatMul(x, t) y = Add(a, b)",
    ),
    "scaled product": (
        lambda x, p: torch.addmm(p.b, x.reshape(-1, 4), p.w, beta=0.5, alpha=0.3).reshape(x.shape),
        "a = Reshape(x, flat) c = Gemm<alpha = 0.3, beta = 0.5>(a, w, b) y = Reshape(c, whole)",
    ),
    "batch norm": (
        lambda x, p: F.batch_norm(x, p.m, p.v, p.g, p.b),
        "y = BatchNormalization(x, g, b, m, v)",
    ),
    "scale": (lambda x, p: x * 0.3, "y = Mul(x, third)"),
    "quotient": (lambda x, p: x / 0.3, "y = Div(x, third)"),
    "shift": (lambda x, p: (0.1 - x) + p.m, "a = Sub(tenth, x) y = Add(a, m)"),
    "relu": (lambda x, p: x.relu(), "y = Relu(x)"),
    "clamp": (lambda x, p: x.clamp(0.1, 0.5), "y = Clip(x, tenth, half)"),
    "sigmoid": (lambda x, p: x.sigmoid(), "y = Sigmoid(x)"),
    "tanh": (lambda x, p: x.tanh(), "y = Tanh(x)"),
    "gelu": (lambda x, p: F.gelu(x), "y = Gelu(x)"),
    "spelled gelu": (
        lambda x, p: x * (torch.erf(x / 2**0.5) + 1) * 0.5,
        "a = Div(x, root) c = Erf(a) d = Add(c, one) e = Mul(x, d) y = Mul(e, half)",
    ),
    "spelled swish": (lambda x, p: x * x.sigmoid(), "a = Sigmoid(x) y = Mul(x, a)"),
    "residual": (
        lambda x, p: x + F.conv2d(x.relu(), p.k, p.b, padding=1),
        "a = Relu(x) c = Conv<pads = [1, 1, 1, 1]>(a, k, b) y = Add(x, c)",
    ),
    "gate": (lambda x, p: (x @ p.w) * (x @ p.u), "a = MatMul(x, w) c = MatMul(x, u) y = Mul(a, c)"),
    "ratio": (lambda x, p: x / (x * x + 1), "a = Mul(x, x) c = Add(a, one) y = Div(x, c)"),
    "attention": (
        lambda x, p: F.scaled_dot_product_attention(x @ p.w, x @ p.u, x),
        """q = MatMul(x, w) a = MatMul(x, u) t = Transpose<perm = [0, 1, 3, 2]>(a) s = MatMul(q, t)
        c = Mul(s, half) d = Softmax(c) y = MatMul(d, x)""",
    ),
    "masked softmax": (
        lambda x, p: (x * 0.5 + torch.full((4, 4), torch.finfo(x.dtype).min).triu(1).to(x)).softmax(
            -1
        ),
        "a = Mul(x, half) c = Add(a, mask) y = Softmax(c)",
    ),
    "causal attention": (
        lambda x, p: F.scaled_dot_product_attention(x, x @ p.u, x, is_causal=True),
        "a = MatMul(x, u) y = Attention<is_causal = 1>(x, a, x)",
    ),
    "softmax": (lambda x, p: x.softmax(1), "y = Softmax<axis = 1>(x)"),
    "log-softmax": (lambda x, p: x.log_softmax(-1), "y = LogSoftmax(x)"),
    "layer norm": (lambda x, p: F.layer_norm(x, (4,), p.g, p.b), "y = LayerNormalization(x, g, b)"),
    "spelled layer norm": (
        _norm,
        """a = ReduceMean(x, last) z = Sub(x, a) s = Pow(z, two) c = ReduceMean(s, last)
        d = Add(c, tiny) e = Sqrt(d) f = Div(z, e) y = Mul(f, g)""",
    ),
    "rms norm": (lambda x, p: F.rms_norm(x, (4,), p.g, 1e-5), "y = RMSNormalization(x, g)"),
    "average pooling": (
        lambda x, p: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
        "y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)",
    ),
    "max pooling": (
        lambda x, p: F.max_pool2d(x, 3, 1, 1),
        "y = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)",
    ),
    "sums": (
        lambda x, p: x.sum(-1, keepdim=True) - x.mean(1, keepdim=True),
        "a = ReduceSum(x, last) c = ReduceMean(x, cut) y = Sub(a, c)",
    ),
    "moves": (
        lambda x, p: torch.cat([x[:, 1:], x[:, :1]], 1).transpose(1, 3)[:, :, [3, 0, 0, 2]],
        """a = Slice(x, cut, end, cut) c = Slice(x, start, cut, cut) d = Concat<axis = 1>(a, c)
        t = Transpose<perm = [0, 3, 2, 1]>(d) y = Gather<axis = 2>(t, order)""",
    ),
}


def _parameters(rng):
    values = {
        name: rng.normal(size=shape) / np.prod(shape[1:]) ** 0.5 for name, shape in _SHAPES.items()
    }
    return values | {"v": rng.uniform(0.25, 2, 4), "m": values["m"] * rng.choice([1, 20])}


class Stack(torch.nn.Module):
    def __init__(self, names, seed):
        super().__init__()
        rng, self.names = np.random.default_rng(seed), names
        each = [{key: torch.tensor(it) for key, it in _parameters(rng).items()} for _ in names]
        self.held = torch.nn.ModuleList(map(torch.nn.ParameterDict, each)).requires_grad_(False)

    def forward(self, x):
        for name, parameters in zip(self.names, self.held, strict=True):
            x = BLOCKS[name][0](x, parameters)
        return x


def onnx_stack(names, seed, dtype):
    rng, lines, constants = np.random.default_rng(seed), [], {}
    for index, name in enumerate(names):
        ends = {"x": f"x{index}", "y": f"x{index + 1}"}
        floats = {key: np.asarray(it, dtype) for key, it in (_parameters(rng) | _NUMBERS).items()}
        floats["mask"] = np.triu(np.full((4, 4), np.finfo(dtype).min, dtype), 1)
        own = floats | {key: np.int64(it) for key, it in _INTEGERS.items()}
        # Every word in lower case outside the attributes names a value.
        pieces = re.split(r"(<[^>]*>|\b[A-Z]\w*)", BLOCKS[name][1])
        for word in re.findall(r"[a-z]+", " ".join(pieces[::2])):
            constants |= {f"{word}_{index}": own[word]} if word in own else {}
        rename = lambda found: ends.get(found[0], f"{found[0]}_{index}")  # noqa: B023, E731
        pieces[::2] = [re.sub(r"[a-z]+", rename, piece) for piece in pieces[::2]]
        lines.append("".join(pieces))
    kind = {"float16": "float16", "float32": "float"}[dtype]
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 23]> stack ({kind}[n, 4, 4, 4] x0) => '
        f"({kind}[n, 4, 4, 4] x{len(names)}) {{ {' '.join(lines)} }}"
    )
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(it, key) for key, it in constants.items()
    )
    return model
