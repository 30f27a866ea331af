"""References of many kinds. PyTorch's own kernels and its float64 results are the right answers."""

import math
import random

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import exactnet as en
from exactnet.testing import assert_kernel
from support import by_tier

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
ATTENTION = F.scaled_dot_product_attention
TARGETS = torch.tensor([3, -100, 0, 31] * 4)
SEEN = (torch.arange(16)[:, None] + torch.arange(16)) % 3 != 0
SEEN[5] = False


def angles():
    return torch.outer(torch.arange(16.0), 1 / 10000 ** (torch.arange(0, 32, 2) / 32))


def rotary(x):
    turns = angles().repeat(1, 2)
    turned = torch.cat([-x[:, 16:], x[:, :16]], -1)
    return x * turns.cos().to(x.dtype) + turned * turns.sin().to(x.dtype)


def complex_rotary(x):
    pairs = torch.view_as_complex(x.float().reshape(16, 16, 2))
    return torch.view_as_real(pairs * torch.polar(torch.ones(16, 16), angles())).type_as(x)


def spelled_attention(x):
    mask = torch.full((16, 16), torch.finfo(x.dtype).min, dtype=x.dtype).triu(1)
    return (x @ x.roll(1, 1).T * 0.2 + mask).softmax(-1, dtype=torch.float32).to(x.dtype) @ x


def spelled_softmax(x):
    powers = (x.masked_fill(x > 2, -math.inf) - x.max(-1, keepdim=True).values).exp()
    return powers / powers.sum(-1, keepdim=True)


def spelled_rms_norm(x):
    wide = x.float()
    return x[0] * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def in_place(x):
    y = x * 0.3
    y[:, ::2] += 1
    y.mul_(y[0].clone())[1] = 0
    return torch.add(y.masked_fill_(x > 1, 0.1), x, alpha=0.7, out=torch.empty(0, dtype=x.dtype))


def heads(x, count):
    return x.view(1, 16, 4, 8).transpose(1, 2)[:, :count]


def hidden(x):
    return torch.zeros_like(x[:, :16]).masked_fill(~SEEN, -math.inf)


REFERENCES = {
    "softmax of columns": lambda x: x.view(4, 4, 32).softmax(0),
    "log_softmax of columns": lambda x: x.log_softmax(0),
    "logsumexp of two axes": lambda x: x.view(4, 4, 32).logsumexp((0, 2), keepdim=True),
    "logaddexp": lambda x: x.logaddexp(x.flip(0) * 0.9),
    "mean loss": lambda x: F.cross_entropy(x, TARGETS),
    "weighted losses": lambda x: F.cross_entropy(x, TARGETS, x[0].abs(), reduction="sum"),
    "smoothed loss": lambda x: F.cross_entropy(x, TARGETS, label_smoothing=0.1),
    "loss of images": lambda x: F.cross_entropy(x.view(2, 32, 2, 4), TARGETS.view(2, 2, 4)),
    "squared error": lambda x: F.mse_loss(x, x * 0.5 + 1),
    "var_mean": lambda x: torch.var_mean(x, 0),
    "std": torch.std,
    "group norm": lambda x: F.group_norm(x.view(4, 4, 32), 2, x[0, :4], x[1, :4]),
    "batch norm": lambda x: F.batch_norm(x, None, None, training=True),
    "folded batch norm": lambda x: F.batch_norm(x, x[0].flip(0), x[1].abs() + 0.5, x[2], x[3]),
    "softmax of a few columns": lambda x: x.view(-1, 4)[:, :3].softmax(0),
    "ranges": lambda x: x * torch.linspace(0, 1, 32, dtype=x.dtype) + torch.full_like(x, 0.1),
    "integers among the values": lambda x: torch.cat([x[0] * 3, torch.tensor([100, 2])]),
    "powers of zero": lambda x: x.relu() ** 1.5,
    "outer product": lambda x: torch.addr(x, x[:, 0], x[1], beta=0.6, alpha=0.2),
    "normalize": F.normalize,
    "spelled rms norm": spelled_rms_norm,
    "spelled softmax": spelled_softmax,
    "spelled attention": spelled_attention,
    "causal groups": lambda x: ATTENTION(
        heads(x, 4), heads(x.flip(0), 2), heads(x, 2), is_causal=True, enable_gqa=True
    ),
    "a mask of truths": lambda x: ATTENTION(x, x.flip(1), x, SEEN, scale=0.1),
    "a mask of -inf": lambda x: ATTENTION(heads(x, 4), heads(x, 1), heads(x, 1), hidden(x)),
    "rotary": rotary,
    "complex rotary": complex_rotary,
    "swiglu": lambda x: F.silu(x[:, :16]) * x[:, 16:],
    "glu": F.glu,
    "spelled gelu": lambda x: 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * x**3))),
    "branches": lambda x: torch.where((x * 0.1 > 0.05) & ~(x > 2), x.sin(), F.leaky_relu(x * 0.3)),
    "clamps": lambda x: F.relu6(x * 3.3) + x.clamp(-0.1, 0.7) - F.softplus(x * 9),
    "powers": lambda x: (x.abs() + 1) ** -1.5 + 2**x + x.exp2() + (x * x + 1).rsqrt().log2(),
    "inverses": lambda x: x.atan() + (x.tanh() * 0.98).erfinv() + (x / 8).tan() + x.erfc(),
    "convolution": lambda x: F.conv2d(
        x.view(2, 4, 8, 8), x[:6, :12].reshape(6, 2, 3, 2), x[7, :6], (2, 1), (1, 2), 2, 2
    ),
    "depthwise": lambda x: F.conv1d(x[None], x[:, None, :3], padding="same", groups=16),
    "einsum": lambda x: torch.einsum("ij,kj->ik", x.tanh(), x).relu() + (x @ x[0]),
    "moves": lambda x: F.pad((x * 0.1)[TARGETS.abs() % 16].tril(3), (1, -2), value=2),
    "in place": in_place,
    "a gradient": lambda x: torch.ops.aten.gelu_backward(x.flip(0), x),
}


