"""References, and kernels for them in which a bug can be planted. A benchmark uses them too.

The kernels work in float32, block by block, as a GPU's do.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F

ROWS, QUERIES, FEATURES, BLOCK = 32, 64, 64, 16
EPSILON, LOG2_E = 1e-5, 1 / math.log(2)
LOST, RESCALE, MASK, SHORT = "a lost term", "a missed rescale", "a mask off by one", "a 16-bit sum"
COUNT, WRONG_EPSILON = "n - 1 for n", "a wrong epsilon"
TRUNCATED, APPROXIMATE = "a truncated result", "an approximate GELU"


class Kernels:
    def __init__(self, dtype, bug=None):
        self.dtype, self.bug = dtype, bug

    def run(self, name, *inputs):
        wide = [it.float() if it.is_floating_point() else it for it in inputs]
        exact = getattr(self, name)(*wide)
        rounded = exact.to(self.dtype)
        if self.bug != TRUNCATED:
            return rounded
        is_away = rounded.float().abs() > exact.abs()
        return (rounded.view(torch.int16) - is_away.short()).view(self.dtype)

    def kept(self, total):
        """As an accumulator holds it."""
        short = torch.float16 if self.dtype == torch.float16 else torch.bfloat16
        return total.to(short).float() if self.bug == SHORT else total

    def blocks(self, length):
        end = length - (self.bug == LOST)
        return [slice(start, min(start + BLOCK, end)) for start in range(0, end, BLOCK)]

    def total(self, terms):
        total = 0
        for block in self.blocks(terms.shape[-1]):
            total = self.kept(total + terms[..., block].sum(-1, keepdim=True))
        return total

    def product(self, a, b):
        total = 0
        for block in self.blocks(a.shape[-1]):
            total = self.kept(total + a[..., block] @ b[..., block, :])
        return total

    def online(self, x, values=None):
        """Each row's greatest, its sum of powers of two, and their products with the values."""
        top, total, mixed = torch.full_like(x[..., :1], -1e30), 0, 0
        for block in self.blocks(x.shape[-1]):
            higher = top.maximum(x[..., block].amax(-1, keepdim=True))
            powers, rescale = (x[..., block] - higher).exp2(), (top - higher).exp2()
            kept = total if self.bug == RESCALE else total * rescale
            top, total = higher, self.kept(kept + powers.sum(-1, keepdim=True))
            if values is not None:
                weights = powers.to(self.dtype).float()
                mixed = self.kept(mixed * rescale + weights @ values[..., block, :])
        return top, total, mixed

    def softmax(self, x):
        top, total, _ = self.online(x * LOG2_E)
        return (x * LOG2_E - top).exp2() * total.reciprocal()

    def logsumexp(self, x):
        top, total, _ = self.online(x * LOG2_E)
        return ((top + total.log2()) / LOG2_E)[:, 0]

    def log_softmax(self, x):
        return x - self.logsumexp(x)[:, None]

    def cross_entropy(self, x, target):
        return self.logsumexp(x) - x[range(len(x)), target]

    def attention(self, q, k, v, mask):
        mask = mask | mask.roll(1, -1) if self.bug == MASK else mask
        scores = (q @ k.mT * (LOG2_E / math.sqrt(FEATURES))).masked_fill(~mask, -math.inf)
        _, total, mixed = self.online(scores, v)
        return mixed / total

    def welford(self, x):
        """In sixteen lanes, which are then joined."""
        x = x[:, :-1] if self.bug == LOST else x
        count, mean, squares = torch.zeros(3, len(x), BLOCK)
        for lanes in x.split(BLOCK, -1):
            own = ..., slice(lanes.shape[-1])
            count[own] += 1
            step = lanes - mean[own]
            mean[own] += step / count[own]
            squares[own] = self.kept(squares[own] + step * (lanes - mean[own]))
        whole = (count * mean).sum(-1, keepdim=True) / x.shape[-1]
        return whole, (squares + count * (mean - whole) ** 2).sum(-1, keepdim=True)

    def variance(self, x):
        return self.welford(x)[1][:, 0] / (x.shape[-1] - (self.bug == COUNT))

    def scale(self, squares, length):
        epsilon = EPSILON / 10 if self.bug == WRONG_EPSILON else EPSILON
        return (squares / (length - (self.bug == COUNT)) + epsilon).rsqrt()

    def layer_norm(self, x, weight, bias):
        mean, squares = self.welford(x)
        return (x - mean) * self.scale(squares, x.shape[-1]) * weight + bias

    def rms_norm(self, x, weight):
        return x * self.scale(self.total(x * x), x.shape[-1]) * weight

    def gelu(self, x):
        if self.bug == APPROXIMATE:
            return F.gelu(x, approximate="tanh")
        return 0.5 * x * (1 + (x * math.sqrt(0.5)).erf())

    def gated(self, gate, x):
        return self.gelu(gate) * x

    def rotary(self, x, cos, sin):
        first, second = x.chunk(2, -1)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

    def convolution(self, x, weight):
        return self.product(weight.flatten(1), F.unfold(x, 2)).unflatten(-1, (4, 4))

    def epilogue(self, x, weight, bias):
        return self.gelu(self.product(x, weight.T) + bias)


