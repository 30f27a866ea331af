"""A network must be what the module does, and reading the module must leave no mark."""

import random
import threading

import numpy as np
import pytest
import torch
from modules import Own
from torch import nn

import exactnet as en

X = torch.tensor(np.random.default_rng(0).normal(size=(20, 3))).float()


def before(change):
    return Own(lambda self, x: self.first(change(x)))


def in_a_try(x):
    try:
        return x / float(x.shape[1])
    except Exception:
        return x


def counting(self, x):
    self.calls = getattr(self, "calls", 0) + 1
    return self.first(x * self.calls)


def normalising_by_the_batch(self, x):
    return self.norm.train()(self.first(x))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 2 if torch.is_tensor(x) else x,
        lambda x: x * (2 if isinstance(x, torch.Tensor) else 3),
        lambda x: x.relu() if x.dtype is torch.float32 else x.abs(),
        in_a_try,
        lambda x: x.clamp(-1e30, 1e30) if torch.is_tensor(x) else x,
        lambda x: (x.relu(), x)[torch.is_tensor(x)],
    ],
)
def test_the_path_that_the_module_takes_is_followed(change):
    model, x = before(change), torch.cat([X, X[:1] * 1e32])
    np.testing.assert_allclose(en.Network.from_torch(model)(x), model(x).detach(), 1e-5, 1e-6)


def hiding_a_refusal(x):
    try:
        return x.floor()
    except Exception:
        return x


@pytest.mark.parametrize(
    ("change", "message"),
    [
        # No likely input shows the first.
        (lambda x: x / 255 if x.max() > 100 else x, "as a branch does"),
        (lambda x: x + np.random.default_rng().normal(), "changes from call to call"),
        (lambda x: x + torch.rand(3, generator=torch.Generator()), "draws random numbers"),
        (lambda x: x + x.numpy().sum(), "out of its tensor"),
        (hiding_a_refusal, "floor"),
    ],
)
def test_what_is_no_one_function_of_the_input_is_refused(change, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_torch(before(change))


def test_a_forward_that_depends_on_earlier_calls_is_refused():
    with pytest.raises(en.InputError, match="changes from call to call"):
        en.Network.from_torch(Own(counting))
    with pytest.raises(en.InputError, match="training mode"):
        en.Network.from_torch(model := Own(normalising_by_the_batch))
    assert not model.norm.training


def draws():
    return random.random(), np.random.random(), torch.rand(1).item()


def seed():
    for each in (random.seed, np.random.seed, torch.manual_seed):
        each(5)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + torch.randn(3),
        lambda x: x * nn.functional.dropout(torch.ones(3), 1e-6),
        lambda x: -x if random.random() < 1e-9 else x,
        lambda x: x + np.random.normal(),
    ],
)
def test_a_random_draw_is_refused_and_taken_back(change):
    model = before(change)
    seed()
    expected = draws()
    seed()
    with pytest.raises(en.InputError, match="draws random numbers"):
        en.Network.from_torch(model)
    assert draws() == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / x.size(0),
        lambda x: x + x.shape[0],
        lambda x: x * (x.size(0) // 8 + 1),
        lambda x: -x if x.shape[0] > 100 else x,
        lambda x: x.clamp(max=x.size(0)),
        lambda x: x.flip(0),
        lambda x: x - x.mean(0),
        lambda x: (x.view(3, -1) * torch.tensor([[1.0], [2], [3]])).view(-1, 3),
    ],
)
def test_a_point_may_not_depend_on_the_size_of_the_batch(change):
    with pytest.raises(en.InputError, match=r"with a batch of \d+, .*(the|a) batch"):
        en.Network.from_torch(before(change))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / x.size(1) + x.shape[-1],
        lambda x: x.view(x.shape[0] * 3, 1).reshape(-1, 3),
        lambda x: x.float() if isinstance(x, torch.Tensor) and x.dim() == 2 else x,
        lambda x: x * 2 if x.dtype is torch.float16 else x,
        lambda x: torch.tensor(2.0) * (torch.ones(3) - x) / np.float32(3),
        lambda x: (x.shape, nn.ReLU()(x))[1],
        # These two run on one point only.
        lambda x: x.view(1, 3),
        lambda x: x.flatten(),
    ],
)
def test_an_honest_forward_opens(change):
    model = before(change)
    expected = torch.stack([model(point[None]).ravel() for point in X]).detach()
    for mode in (torch.enable_grad, torch.inference_mode):
        with mode():
            np.testing.assert_allclose(en.Network.from_torch(model)(X), expected, atol=1e-6)


def test_a_shape_that_the_model_cannot_take_is_not_assumed():
    model = before(lambda x: x.flatten(-3))
    with pytest.raises(en.InputError, match="give input_shape"):
        en.Network.from_torch(model)
    assert en.Network.from_torch(model, input_shape=(1, 3, 1)).widths == (3, 8, 2)


def test_autocast_around_the_import_is_refused():
    with torch.autocast("cpu"), pytest.raises(en.InputError, match="autocast"):
        en.Network.from_torch(nn.Linear(3, 2))


class Bookkeeping(nn.Module):
    def __init__(self, tail):
        super().__init__()
        self.layer, self.tail, self.lock = nn.Linear(3, 2), tail, threading.Lock()
        self.register_buffer("steps", torch.zeros(()))
        self.calls, self.history = 0, []
        self.note = lambda y: self.history.append(y)

    def forward(self, x):
        with self.lock:
            self.calls += 1
        self.steps += 1
        self.latest = self.layer(x)
        self.note(self.latest)
        self.eval()
        return self.tail(self.latest)


@pytest.mark.parametrize("tail", [torch.relu, torch.floor, lambda y: y if y else -y])
def test_importing_leaves_the_module_as_it_was(tail):
    model = Bookkeeping(torch.relu)
    model(X)
    model.train().tail = tail
    attributes, weight, steps = dict(vars(model)), model.layer.weight, model.steps
    seed()
    expected = draws()
    seed()
    if tail is torch.relu:
        assert en.Network.from_torch(model).widths == (3, 2)
    else:
        with pytest.raises(en.InputError):
            en.Network.from_torch(model)
    assert draws() == expected
    assert vars(model).keys() == attributes.keys()
    assert all(vars(model)[name] is value for name, value in attributes.items())
    assert (model.calls, steps.item(), len(model.history), model.layer.training) == (1, 1, 1, True)
    assert model.layer.weight is weight
    assert model.steps is steps