def drawn(dtype, seed=0):
    return (2 * torch.randn(16, 32, generator=torch.Generator().manual_seed(seed))).to(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", REFERENCES)
def test_own_and_precise_results_pass_and_slightly_scaled_ones_fail(name, dtype):
    reference, x = REFERENCES[name], drawn(dtype)
    own, precise = reference(x), reference(x.double())
    assert_kernel(reference, (x,), own)
    if torch.is_tensor(own):
        assert_kernel(reference, (x,), precise.to(dtype))
        factor = 1.001 if dtype == torch.float32 else 1 + 40 * torch.finfo(dtype).eps
        with pytest.raises(AssertionError):
            assert_kernel(reference, (x,), (precise * factor).to(dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_whole_transformer_layer(dtype):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).to(dtype).eval()
    x = drawn(dtype)[None]
    assert_kernel(layer, (x,), layer(x))
    with pytest.raises(AssertionError):
        assert_kernel(layer, (x,), layer(x, is_causal=False, src_mask=torch.eye(16, dtype=bool)))


STEPS = [
    *(torch.add, torch.sub, torch.mul, torch.div, torch.maximum, torch.logaddexp),
    lambda a, b: torch.where(a < b, a * 0.1, b),
    lambda a, b: a @ b.T @ b,
    lambda a, b: a - b.mean(-1, keepdim=True),
    lambda a, b: a.softmax(-1) * b.amax(0),
    lambda a, b: F.layer_norm(a, (32,)) + b.logsumexp(0),
    lambda a, b: a.exp() - b.abs().log(),
    lambda a, b: a.sigmoid() * b.tanh(),
    lambda a, b: a.square() + F.gelu(b),
    lambda a, b: (a.half() * 0.3 + b.bfloat16().float()).to(a.dtype),
]


def test_no_run_of_a_drawn_program_is_rejected():
    """Overflow, infinities and NaN are among the values."""
    draw, decided, count = random.Random(0), 0, by_tier(30, 2000)
    for seed in range(count):
        program = [(draw.choice(STEPS), draw.randrange(it), draw.randrange(it)) for it in (1, 2, 3)]

        def reference(x, program=program):
            values = [x]
            for step, first, second in program:
                values.append(step(values[first], values[second].flip(0)))
            return values[-1]

        x = drawn(dtype := draw.choice(DTYPES), seed) * draw.choice([1e-3, 1, 1, 30])
        x[0, :3] = torch.tensor(draw.choice([[0, 0, 1], [1, 1, 1], [-math.inf, 0, 6e4]]))
        try:
            for result in (reference(x), reference(x.float()).to(dtype)):
                verdict = en.check_kernel(reference, (x,), result)
                assert verdict.status != "refuted", (seed, verdict)
                assert verdict.excess <= 4, (seed, verdict)
            decided += 1
        except en.UndecidedError:
            continue
    assert decided >= 0.8 * count
