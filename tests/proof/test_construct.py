import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16
from support import (
    ORDERS,
    TEN,
    any_values,
    assert_same_values,
    by_tier,
    check_independently,
    doubles,
    finite_values,
    grid,
    in_turn,
    random_targets,
)

HALF = en.Format("float16")
RELU = en.Activation("relu", HALF)


@pytest.mark.parametrize("name", TEN)
@pytest.mark.parametrize("exact", [E4M3, E5M2], ids=lambda exact: exact.name)
def test_whole_8_bit_formats(exact, name):
    fmt = en.Format(exact.name)
    x = fmt.values()
    y = random_targets(fmt, len(x))
    net = en.construct(x, y, en.Activation(name, fmt))
    assert en.verify(net, x, y)
    assert_same_values(net(x), y)
    check_independently(exact, name, net, x, y)


@pytest.mark.parametrize(
    ("exact", "name"),
    grid(
        [FLOAT16, BFLOAT16],
        TEN,
        usual=lambda exact, name: (
            name == "relu" or (exact == FLOAT16 and name in ("sigmoid", "gelu", "sin"))
        ),
    ),
    ids=lambda value: getattr(value, "name", value),
)
def test_whole_16_bit_formats(exact, name):
    fmt, rng = en.Format(exact.name), np.random.default_rng(TEN.index(name))
    x = fmt.values()
    y = random_targets(fmt, len(x))
    net = en.construct(x, y, en.Activation(name, fmt))
    assert_same_values(net(x, under=en.Execution("pairwise")), y)
    assert net.weight_count < (
        40 if exact == BFLOAT16 and name in ("identity", "sin") else 12
    ) * len(x)

    zero, infinite = len(x) // 2, np.flatnonzero(np.isinf(doubles(y)))[0]
    sample = np.r_[0, zero, zero + 1, -1, infinite, rng.choice(len(x), 7)]
    check_independently(exact, name, net, x[sample], y[sample], orders=["pairwise"])


@settings(max_examples=by_tier(20, 80))
@given(st.data())
def test_any_set_of_points(data):
    exact = data.draw(st.sampled_from([E4M3, E5M2, FLOAT16, BFLOAT16]))
    name = data.draw(st.sampled_from(TEN))
    targets = any_values(exact).filter(lambda y: not math.isnan(y))
    table = data.draw(st.dictionaries(finite_values(exact), targets, min_size=1, max_size=12))
    x, y = list(table), list(table.values())
    check_independently(exact, name, en.construct(x, y, en.Activation(name, exact.name)), x, y)


@pytest.mark.parametrize("name", ["relu", "sigmoid", "gelu", "sin"])
def test_many_inputs_and_outputs(name):
    rng = np.random.default_rng(5)
    x = np.unique(np.float16(rng.integers(-4, 5, (150, 3)) / 4), axis=0)
    y = random_targets(HALF, (len(x), 2))
    net = en.construct(x, y, en.Activation(name, HALF))
    assert_same_values(net(x), y)
    check_independently(FLOAT16, name, net, x, y)


def test_size_is_linear_in_the_points():
    gelu, rng = en.Activation("gelu", HALF), np.random.default_rng(6)
    for count in (30, 300, 3000):
        x = rng.choice(HALF.values(), count, replace=False)
        assert en.construct(x, random_targets(HALF, count), gelu).weight_count < 12 * count


def test_runs_of_one_target_share_their_neurons():
    x = HALF.values()
    assert en.construct(x, np.sign(x), RELU).weight_count < 20


@pytest.mark.parametrize("target", [0.0, -3.0, math.inf])
@pytest.mark.parametrize("name", ["identity", "sigmoid"])
def test_constant_tables(target, name):
    x, y = [-1.0, 2.0], [target] * 2
    check_independently(FLOAT16, name, en.construct(x, y, en.Activation(name, HALF)), x, y)


def test_unsorted_and_repeated_rows():
    x, y = [3, -0.0, 1, 0.0, 3, 1], [7, 5, -0.0, 5, 7, 0.0]
    assert en.construct(x, y, RELU)(x).tolist() == y


def test_the_output_is_shaped_as_the_targets_were():
    assert en.construct([[1], [2]], [3, 4], RELU)([1, 2]).shape == (2,)
    assert en.construct([1, 2], [[3], [4]], RELU)([1, 2]).shape == (2, 1)


@pytest.mark.parametrize(
    "under", ["any-order", en.Execution("pairwise", fma=True, accumulator="e6m7")]
)
def test_narrower_scopes(under):
    fmt = en.Format("float8_e4m3")
    x, y = fmt.values(), random_targets(fmt, 239)
    net = en.construct(x, y, en.Activation("selu", fmt), under=under)
    execution = under if isinstance(under, en.Execution) else en.Execution("right-to-left")
    assert_same_values(net(x, under=execution), y)


@pytest.mark.parametrize("order", ["left-to-right", "pairwise"])
def test_a_list_of_equal_executions_covers_every_order(order):
    step, one = en.Activation("where(x < 0, 0, 1.125)", E4M3.name), en.Execution(order)
    net = en.construct([1, 2, 3], [1.125, 9, -18], step, [one, one])
    assert "every summation order" in str(en.verify(net))
    assert "every summation order" not in str(en.verify(net, under=one))
    # With so low a step, this target is a sum that stalls unless it is fitted to one tree.
    low = en.Activation("where(x < 0, 0, 0.0390625)", E4M3.name)
    assert en.construct([1, 2], [0, 240], low, one)([2], one) == 240
    with pytest.raises(en.ConstructionError, match="for one given order"):
        en.construct([1, 2], [0, 240], low, [one, one])


