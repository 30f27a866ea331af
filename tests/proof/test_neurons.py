"""Properties with many inputs, against a mixed-integer maximum and a brute force."""

import re
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
from scipy import optimize

import exactnet as en
from support import assert_same_values, by_tier, doubles, grid
from trained import EIGHT_BITS, SCOPES, drawn_network, drawn_runs, every_point, perceptron


def decide(net, low, high, violation, **options):
    """The inputs and outputs are the vectors X and Y. A refutation is replayed."""
    bounds = (
        f"(assert (<= {Decimal(float(a)):f} X[{i}] {Decimal(float(b)):f}))"
        for i, (a, b) in enumerate(zip(low, high, strict=True))
    )
    text = f"""(vnnlib-version <2.0>)
        (declare-network f
            (declare-input X real [{net.widths[0]}]) (declare-output Y real [{net.widths[-1]}]))
        {" ".join(bounds)} (assert {violation})"""
    verdict = en.verify_property(net, text, **{"timeout": 120, **options})
    if verdict.status == "refuted":
        assert ((low <= doubles(verdict.input)) & (doubles(verdict.input) <= high)).all()
        again = net([verdict.input], verdict.execution, member=verdict.member)
        assert_same_values(again.ravel(), verdict.got)
    return verdict


def maximin(layers, inputs):
    """The greatest that the least output can be on [-1, 1]ⁿ, in real arithmetic.

    Each layer reads the inputs and then all hidden values before it. Each but the last has a ReLU.
    """
    weights = [np.pad(w, [(0, 0), (0, layers[-1][0].shape[1] - w.shape[1])]) for w, _ in layers]
    hidden, bias = np.vstack(weights[:-1]), np.hstack([b for _, b in layers[:-1]])
    count, sizes = len(bias), np.ones(hidden.shape[1])
    for row in range(count):
        sizes[inputs + row] = abs(hidden[row]) @ sizes + abs(bias[row])
    # The variables are the values, a switch for each ReLU, and the least output.
    own, large = np.eye(count, len(sizes), inputs), np.diag(sizes[inputs:])
    none, outputs = np.zeros((count, 1)), len(weights[-1])
    rows = [
        ([hidden - own, 0 * large, none], -bias),
        ([own - hidden, large, none], bias + sizes[inputs:]),
        ([own, -large, none], 0),
        ([-weights[-1], np.zeros((outputs, count)), np.ones((outputs, 1))], layers[-1][1]),
    ]
    found = optimize.milp(
        np.r_[np.zeros(len(sizes) + count), -1],
        constraints=[optimize.LinearConstraint(np.hstack(a), ub=b) for a, b in rows],
        integrality=np.r_[np.zeros(len(sizes)), np.ones(count), 0],
        bounds=optimize.Bounds(
            np.r_[-np.ones(inputs), np.zeros(2 * count), -np.inf],
            np.r_[sizes, np.ones(count), np.inf],
        ),
        options={"mip_rel_gap": 1e-6},
    )
    assert found.success
    return -found.fun


def stacked(net):
    """A perceptron's layers, as `maximin` takes them."""
    before = np.cumsum([0, *net.widths[:-2]])
    return [
        (np.pad(doubles(layer.to_dense()), [(0, 0), (count, 0)]), doubles(layer.bias))
        for layer, count in zip(net.layers, before, strict=True)
    ]


def assert_decided_on_both_sides(net, layers):
    inputs = net.widths[0]
    greatest = maximin(layers, inputs)
    for margin, status in [(0.02, "proved"), (-0.02, "refuted")]:
        each = (f"(>= Y[{i}] {greatest + margin:f})" for i in range(net.widths[-1]))
        verdict = decide(net, -np.ones(inputs), np.ones(inputs), f"(and {' '.join(each)})")
        assert verdict.status == status, verdict
        if status == "proved":
            # Halving each input just once would take far more.
            assert int(re.findall(r"\(([\d,]+) b", verdict.reason)[0].replace(",", "")) < 20_000


@pytest.mark.parametrize(
    ("widths", "seed"),
    grid(
        [(24, 20, 1), (24, 10, 10, 1), (24, 8, 6, 6, 1), (24, 10, 8, 2)],
        range(8),
        usual=lambda _, seed: seed == 0,
    ),
)
def test_a_mixed_integer_maximum_separates_the_verdicts(widths, seed):
    net = perceptron(np.random.default_rng(seed), widths, "float32")
    assert_decided_on_both_sides(net, stacked(net))


