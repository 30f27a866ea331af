"""Where `torch.compile` changes a constant, "deployed" either covers the change or is refused."""

import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import exactnet as en
from support import assert_holds

WIDTH = 32


class WithConstants(nn.Module):
    """`body` takes the input and a buffer of the integers from 100 up."""

    def __init__(self, body, dtype):
        super().__init__()
        self.body = body
        self.register_buffer("places", torch.arange(100, 100 + WIDTH).to(dtype))

    def forward(self, x):
        return self.body(x, self.places)

    def points(self):
        sizes = torch.tensor([0, 0.25, 1, 2.5])[:, None]
        return (sizes * torch.linspace(0.5, 1, WIDTH)).to(self.places.dtype)

    def imported(self):
        return en.Network.from_torch(self, input_shape=(WIDTH,))


def overwritten(target, source):
    target[..., ::2] = source[..., ::2]
    return target


def filled(target, number):
    target[..., ::2].fill_(number)
    return target


def models(dtype, *bodies):
    return [WithConstants(body, dtype) for body in bodies]


# A final sine turns a change in the last place of a number near 100 into a large one.
REFUSED = [
    # Several roundings.
    *models(
        torch.float16,
        lambda x, p: x + (p * 1.1).sin(),
        lambda x, p: x + (p.float() * 1.1).half().sin(),
        lambda x, p: x + (torch.arange(100, 100 + WIDTH, dtype=p.dtype) / 3).cos(),
        lambda x, p: x + overwritten(torch.zeros(WIDTH, dtype=p.dtype), p * 1.1).sin_(),
    ),
    # A rounding to infinity or to zero.
    *models(
        torch.float16,
        lambda x, p: (x + 1e5) * 0.001,
        lambda x, p: (x.relu() + 1e-8).sqrt(),
        lambda x, p: (torch.tensor(1e-8) + x.relu()).sqrt(),
        lambda x, p: (x.relu() + p * 1e-10).sqrt(),
    ),
    # One rounding, of a constant that is neither a shift nor a scale.
    *models(
        torch.float16,
        lambda x, p: torch.where(p > 110, x, p * 1.1).sin(),
        lambda x, p: torch.maximum(x, p * 1.1).sin(),
        lambda x, p: overwritten(x * 1, p.float() * 1.1).sin(),
        lambda x, p: overwritten((p * 1.1).repeat(len(x), 1), x).sin(),
        lambda x, p: filled(x * 1, 110.03).sin(),
        lambda x, p: functional.pad(x, (1, 1), value=110.03).sin(),
        lambda x, p: (x[:, -1:] @ (p * 1.1)[3:4]).sin()[:, None],
        lambda x, p: (p * 1e-9) / (x * 1e-4),
    ),
    # Other kernels.
    *models(
        torch.float32,
        lambda x, p: x + (p * 50 / 10000 ** (torch.arange(WIDTH) / 300)).sin(),
        lambda x, p: x + ((p / 100).tanh() * 5000).sin(),
        lambda x, p: x * functional.gelu(-p / 30),
        lambda x, p: x * (p / 7).softmax(0),
        lambda x, p: x * torch.linspace(-1, 1.3, WIDTH),
        lambda x, p: x + (p * 1.1).div(1.1, rounding_mode="floor"),
        lambda x, p: x * (p / 7).softmax(0)[0].item(),
    ),
]
COVERED = [
    *models(
        torch.float16,
        lambda x, p: x + p,
        lambda x, p: x + p.sin(),
        lambda x, p: x + (p.float() * 1.1).sin().half(),
        lambda x, p: x + (p * 2 - 1).flip(0),
        lambda x, p: x + 1000.0,
        lambda x, p: (x + p * 1.1).sin(),
        lambda x, p: (x * (p * 1.1)).sin(),
        lambda x, p: (x * 1000).relu() * (p * 1e-9),
        lambda x, p: (x.relu() + 8e-8).relu().sqrt(),
        lambda x, p: (x @ torch.eye(WIDTH, dtype=p.dtype) + 110.03).sin(),
        lambda x, p: x.masked_fill(p > 110, 110.03).sin(),
        lambda x, p: torch.where(p > 110, x, 110.03).sin(),
        lambda x, p: x + torch.full_like(x, 110.03).sin(),
    ),
    *models(
        torch.bfloat16,
        lambda x, p: x * (p * 1.1) - p * 1.3,
        lambda x, p: torch.where(p > 110, x, -1e9).softmax(1),
    ),
    *models(
        torch.float32,
        lambda x, p: x + ((p * 1.1 + 3.3) / 7.7 * 1000 % 777.7).sin(),
        lambda x, p: x * (p / 37).log(),
        lambda x, p: (x + 3) / (p * 1.1).sqrt(),
        lambda x, p: x * (scale := p * (p * 1.3 + 1e-5).rsqrt()) + (p - p * scale),
        lambda x, p: x @ (torch.ones(WIDTH, WIDTH).tril() / torch.ones(WIDTH).cumsum(0)),
    ),
]


@pytest.mark.parametrize("model", REFUSED)
def test_a_constant_that_compiling_may_change_rules_out_deployed(model):
    with pytest.raises(en.InputError, match=r"cannot cover this model: \w+ \(model is WithConst"):
        en.output_bounds(model.imported(), model.points())


def test_a_refused_model_still_has_portable_bounds():
    model = REFUSED[0]
    net, x = pickle.loads(pickle.dumps(model.imported())), model.points()
    assert np.array_equal(net(x), model(x))
    assert_holds(en.output_bounds(net, x, "portable"), model(x))
    for ask in (en.output_bounds, en.verify_classes):
        with pytest.raises(en.InputError, match=r"cannot cover this model: add \(model is With"):
            ask(net, x)


@pytest.mark.parametrize("model", COVERED)
def test_other_constants_are_covered(model):
    bounds = en.output_bounds(model.imported(), model.points())
    assert_holds(bounds, model(model.points()).double())
    assert np.isfinite(bounds.greatest - bounds.least).all()


@pytest.mark.parametrize("model", COVERED[:5])
def test_a_constant_that_is_rounded_once_has_close_bounds(model):
    model = WithConstants(lambda x, p, body=model.body: body(x, p) * 0.001, torch.float16)
    bounds = en.output_bounds(model.imported(), model.points())
    assert (bounds.greatest - bounds.least < 0.02).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_compiled_models_with_covered_constants_stay_within_the_bounds():
    points = [model.points() for model in COVERED]

    def run_all():
        return [model(x) for model, x in zip(COVERED, points, strict=True)]

    torch.compiler.reset()
    compiled = torch.compile(run_all, fullgraph=True)()
    for model, x, y in zip(COVERED, points, compiled, strict=True):
        assert_holds(en.output_bounds(model.imported(), x), y.double())
    # Otherwise this would test only eager PyTorch again.
    assert sum(not a.equal(b) for a, b in zip(compiled, run_all(), strict=True)) >= 5