def test_an_engine_emits_the_greatest_values_of_a_format_that_overflows_to_nan():
    fmt = en.Format("float8_e4m3fn")
    x = fmt.values()
    net = en.construct(x, x[::-1], en.Activation("relu", fmt), "hardware")
    assert en.recheck(net)
    assert_same_values(net(x, en.Execution(engine="h100", accumulator="float32")), x[::-1])


FAMILIES = [
    *ORDERS,
    "numpy",
    "lanes(3, pairwise)",
    "blocks(5)",
    "random(1)",
    lambda n: f"lanes({n // 2})",
]


@pytest.mark.parametrize(("fmt", "name"), in_turn(["float8_e4m3", "float16", "bfloat16"], TEN))
def test_every_order_and_every_portable_execution(fmt, name):
    fmt = en.Format(fmt)
    x = np.random.default_rng(8).choice(fmt.values(), 24, replace=False)
    y = random_targets(fmt, len(x))
    net = en.construct(x, y, en.Activation(name, fmt))
    positions = ["first", "last", "after-narrowing"]
    for options in itertools.product(FAMILIES, [False, True], [None, "f32", "f64"], positions):
        assert_same_values(net(x, under=en.Execution(*options)), y)


@pytest.mark.parametrize("name", ["relu", "tanh", "gelu"])
@pytest.mark.parametrize("order", ["pairwise", FAMILIES[-1]])
def test_constructing_for_an_execution_that_flushes(name, order):
    x = np.random.default_rng(9).choice(HALF.values(HALF.least_normal), 60, replace=False)
    under = en.Execution(order, flush_subnormals=True)
    assert_same_values(
        en.construct(x, x[::-1], en.Activation(name, HALF), under)(x, under), x[::-1]
    )


def test_a_band_is_exact_under_each_member():
    fmt = en.Format("float8_e5m2")
    x, y = fmt.values(-4, 4), random_targets(fmt, len(fmt.values(-4, 4)))
    band = en.Activation.any_of(en.Activation("gelu", fmt), en.Activation("gelu_tanh", fmt))
    net = en.construct(x, y, band)
    for name in ("gelu", "gelu_tanh"):
        check_independently(E5M2, name, net, x, y)


def test_a_table_that_no_network_gives_is_refused_with_its_pair():
    x = [65504, 0, HALF.least_positive]
    with pytest.raises(en.NotRepresentable, match=r"0\.0 from 5\.96") as caught:
        en.construct(x, [1, 2, 3], en.Activation("cos", HALF))
    assert pickle.loads(pickle.dumps(caught.value)).pair == (0, HALF.least_positive)


def test_a_search_that_gives_up_names_its_stage():
    with pytest.raises(en.ConstructionError, match="exactly zero") as caught:
        en.construct([0, 1, 2], [HALF.least_positive, 65504, 3], en.Activation("cos", HALF))
    assert pickle.loads(pickle.dumps(caught.value)).stage == "emit"


def test_one_layer_escapes_an_activation_that_cannot_separate():
    x = HALF.values()
    net = en.construct(x, -x, en.Activation("cos", HALF))
    assert net.depth == 1
    assert_same_values(net(x), -x)


def test_inseparable_pairs_may_share_a_target():
    fmt = en.Format("float8_e4m3")
    x, gaussian = fmt.values(), en.Activation("gaussian", fmt).with_infinities(math.nan, math.nan)
    y = np.where(np.abs(doubles(x)) < 1, 3, doubles(random_targets(fmt, len(x))))
    assert_same_values(en.construct(x, y, gaussian)(x), y)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, math.nan], [1, 2], r"x\[1\] is nan"),
        ([math.inf], [1], r"x\[0\] is inf; inputs must be finite"),
        ([1, 2], [1, math.nan], r"y\[1\] is nan"),
        ([[1, 0.1]], [1], r"x\[0, 1\] is 0.1, which is not a float16 value.*0.0999755859375"),
        ([1], [1e6], r"y\[0\] is 1000000.0, which is not a float16 value"),
        ([2, 1, 2], [3, 4, 5], r"input 2.0 has two targets: y\[0\] is 3.0 and y\[2\] is 5.0"),
        ([-0.0, 0.0], [1, 2], "-0.0 and 0.0 are one input"),
        ([1, 2], [1], "x has 2 rows but y has 1"),
        ([[[1]]], [1], r"x has shape \(1, 1, 1\)"),
        ([1], np.empty((1, 0)), r"y has shape \(1, 0\)"),
        ([], [], "empty"),
    ],
)
def test_bad_tables(x, y, message):
    net = en.Network([([[1.0]], [0.0])], RELU)
    for call in (lambda: en.construct(x, y, RELU), lambda: en.verify(net, x, y)):
        with pytest.raises(ValueError, match=message) as caught:
            call()
        assert isinstance(caught.value, en.ExactnetError)


def test_bad_arguments():
    with pytest.raises(TypeError, match="Activation, not 'relu'"):
        en.construct([1], [1], "relu")
    with pytest.raises(ValueError, match="unknown scope 'pairwise'"):
        en.construct([1], [1], RELU, under="pairwise")