@pytest.mark.parametrize("seed", grid(range(4), usual=lambda seed: seed == 0))
def test_neurons_are_split_through_convolutions_and_branches(seed):
    import torch

    class Residual(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first = torch.nn.Conv2d(2, 3, 2, stride=2)
            self.second = torch.nn.Conv2d(3, 3, 3, padding=1)
            self.last = torch.nn.Linear(12, 1)

        def forward(self, x):
            x = self.first(x).relu()
            return 8 * self.last((x + self.second(x)).relu().flatten(1))

    def unrolled(layer, *shape):
        size = np.prod(shape)
        rows = layer(torch.eye(size + 1, size).reshape(-1, *shape)).flatten(1).detach().numpy()
        return (rows[:-1] - rows[-1]).T.astype(float), rows[-1].astype(float)

    torch.manual_seed(seed)
    model = Residual().eval()
    (second, shift), (last, bias) = unrolled(model.second, 3, 2, 2), unrolled(model.last, 12)
    layers = [
        unrolled(model.first, 2, 4, 4),
        (np.pad(second + np.eye(12), [(0, 0), (32, 0)]), shift),
        (np.pad(8 * last, [(0, 0), (44, 0)]), 8 * bias),
    ]
    assert_decided_on_both_sides(en.Network.from_torch(model, input_shape=(2, 4, 4)), layers)


@pytest.mark.parametrize("fmt", grid(EIGHT_BITS, usual=lambda fmt: fmt == "float8_e4m3"))
def test_no_8_bit_input_among_many_contradicts_a_verdict(fmt):
    counts, cases = Counter(), by_tier(8, 80)
    for seed in range(cases):
        rng = np.random.default_rng(seed)
        net, scope = drawn_network(rng, fmt, 10, 1, scale=0.5), SCOPES[-(seed % 2)]
        values = doubles(net.format.values())
        first = np.searchsorted(values, rng.normal(size=10) / 2)
        low, high = values[first], values[first + 1 + (rng.random(10) < 0.2)]
        x = every_point(net.format, low, high)
        y = np.hstack([doubles(net(x, run)).ravel() for run in drawn_runs(rng, net, scope, 10)])
        y = np.nan_to_num(y, nan=1e6, posinf=1e6, neginf=-1e6)
        limit = y.max() + (np.ptp(y) + 0.01) * [0, 0, 1, 2][seed % 4]
        verdict = decide(net, low, high, f"(>= Y[0] {Decimal(limit):f})", under=scope)
        assert verdict.status != "proved" or y.max() < limit
        assert verdict.status != "refuted" or not doubles(verdict.got) < limit
        counts[verdict.status] += 1
    assert min(counts["proved"], counts["refuted"]) >= cases // 4
    assert counts["unknown"] <= cases // 4


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "gelu", "elu", "leaky_relu"])
def test_smooth_activations_are_split(name):
    """The output is a sum of functions of separate inputs, so its maximum is the sum of theirs."""
    rng, count = np.random.default_rng(0), 3
    first = np.kron(np.eye(count), np.outer([1, 0.5], np.full(8, 0.375)))
    bias, last = rng.normal(size=2 * count), np.tile([1, -1.5], count)
    net = en.Network([(first, bias), ([last], [0])], en.Activation(name, "float64"))
    line = np.linspace(-1, 1, 2001)[:, None]
    parts = (doubles(net(line * np.repeat(own, 8))) for own in np.eye(count))
    greatest = sum(it.max() for it in parts) - (count - 1) * doubles(net([[0] * 8 * count])).item()
    box = -np.ones(8 * count), np.ones(8 * count)
    assert decide(net.astype("float32"), *box, f"(>= Y[0] {greatest + 0.1:f})")
    assert not decide(net.astype("float32"), *box, f"(>= Y[0] {greatest - 0.02:f})")


def test_a_wide_sparse_network_gets_lines():
    """Each difference is of a value and its copy, which intervals cannot tell."""
    count = 400
    copies = np.kron(np.eye(count), [[1], [1]]), np.zeros(2 * count)
    differences = np.kron(np.eye(count), [1, -1]), np.zeros(count)
    layers = [copies, differences, (np.ones((1, count)), [0])]
    net = en.Network(layers, en.Activation("relu", "float32"))
    assert decide(net, np.ones(count), np.full(count, 2), "(>= Y[0] 0.01)")


def test_each_of_several_boxes_has_its_neurons_split():
    net = perceptron(np.random.default_rng(0), [24, 20, 1], "float32")
    greatest = maximin(stacked(net), 24)
    for margin in (0.02, -0.02):
        violation = f"(and (or (<= X[0] 0) (>= X[0] 0)) (>= Y[0] {greatest + margin:f}))"
        assert bool(decide(net, -np.ones(24), np.ones(24), violation)) == (margin > 0)


def test_running_out_of_time_says_how_far_the_bound_is():
    net = perceptron(np.random.default_rng(0), [30, 64, 64, 64, 1], "float32")
    for timeout in 0.25 * 2.0 ** np.arange(8):
        verdict = decide(net, -np.ones(30), np.ones(30), "(> Y[0] 8)", timeout=timeout)
        assert verdict.method == "timeout"
        if found := re.search(r"192 neurons.* about (\S+) short.* from (\S+) at", verdict.reason):
            break
    assert 0 < float(found[1]) <= float(found[2])
