"""Bounds at points and on boxes, against runs of the network."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import exactnet as en
from support import assert_holds, doubles, grid
from trained import (
    EIGHT_BITS,
    FUSED,
    SCOPES,
    drawn_box,
    drawn_network,
    drawn_runs,
    every_point,
    perceptron,
    some_points,
)

WIDE = ["float16", "bfloat16", "float32"]
HARDWARE = [en.Scope("hardware"), en.Scope("hardware", True, "float32")]
SUM = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")


def odd_executions(fmt):
    narrower = {"float32": "bfloat16", "float16": "float8_e5m2"}.get(fmt)
    return [
        en.Execution("pairwise", rounding="up", flush_subnormals=True),
        en.Execution(accumulator="float32", rounding="toward-zero", narrow_every=3),
        en.Execution(accumulator="float32", narrow_every=2, narrowed="both", rounding="odd"),
        en.Execution(fma=True, operands=narrower, rounding="down"),
        en.Execution(engine="h100"),
    ]


def real_run(net, x):
    """The weights of a ReLU network, and each layer's inputs and sums in float64."""
    for layer in net.layers:
        weights = doubles(layer.to_dense())
        sums = x @ weights.T + doubles(layer.bias)
        yield weights, x, sums
        x = np.maximum(sums, 0)


def first_order_errors(net, x):
    """The textbook bound on each float32 sum and its narrowing, times the outputs' slopes in it."""
    slopes, total = np.eye(net.widths[-1]), 0
    for weights, inputs, sums in reversed(list(real_run(net, x))):
        narrowing = 2 * 2.0 ** -(net.format.fraction_bits + 1) * abs(sums)
        total += abs(slopes) @ (len(inputs) * 2.0**-24 * (abs(weights) @ abs(inputs)) + narrowing)
        slopes = slopes @ weights * (inputs > 0)
    return total


@pytest.mark.parametrize(("fmt", "batch"), grid(EIGHT_BITS, range(8), usual=lambda _, n: n == 0))
def test_a_box_holds_every_input_of_an_8_bit_format(fmt, batch):
    finite = 0
    for seed in range(24):
        rng = np.random.default_rng([batch, seed])
        net, scope = drawn_network(rng, fmt, 2, 2), SCOPES[seed % 4]
        low, high = drawn_box(rng, net)
        x, bounds = (
            every_point(net.format, low, high),
            en.output_bounds(net, en.Box(low, high), scope),
        )
        at_points = en.output_bounds(net, x[::7], scope)
        for run in drawn_runs(rng, net, scope, 12):
            outputs = net(x, run)
            assert_holds(bounds, outputs)
            assert_holds(at_points, outputs[::7])
        finite += np.isfinite(bounds.greatest - bounds.least).all()
    assert finite >= 14