def normal(*shape, deviation=1):
    return torch.randn(*shape) * deviation


def logits(length):
    return (normal(ROWS, length, deviation=3),)


def activations(length):
    """As in a residual stream, the rows' sizes differ by a factor of a thousand."""
    return (normal(ROWS, length) + 0.5) * torch.logspace(-2, 1, ROWS)[:, None]


def attention_inputs(length):
    """The last queries of a causal sequence. Two heads share their keys and values."""
    mask = torch.ones(QUERIES, length, dtype=torch.bool).tril(length - QUERIES)
    return normal(1, 2, QUERIES, FEATURES), *normal(2, 1, 1, length, FEATURES), mask


def rotary_inputs(length):
    angles = torch.outer(torch.arange(length), torch.logspace(0, -4, FEATURES // 2))
    return normal(length, FEATURES), angles.cos(), angles.sin()


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos.repeat(1, 2) + torch.cat([-second, first], -1) * sin.repeat(1, 2)


@dataclass
class Case:
    reference: Callable
    draw: Callable
    own_bugs: tuple = ()

    def inputs(self, length, dtype, seed=0):
        with torch.random.fork_rng():
            torch.manual_seed(length + seed)
            return [it.to(dtype) if it.is_floating_point() else it for it in self.draw(length)]

    def bugs(self, dtype):
        return (*self.own_bugs, *[TRUNCATED] * (dtype != torch.float32))


OF_SOFTMAX, OF_NORMS = (LOST, RESCALE, SHORT), (LOST, SHORT, COUNT, WRONG_EPSILON)
CASES = {
    "softmax": Case(lambda x: x.softmax(-1), logits, OF_SOFTMAX),
    "log_softmax": Case(lambda x: x.log_softmax(-1), logits, OF_SOFTMAX),
    "logsumexp": Case(lambda x: x.logsumexp(-1), logits, OF_SOFTMAX),
    "cross_entropy": Case(
        lambda x, target: F.cross_entropy(x, target, reduction="none"),
        lambda n: (*logits(n), torch.randint(n, (ROWS,))),
        OF_SOFTMAX,
    ),
    "attention": Case(
        lambda *inputs: F.scaled_dot_product_attention(*inputs, enable_gqa=True),
        attention_inputs,
        (*OF_SOFTMAX, MASK),
    ),
    "variance": Case(
        lambda x: x.var(-1, correction=0), lambda n: (activations(n),), (LOST, SHORT, COUNT)
    ),
    "layer_norm": Case(
        lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias, EPSILON),
        lambda n: (activations(n), *normal(2, n)),
        OF_NORMS,
    ),
    "rms_norm": Case(
        lambda x, weight: F.rms_norm(x, weight.shape, weight, EPSILON),
        lambda n: (activations(n), normal(n)),
        OF_NORMS,
    ),
    "gated": Case(lambda gate, x: F.gelu(gate) * x, lambda n: normal(2, ROWS, n), (APPROXIMATE,)),
    "rotary": Case(rotated, rotary_inputs),
    "convolution": Case(
        F.conv2d,
        lambda n: (normal(2, n // 4, 5, 5), normal(ROWS, n // 4, 2, 2, deviation=n**-0.5)),
        (LOST, SHORT),
    ),
    "epilogue": Case(
        lambda x, weight, bias: F.gelu(F.linear(x, weight, bias)),
        lambda n: (normal(ROWS, n), normal(ROWS, n, deviation=n**-0.5), normal(ROWS)),
        (LOST, SHORT, APPROXIMATE),
    ),
}
