"""Graphs evaluate to the bit, as numpy does in the same order, and survive their files."""

import itertools
import pickle
from functools import reduce

import numpy as np
import pytest
import torch
from torch.nn import functional

import exactnet as en
from blocks import BLOCKS, SHAPE, Stack
from support import assert_holds, assert_same_values, doubles, read_container, write_container

X = np.random.default_rng(0).normal(size=(2, *SHAPE)).astype(np.float16)


def imported(*names):
    model = Stack(names, 1).half()
    return en.Network.from_torch(model, input_shape=SHAPE), model.held[0]


class Arithmetic:
    """Sums along the last axis, in one direction, with every operation rounded to one type."""

    def __init__(self, order, dtype):
        self.execution, self.dtype = en.Execution(order, accumulator=dtype), dtype
        self.step = 1 if order == "left-to-right" else -1

    def sum(self, terms):
        return reduce(np.add, np.moveaxis(terms, -1, 0)[:: self.step])[..., None]

    def dot(self, a, b):
        return self.sum(a.astype(self.dtype) * b.astype(self.dtype))[..., 0]

    def rounded(self, function, x):
        return function(doubles(x)).astype(self.dtype)

    def softmax(self, x, is_logarithm=False):
        distances = x.astype(self.dtype) - x.max(-1, keepdims=True).astype(self.dtype)
        powers = self.rounded(np.exp, distances)
        total = self.sum(powers)
        return np.float16(
            distances - self.rounded(np.log, total) if is_logarithm else powers / total
        )


@pytest.fixture(
    params=itertools.product(["left-to-right", "right-to-left"], ["float16", "float32"])
)
def arithmetic(request):
    return Arithmetic(*request.param)


def assert_gives(net, arithmetic, expected):
    expected = np.float16(expected).reshape(len(X), -1)
    assert_same_values(net(X, arithmetic.execution), expected)
    bounds = en.output_bounds(net, X, arithmetic.execution)
    assert_same_values([bounds.least, bounds.greatest], [expected, expected])


def test_a_convolution_adds_along_channels_rows_and_columns(arithmetic, backend):
    net, held = imported("strided convolution")
    patches = functional.unfold(torch.tensor(X).float(), 2, 2, 3, 2).numpy().reshape(2, 2, 1, 8, 16)
    weights = held.grouped.numpy().reshape(2, 2, 1, 8)
    assert_gives(net, arithmetic, arithmetic.dot(patches.swapaxes(-1, -2), weights))
    assert net.weight_count == weights.size


def test_attention_is_two_products_and_a_softmax(arithmetic):
    def product(a, b):
        return np.float16(arithmetic.dot(a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :]))

    net, held = imported("attention")
    scores = product(product(X, held.w.numpy()), product(X, held.u.numpy()).swapaxes(-1, -2))
    assert_gives(net, arithmetic, product(arithmetic.softmax(scores * np.float16(0.5)), X))


def test_the_logarithm_of_a_softmax(arithmetic):
    assert_gives(imported("log-softmax")[0], arithmetic, arithmetic.softmax(X, is_logarithm=True))


@pytest.mark.parametrize("name", ["layer norm", "rms norm"])
def test_a_norm_takes_two_passes(arithmetic, name):
    (net, held), z = imported(name), X.astype(arithmetic.dtype)
    z = z - arithmetic.sum(z) / 4 if name == "layer norm" else z
    square = (doubles(arithmetic.sum(z * z) / 4) + float(np.float32(1e-5))).astype(z.dtype)
    y = np.float16(z / np.sqrt(square)) * held.g.numpy()
    assert_gives(net, arithmetic, y + held.b.numpy() if name == "layer norm" else y)


def test_each_node_with_sums_may_have_its_own_execution():
    net, _ = imported("convolution", "attention", "layer norm")
    plan = [en.Execution(engine="h100"), en.Execution("pairwise", fma=True)] * 4
    assert (net.depth, len(net.trace(X, plan[:7]))) == (7, 7)
    assert_holds(en.output_bounds(net, X, "hardware"), net(X, plan[:7]))
    assert not np.array_equal(net(X, plan[:7]), net(X, plan[1:]))
    with pytest.raises(en.InputError, match="7 layer"):
        net(X, plan)
    with pytest.raises(en.InputError, match="not a chain"):
        net.steps  # noqa: B018


def test_every_operation_is_saved_and_converted(tmp_path):
    net, _ = imported(*BLOCKS)
    net.save(tmp_path / "net.safetensors")
    for copy in (en.load(tmp_path / "net.safetensors"), pickle.loads(pickle.dumps(net))):
        assert_same_values(copy(X), net(X))
    names = ["residual", "max pooling", "scale", "attention", "moves"]
    expected = Stack(names, 1).half().double()(torch.tensor(X).double()).reshape(len(X), -1)
    np.testing.assert_allclose(imported(*names)[0].astype("float64")(X), expected, atol=1e-6)


def test_a_damaged_graph_is_refused_or_runs(tmp_path):
    path, refused = tmp_path / "net.safetensors", 0
    imported("residual", "max pooling", "attention", "rms norm")[0].astype("float32").save(path)
    description, tensors = read_container(path)

    def numbers(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from (
                numbers(item)
                if isinstance(item, dict | list)
                else [(value, key)] * (type(item) is int)
            )

    places = list(numbers(description["nodes"]))
    for (holder, key), wrong in itertools.product(places, [0, 3, 2**62]):
        right, holder[key] = holder[key], wrong
        write_container(path, description, tensors)
        holder[key] = right
        try:
            assert en.load(path)(X).shape[0] == len(X)
        except (en.InputError, en.LimitError):
            refused += 1
    assert refused > 2 * len(places)