@pytest.mark.parametrize(("fmt", "batch"), grid(WIDE, range(8), usual=lambda _, n: n == 0))
def test_wider_networks_stay_within_their_bounds_in_every_scope(fmt, batch):
    scopes, finite = [*SCOPES, FUSED, *HARDWARE, *odd_executions(fmt)], 0
    for seed in range(2 * len(scopes)):
        rng = np.random.default_rng([batch, seed])
        net, scope = drawn_network(rng, fmt, 3, 3, widest=24, scale=0.5), scopes[seed // 2]
        low, high = drawn_box(rng, net)
        if seed % 2:
            # In a thin box, rounding decides the width.
            high = np.maximum(low, doubles(net.format.round(low + (high - low) / 512)))
        x, bounds = (
            some_points(rng, net.format, low, high),
            en.output_bounds(net, en.Box(low, high), scope),
        )
        at_points = en.output_bounds(net, x[:8], scope)
        for run in drawn_runs(rng, net, scope, 8):
            outputs = net(x, run)
            assert_holds(bounds, outputs)
            assert_holds(at_points, outputs[:8])
        finite += np.isfinite(bounds.greatest - bounds.least).all()
    assert finite >= 2 * len(scopes) - 2


@pytest.mark.parametrize("fmt", WIDE)
def test_errors_grow_by_the_slope_of_a_deep_network(fmt):
    """Intervals alone grow about tenfold with each of these layers."""
    rng = np.random.default_rng(0)
    net = perceptron(rng, [32, *[64] * 7, 4], fmt)
    x, scope = net.format.round(rng.normal(size=(8, 32))), en.Scope("any-order", False, "float32")
    bounds = en.output_bounds(net, x, scope)
    radii = np.array([first_order_errors(net, point) for point in doubles(x)])
    assert np.median((bounds.greatest - bounds.least) / (2 * radii)) < 1
    for run in drawn_runs(rng, net, scope, 4):
        assert_holds(bounds, net(x, run))


def test_with_the_bias_in_the_sum_most_bounds_of_a_16_bit_network_close():
    rng = np.random.default_rng(0)
    net = perceptron(rng, [5, 24, 24, 24, 5], "bfloat16")
    x = net.format.round(rng.normal(size=(40, 5)))
    bounds = en.output_bounds(net, x, FUSED)
    assert np.mean(bounds.least == bounds.greatest) > 0.75
    for run in drawn_runs(rng, net, FUSED, 8):
        assert_holds(bounds, net(x, run))


@pytest.mark.parametrize(
    "activation",
    [
        en.Activation("tanh", "float32"),
        en.Activation.from_formula("x * sigmoid(1.702 * x)", "float32"),
        en.Activation("gelu", "float16").perturbed(3),
        en.Activation.any_of(*(en.Activation(name, "float32") for name in ["gelu", "gelu_tanh"])),
    ],
    ids=["built-in", "formula", "bounded error", "band"],
)
def test_any_activation_with_a_range_gets_useful_bounds(activation):
    rng = np.random.default_rng(1)
    net = perceptron(rng, [4, 16, 16, 16, 2], "float32").astype(activation.format, activation)
    low = doubles(net.format.round(rng.normal(size=4)))
    high = doubles(net.format.round(low + 1 / 16))
    x, scope = some_points(rng, net.format, low, high), en.Scope("any-order", False, "float32")
    bounds = en.output_bounds(net, en.Box(low, high), scope)
    outputs = doubles([net(x, run) for run in drawn_runs(rng, net, scope, 4)])
    assert_holds(bounds, outputs)
    assert (bounds.greatest - bounds.least < 3 * np.ptp(outputs, axis=(0, 1))).all()


def test_a_box_in_which_both_relus_are_active_keeps_its_real_range():
    """The network is y = 2·x1 there, though intervals give it four times that range."""
    layers = [([[1, 1], [1, -1]], [2, 0]), ([[1, -1]], [-2])]
    net = en.Network(layers, en.Activation("relu", "float32"))
    box = en.Box([-33 / 64, -65 / 64], [-31 / 64, -63 / 64])
    bounds = en.output_bounds(net, box, "portable")
    assert 0 <= -65 / 32 - bounds.least.item() < 2**-18
    assert 0 <= bounds.greatest.item() + 63 / 32 < 2**-18
    assert not bounds.nan_possible.any()


def test_a_box_is_near_the_real_range_of_a_relu_network():
    rng = np.random.default_rng(2)
    net, low, high = perceptron(rng, [2, 32, 32, 32, 1], "float32"), np.zeros(2), np.ones(2)
    steps = np.linspace(0, 1, 201)
    *_, (_, _, real) = real_run(net, np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2))
    bounds = en.output_bounds(net, en.Box(low, high), "portable")
    assert_holds(bounds, real)
    assert bounds.greatest - bounds.least < 1.05 * np.ptp(real)


@pytest.mark.parametrize("weight", [2.0**499, 2.0**1000])
def test_underflow_in_the_bounds_is_covered_under_a_huge_weight(weight):
    net = en.Network.from_steps([([[0.5, 1]], [0]), ([[weight]], [0])], "float64")
    x = [[5e-324, 5e-324]]
    assert_holds(en.output_bounds(net, x, "portable"), net(x))
    assert_holds(en.output_bounds(net, en.Box(0, 5e-324), "portable"), net(x))


def test_a_box_covers_the_values_that_its_numbers_round_to():
    bounds = en.output_bounds(SUM, en.Box([Fraction(1, 3), 0, 0], [0.7, 0, 0]))
    assert (bounds.least.item(), bounds.greatest.item()) == (np.float16(1 / 3), np.float16(0.7))
    bounds = en.output_bounds(SUM, en.Box(-math.inf, math.inf))
    assert (bounds.least.item(), bounds.greatest.item()) == (-math.inf, math.inf)


def test_a_difference_in_a_box_names_its_point():
    found = en.output_bounds(SUM, en.Box([2048, 1, 1], [2052, 1, 1])).difference
    assert [SUM([found.input], run).item() for run in found.executions] == list(found.values)
    assert found.values[0] != found.values[1]
    assert f"at the input {found.input}" in str(found)


def test_a_box_keeps_its_own_ends():
    low = np.zeros(3)
    box = pickle.loads(pickle.dumps(en.Box(low, 1)))
    low += 5
    assert (box.low.tolist(), box.high.tolist()) == ([0, 0, 0], [1, 1, 1])


@pytest.mark.parametrize(
    ("low", "high", "message"),
    [
        ([0, 2, 0], 1, r"low\[1\] is above high\[1\]"),
        (0, [1, 1, math.nan], r"high\[2\] is nan"),
        ([0, 0], [1, 1, 1], r"low has shape \(2,\), but high has \(3,\)"),
        ([0, 0], [1, 1], "the network has 3 inputs, but the box has 2"),
        (0.1, 1e5, "overflows float16"),
    ],
)
def test_a_bad_box_is_named(low, high, message):
    with pytest.raises(en.InputError, match=message):
        en.output_bounds(SUM, en.Box(low, high))
