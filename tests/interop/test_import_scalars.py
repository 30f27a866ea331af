"""Imported arithmetic gives PyTorch's own bits, at every 16-bit input."""

import operator

import numpy as np
import pytest
import torch
from torch import nn

import exactnet as en
from support import assert_same_values

SIXTEEN_BITS = [torch.float16, torch.bfloat16]


class After(nn.Module):
    """`body` after a layer that changes nothing."""

    def __init__(self, body, dtype):
        super().__init__()
        self.body, self.weight = body, nn.Parameter(torch.ones(1, 1, dtype=dtype), False)

    def forward(self, x):
        return self.body(nn.functional.linear(x, self.weight))


def assert_same_everywhere(body, dtype):
    if dtype in SIXTEEN_BITS:
        x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    else:
        x = torch.tensor(np.random.default_rng(1).normal(size=2000) * 100).to(dtype)
        x = torch.cat([x, x.new_tensor([0, torch.inf, -torch.inf])])
    # A network has one zero. `body` is run alone, since a product in bfloat16 may flush.
    x = x[~x.isnan() & ~((x == 0) & x.signbit())][:, None]
    net = en.Network.from_torch(After(body, dtype))
    assert_same_values(net(x), body(x.clone()).double().numpy())
    return net


FORMS = {
    "x - c": lambda x: x - 0.1307,
    "c - x": lambda x: 0.1307 - x,
    "x + c, with c beside a tie": lambda x: x + (1 + 2**-11 + 2**-30),
    "x * c": lambda x: x * 0.9,
    "c * x": lambda x: 0.9 * x,
    "mul(c, x)": lambda x: torch.mul(0.9, x),
    "x / c": lambda x: x / 0.3081,
    "x / an integer": lambda x: x / 2049,
    "c / x": lambda x: 3 / x,
    "an inexact c / x": lambda x: 0.9 / x,
    "in place": lambda x: x.mul_(0.9).sub_(0.1307).div_(1.7),
    "x * a tensor": lambda x: x * torch.tensor(0.9),
    "a tensor * x": lambda x: torch.tensor(0.9, dtype=torch.float64) * x,
    "x / a tensor of integers": lambda x: x / torch.tensor(255),
    "alpha of one": lambda x: torch.add(x, 0.3, alpha=1),
    "a clamp beside a tie": lambda x: x.clamp(min=1 + 2**-11 + 2**-30),
    "x ** -1": lambda x: x**-1,
    "x ** -2": lambda x: x**-2,
}


@pytest.mark.parametrize("dtype", [*SIXTEEN_BITS, torch.float32], ids=str)
@pytest.mark.parametrize("name", FORMS)
def test_arithmetic_with_one_number(name, dtype):
    assert_same_everywhere(FORMS[name], dtype)


@pytest.mark.parametrize("dtype", SIXTEEN_BITS, ids=str)
@pytest.mark.parametrize(
    "body",
    [
        lambda x: x**3,
        lambda x: torch.div(3, x),
        lambda x: (x + 1000) - x,
        lambda x: x * (x + 3).clamp(0, 6) / 6,
        lambda x: x * (x * 0.9 - 0.1307).relu(),
        lambda x: torch.maximum(x, 0.1 * x) / (1 + x.abs()),
    ],
)
def test_each_operation_rounds_in_16_bits(body, dtype):
    assert_same_everywhere(body, dtype)


def test_a_usual_spelling_rounds_after_each_operation_too():
    """Far down, `1 + erf` is 0 in float16, and GELU is not."""
    model = After(lambda x: 0.5 * x * (1 + torch.erf(x / 2**0.5)), torch.float16)
    x = torch.arange(-5, 5, 0.25).half()[:, None]
    assert_same_values(en.Network.from_torch(model)(x), model(x))
    assert model(x)[4] == 0 != en.Activation("gelu", "float16")(x[4])


def test_a_float32_formula_rounds_as_the_model_does_unless_it_is_replaced():
    assert_same_everywhere(lambda x: x.relu() - 0.1 * (-x).relu(), torch.float32)
    assert_same_everywhere(lambda x: (x + 1e8) - x, torch.float32)
    assert_same_everywhere(lambda x: torch.div(3, x), torch.float32)
    given = en.Activation("x * (x - 1)", "float32")
    net = en.Network.from_torch(After(lambda x: x * (x - 1), torch.float32), {given.name: given})
    assert net([3]) == 6


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [*SIXTEEN_BITS, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv"])
def test_every_form_with_many_numbers(name, dtype):
    plain, in_place = getattr(operator, name), getattr(operator, f"i{name}")
    for number in (0.1307, -0.9, 3, 1e-3, 2049, 1 + 2**-8 + 2**-30):
        for c in (number, torch.tensor(number), torch.tensor(number, dtype=torch.float64)):
            assert_same_everywhere(lambda x, c=c: plain(x, c), dtype)
            assert_same_everywhere(lambda x, c=c: in_place(x, c), dtype)
            assert_same_everywhere(lambda x, c=c: plain(c, x), dtype)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: torch.add(x, 0.1, alpha=0.3), r"add \(.*alpha"),
        (lambda x: x.sub_(x * x, alpha=2), r"sub \(.*alpha"),
        (lambda x: x.div(3, rounding_mode="floor"), "rounding_mode"),
        (lambda x: (x.double() * 0.9).float(), r"mul \(.*no step in float32"),
        (lambda x: x**-3, r"pow \(.*negative"),
    ],
)
def test_what_no_step_expresses_is_refused(body, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_torch(After(body, torch.float32))


def test_a_class_is_proved_as_pytorch_gives_it():
    """The constant rounds to the input, so the first logit is 0. Unrounded, it is below -1."""
    c, layer = 0.1307, nn.Linear(1, 2).half()
    x = torch.tensor([[c]]).half()
    layer.weight.data = torch.tensor([[60000], [0]]).half() * np.sign(c - x.item())
    layer.bias.data = torch.tensor([0, -0.5]).half()
    model = nn.Sequential(After(lambda x: x - c, torch.float16), layer)
    net = en.Network.from_torch(model)
    assert model(x).argmax() == 0
    assert net(x).argmax() == 0
    assert en.verify_classes(net, x, under="portable")[0].status == "proved"


def test_a_scale_is_not_the_activation_that_gets_replaced():
    tanh = en.Activation("tanh", "float16")
    net = en.Network.from_torch(After(lambda x: (x * 0.9).relu(), torch.float16), tanh)
    assert net([5]).item() == tanh(4.5)
    with pytest.raises(en.InputError, match="no activation to replace"):
        en.Network.from_torch(After(lambda x: x * 0.9, torch.float16), tanh)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_a_cast_to_8_bits_overflows_as_in_pytorch(name):
    class Quantised(After):
        def forward(self, x):
            return self.body(nn.functional.linear(self.body(x), self.weight * 256))

    model = Quantised(lambda x: x.to(getattr(torch, name)).float(), torch.float32)
    x = torch.tensor([[1.0], [384], [-384]])
    assert_same_values(en.Network.from_torch(model)(x), model(x))
