"""Many inputs run on specialised parts of a network, and one input on all of it. Both must agree,
with each other and with the oracle."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

import exactnet as en
from oracle import dense, sparse
from oracle.exact import E4M3, FLOAT16
from support import (
    ORDERS,
    assert_replays,
    assert_same_bits,
    assert_same_values,
    check_independently,
    doubles,
    random_targets,
    reference,
)

RELU = en.Activation("relu", "float16")
EXECUTIONS = [
    en.Execution("pairwise"),
    en.Execution("right-to-left", fma=True, accumulator="float32", bias_position="first"),
    en.Execution(flush_subnormals=True),
]
SCOPES = ["portable", "any-order", en.Scope("portable", True), EXECUTIONS[0]]


def gated_layers(table):
    """ReLU layers that take the integer `i * columns + j` to `table[i, j]`, a finite number."""
    rows, columns = table.shape
    starts, eye, zero = columns * np.arange(rows), np.eye(rows), np.zeros((rows, rows))
    # Each column has two neurons, of which one is positive if the position is not the column's.
    sides = np.repeat([[1], [-1]], columns, axis=0)
    thresholds = np.tile(np.arange(1, columns + 1), 2)[:, None] * np.ones(rows)
    gates = -FLOAT16.greatest * np.tile(np.eye(columns), 2)
    return [
        ([[1]], [1]),
        # How far the input lies before each row, after it, and within it.
        (np.repeat([[-1], [1], [1]], rows, axis=0), np.r_[starts + 1, -starts - columns, -starts]),
        # A bit for each row, and the position in the row whose bit is set.
        (np.block([[-eye, -eye, zero], [zero, -2048 * eye, eye]]), np.repeat([1, 0], rows)),
        (
            np.block([[eye, zero], [-sides * thresholds, sides * np.ones(rows)]]),
            np.zeros(rows + 2 * columns),
        ),
        # The look-up, with a neuron for each column and sign.
        (
            np.block([[np.maximum(table.T, 0), gates], [np.maximum(-table.T, 0), gates]]),
            np.zeros(2 * columns),
        ),
        ([np.repeat([1, -1], columns)], [0]),
    ]


def gated_case(rows, columns):
    y = np.nan_to_num(doubles(random_targets(en.Format("float16"), (rows, columns))), posinf=1)
    y = np.maximum(y, -FLOAT16.greatest)
    return gated_layers(y), np.arange(y.size, dtype=float), y.ravel()


def mutated(layers, rng):
    """One weight or bias is changed, which may also have been an absent weight."""
    layers = [[np.array(part, dtype=float) for part in layer] for layer in layers]
    values = layers[rng.integers(1, len(layers))][int(rng.random() < 0.2)].reshape(-1)
    present = np.flatnonzero(values)
    place = rng.choice(present if len(present) and rng.random() < 0.6 else len(values))
    nudged = FLOAT16.round(values[place] * (1 - 2**-10))
    values[place] = rng.choice([0, 1, -1, nudged, -values[place], 2**-24, FLOAT16.greatest])
    return layers


def listed(layers):
    return [(doubles(weights).tolist(), doubles(bias).tolist()) for weights, bias in layers]


def assert_bounds_are_those_of_each_input(net, x, scope, rows):
    together = en.output_bounds(net, x, scope)
    for row in rows:
        alone = en.output_bounds(net, x[row : row + 1], scope)
        for name in ("least", "greatest", "nan_possible"):
            assert_same_values(getattr(together, name)[row], getattr(alone, name)[0])
    return together


def test_a_gated_network_is_proved_and_evaluated():
    layers, x, y = gated_case(24, 40)
    net = en.Network(layers, RELU)
    check_independently(FLOAT16, "relu", net, x, y)
    assert en.verify(net, x, y).status == "proved"
    shuffle = np.random.default_rng(0).permutation(len(x))
    for execution in EXECUTIONS[:2]:
        assert_same_values(net(x[shuffle], under=execution).ravel(), y[shuffle])


def test_a_long_run_of_a_gated_network_gives_the_table():
    """It is full enough for the dense kernels, and long enough to be specialised instead."""
    layers, x, y = gated_case(45, 45)
    outputs = en.Network(layers, RELU)(np.tile(x, 20).astype(np.float16))
    assert_same_values(outputs.ravel(), np.tile(y, 20))


def test_a_mutated_gated_network_gives_together_what_it_gives_alone(backend):
    layers, x, _ = gated_case(12, 24)
    rng, spoiled = np.random.default_rng(1), 0
    x = np.r_[x, 2.5, -7, 60000, math.inf]
    for turn in range(18):
        net = en.Network(mutated(layers, rng), RELU)
        execution = EXECUTIONS[turn % 3]
        together = doubles(net(x, under=execution))
        alone = [net(point, under=execution) for point in x[turn % 3 :: 3]]
        assert_same_bits(together[turn % 3 :: 3], alone)
        spoiled += 0 < np.isnan(together[:-4]).sum() < len(x) - 4
    assert spoiled >= 2


def test_a_mutated_gated_network_has_together_the_bounds_that_it_has_alone():
    layers, x, _ = gated_case(6, 12)
    rng, kinds = np.random.default_rng(2), Counter()
    for turn in range(40):
        changed = mutated(layers, rng)
        net, rows = en.Network(changed, RELU), rng.choice(len(x), 6)
        bounds = assert_bounds_are_those_of_each_input(net, x, SCOPES[turn % 4], rows)
        for row in rows[:2]:
            (got,) = dense.run(FLOAT16, listed(changed), relu, [x[row]], "pairwise")
            least, greatest = bounds.least[row, 0], bounds.greatest[row, 0]
            assert bounds.nan_possible[row, 0] if math.isnan(got) else least <= got <= greatest
            kinds["nan" if math.isnan(got) else "fixed" if least == greatest else "open"] += 1
    assert kinds["fixed"] >= 40
    assert kinds["nan"] >= 1


def relu(x):
    return x if x != x else max(x, 0.0)


def test_a_mutated_gated_network_is_proved_only_if_it_is_still_exact():
    layers, x, y = gated_case(8, 16)
    rng, statuses = np.random.default_rng(3), Counter()
    for _ in range(150):
        changed = mutated(layers, rng)
        net = en.Network(changed, RELU)
        verdict = en.verify(net, x, y)
        statuses[verdict.status] += 1
        if verdict.status == "proved":
            check_independently(FLOAT16, "relu", net, x, y)
        if verdict.status == "refuted":
            assert_replays(net, verdict)
    assert statuses["proved"] >= 20
    assert statuses["refuted"] >= 60


def test_an_overflow_that_nothing_reads_is_found_among_many_inputs():
    layers, x, y = gated_case(16, 16)
    # A further neuron of the second layer is infinite at the last input alone.
    layers[1] = (np.r_[layers[1][0], [[256]]], np.r_[layers[1][1], 0])
    layers[2] = (np.c_[layers[2][0], np.zeros(32)], layers[2][1])
    net = en.Network(layers, RELU)
    assert_same_values(net(x, under=EXECUTIONS[1]).ravel(), np.r_[y[:-1], math.nan])
    assert en.verify(net, x[:-1], y[:-1]).status == "proved"
    verdict = en.verify(net, x, y)
    assert (verdict.status, doubles(verdict.input).item()) == ("refuted", 255)


def test_constants_keep_their_places_in_a_sum():
    """Where the middle term is 1, adding it to 2048 loses it, and adding it to -2048 does not."""
    steps = np.arange(40.0)
    layers = [
        ([[1]], [0]),
        (np.r_[[[0], [1], [0]], np.ones((40, 1))], np.r_[2048, -299, 2048, -300 - steps]),
        ([np.r_[1, 1, -1, np.ones(40)]], [0]),
    ]
    net, x = en.Network(layers, RELU), np.arange(301.0)
    flushing = [en.Execution(order, flush_subnormals=True) for order in ORDERS[:2]]
    assert [net(x, under=each)[-1].item() for each in flushing] == [0, 1]
    assert en.verify(net, x[:-1], np.zeros(300)).status == "proved"
    assert en.verify(net, x, np.zeros(301)).status == "refuted"


def random_layers(exact, widths, rng, scale):
    def values(*shape):
        return sparse.round_to(exact, np.clip(scale * rng.standard_normal(shape), -200, 200))

    return [(values(b, a), values(b)) for a, b in itertools.pairwise(widths)]


@pytest.mark.parametrize("name", ["relu", "sigmoid", "gelu", "sin"])
def test_a_dense_network_gives_the_oracles_results(name):
    rng = np.random.default_rng(4)
    net = en.Network(
        random_layers(FLOAT16, [1, 8, 24, 24, 3], rng, 1), en.Activation(name, "float16")
    )
    x = sparse.round_to(FLOAT16, rng.uniform(-4, 4, 300))
    activate = sparse.activation(name, FLOAT16)
    bounds = en.output_bounds(net, x, "any-order")
    # The softfloat has no dense kernels, so it specialises where it can.
    en.set_backend("soft")
    try:
        outputs = [net(x, under=en.Execution(order)) for order in ORDERS]
    finally:
        en.set_backend(None)
    for order, got in zip(ORDERS, outputs, strict=True):
        expected = sparse.run(FLOAT16, net.layers, activate, x, order)
        assert_same_values(got, expected)
        assert ((bounds.least <= expected) & (expected <= bounds.greatest)).all()


@pytest.mark.parametrize("name", ["relu", "tanh", "elu"])
def test_the_bounds_of_deep_narrow_networks_hold_every_outcome(name):
    """In 8 bits many neurons are constant, zero or infinite on part of the inputs."""
    rng, x = np.random.default_rng(5), np.array(E4M3.finite())
    function, kinds = reference(name, E4M3), Counter()
    for turn in range(12):
        layers = random_layers(E4M3, [1, 1, 3, 2, 3, 2, 2], rng, 1 + turn % 3)
        net, rows = en.Network(layers, en.Activation(name, E4M3.name)), rng.choice(len(x), 8)
        bounds = assert_bounds_are_those_of_each_input(net, x, "any-order", rows)
        for row in rows:
            truth = dense.outcomes(E4M3, listed(layers), lambda v: {function(v)}, [x[row]], False)
            ends = bounds.least[row], bounds.greatest[row], bounds.nan_possible[row]
            for values, least, greatest, nan_possible in zip(truth, *ends, strict=True):
                assert all(nan_possible if v != v else least <= v <= greatest for v in values)
                kinds[least == greatest and not nan_possible] += 1
    assert kinds[True] >= 60


def test_many_outputs_are_proved_and_one_wrong_target_is_found():
    x, y = np.arange(300.0), doubles(random_targets(en.Format("float16"), (300, 64)))
    net = en.construct(x, y, RELU)
    check_independently(FLOAT16, "relu", net, x[::10], y[::10])
    assert_same_values(net(x), y)
    y[211, 37] = 1 if y[211, 37] != 1 else 2
    verdict = en.verify(net, x, y)
    assert (verdict.status, doubles(verdict.input).item()) == ("refuted", 211)


def test_binary_features_are_proved_and_one_wrong_target_is_found():
    x = np.random.default_rng(6).choice(2**32, (400, 1), replace=False) >> np.arange(32) & 1
    y = doubles(random_targets(en.Format("float16"), 400))
    net = en.construct(x, y, RELU)
    check_independently(FLOAT16, "relu", net, x[::4], y[::4])
    assert_same_values(net(x, under=EXECUTIONS[1]), y)
    y[123] = 1 if y[123] != 1 else 2
    verdict = en.verify(net, x, y)
    assert (verdict.status, doubles(verdict.input).tolist()) == ("refuted", x[123].tolist())


def test_a_rare_input_in_the_dip_of_gelu_is_not_taken_for_a_truth_value():
    """The first layer is zero at 0 and at 8, and negative at 1."""
    rng = np.random.default_rng(7)
    x = 8.0 * rng.integers(2, size=(600, 10))
    x[np.arange(10) * 59, np.arange(10)] = 1
    layers = [(-np.eye(10), np.zeros(10)), *random_layers(FLOAT16, [10, 24, 1], rng, 1)]
    layers[1] = (layers[1][0], np.zeros(24))
    net = en.Network(layers, en.Activation("gelu", "float16"))
    expected = sparse.run(FLOAT16, net.layers, sparse.activation("gelu", FLOAT16), x, "pairwise")
    assert len(np.unique(expected)) == 11
    bounds = en.output_bounds(net, x, "any-order")
    assert ((bounds.least <= expected) & (expected <= bounds.greatest)).all()


@pytest.mark.parametrize(
    "under", [*EXECUTIONS, en.Execution("pairwise", fma=True), en.Execution(engine="h100")]
)
def test_inputs_that_are_zero_on_a_set_of_rows_leave_its_sums_unchanged(under):
    """Each row has a few inputs side by side, and each neuron reads such a stretch."""
    rng = np.random.default_rng(8)
    starts = np.repeat(np.arange(28), 8)
    is_near = abs(np.arange(32) - starts[:, None] - 2) <= 2
    x = is_near * sparse.round_to(FLOAT16, rng.uniform(0.5, 4, is_near.shape))
    (weights, _), last = random_layers(FLOAT16, [32, 56, 1], rng, 1)
    net = en.Network([(is_near[::4] * weights, np.zeros(56)), last], RELU)
    bounds = assert_bounds_are_those_of_each_input(net, x, under, range(0, len(x), 5))
    assert len(np.unique(bounds.least)) > len(x) / 2


def test_specialising_keeps_the_nan_of_a_neuron_that_nothing_reads():
    """Above 256 the target is constant, so every later neuron can be dropped there."""
    x = doubles(en.Format("float16").values(1, 2048))
    rule = en.Piecewise(np.arange(2, 257), np.arange(256) % 7)
    net = en.construct(en.Interval(1, 2048), rule, en.Activation("relu", "float16"))
    (first, bias), (second, next_bias) = ((it.to_dense(), it.bias) for it in net.layers[:2])
    unread = [
        (np.r_[first, [[64]]], np.r_[bias, 0]),
        (np.c_[second, np.zeros(len(second))], next_bias),
    ]
    outputs = en.Network([*unread, *net.layers[2:]], net.activation)(x)
    assert_same_values(outputs.ravel(), np.where(x < 1024, rule(x), math.nan))


def test_specialising_keeps_the_nan_of_an_operand_that_overflows():
    x = doubles(en.Format("float16").values(1, 2048))[::16]
    net = en.construct(x, np.round(x) % 7, en.Activation("relu", "float16"))
    net = en.Network([(np.ones((1, 1)), [0]), *net.layers], net.activation)
    under = [
        en.Execution(operands="float8_e4m3fn") if i == 1 else en.Execution()
        for i in range(net.depth)
    ]
    together = net(x, under)
    assert_same_values(together[::9], [net([each], under)[0] for each in x[::9]])
    assert (np.isnan(doubles(together.ravel())) == (x > 464)).all()
