"""The compact layout: its size, and that it is exact by an evaluator that shares no code."""

import dataclasses
import itertools
import math
from collections import Counter

import numpy as np
import pytest

import exactnet as en
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32
from support import (
    TEN,
    assert_replays,
    assert_same_values,
    check_independently,
    doubles,
    grid,
    hard_points,
    random_targets,
    results_by_pattern,
)

HALF = en.Format("float16")
RELU = en.Activation("relu", HALF)


def compact(x, y, name, fmt, under="portable"):
    return en.construct(x, y, en.Activation(name, fmt), under, layout="compact")


def check(exact, name, net, x, y, count=40):
    """All points by the package. The ends, middle, infinities and some others by the oracle."""
    assert_same_values(net(x, under=en.Execution("pairwise")), y)
    infinite = np.flatnonzero(np.isinf(doubles(y).reshape(len(x), -1)).any(axis=1))[:4]
    others = np.random.default_rng(0).choice(len(x), count)
    sample = np.r_[0, -1, len(x) // 2 + np.arange(-4, 5), infinite, others]
    check_independently(exact, name, net, x[sample], y[sample], orders=["pairwise"])


def subset(fmt, count):
    x = np.random.default_rng(count).choice(fmt.values(), count, replace=False)
    return np.sort(doubles(x)), random_targets(fmt, count)


@pytest.mark.parametrize(("name",), grid(TEN, usual=lambda name: name == "relu"))  # noqa: PT006
def test_all_of_float16(name):
    x = HALF.values()
    y = random_targets(HALF, len(x), seed=TEN.index(name))
    net = compact(x, y, name, HALF)
    assert max(net.widths) <= 1024
    assert net.parameter_count <= {"relu": 16, "identity": 80, "sin": 80}.get(name, 40) * len(x)
    check(FLOAT16, name, net, x, y, count=200)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["relu", "tanh", "gelu"])
def test_all_of_bfloat16(name):
    fmt = en.Format("bfloat16")
    x = fmt.values()
    y = random_targets(fmt, len(x))
    net = compact(x, y, name, fmt)
    assert max(net.widths) <= 1024
    assert net.parameter_count <= 150 * len(x)
    check(BFLOAT16, name, net, x, y, count=200)


@pytest.mark.parametrize("count", [3000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_scattered_float32_points(count):
    fmt = en.Format("float32")
    x, y = hard_points(fmt, count), random_targets(fmt, count)
    net = compact(x, y, "relu", fmt)
    assert max(net.widths) <= 6 * math.isqrt(count)
    assert net.parameter_count <= 150 * count
    check(FLOAT32, "relu", net, x, y)


@pytest.mark.parametrize(
    ("exact", "name"),
    grid([FLOAT16, BFLOAT16], TEN, usual=lambda exact, name: exact == FLOAT16 and name != "selu"),
    ids=lambda value: getattr(value, "name", value),
)
def test_a_subset_with_neighbours_and_extremes(exact, name):
    fmt = en.Format(exact.name)
    x, y = hard_points(fmt, 1000), random_targets(fmt, 1000)
    net = compact(x, y, name, fmt)
    assert max(net.widths) < 1000
    check(exact, name, net, x, y)


def test_small_targets_are_added_up_from_products_that_do_not_round():
    """Here SELU offers levels that are no power of two, whose products only round to a summand."""
    fmt = en.Format("bfloat16")
    x = doubles(fmt.values(-3.8116482626443515e-21, -1.1696850849382657e-24))
    check(BFLOAT16, "selu", compact(x, x, "selu", fmt), x, x)


def test_width_grows_as_the_square_root():
    for count in (1000, 4000, 16_000):
        assert max(compact(*subset(HALF, count), "relu", HALF).widths) <= 5 * math.isqrt(count)


@pytest.mark.parametrize(
    ("exact", "name"),
    grid([E5M2, E4M3], ["relu", "gelu"], usual=lambda exact, name: (exact, name) == (E5M2, "relu")),
    ids=lambda value: getattr(value, "name", value),
)
def test_an_8_bit_multiplication_table(exact, name):
    fmt = en.Format(exact.name)
    x = np.array(list(itertools.product(doubles(fmt.values()), repeat=2)))
    y = fmt.mul(*x.T)
    net = compact(x, y, name, fmt)
    assert max(net.widths) <= 1024
    assert net.parameter_count <= 16 * len(x)
    check(exact, name, net, x, y)


@pytest.mark.parametrize("name", ["relu", "sigmoid"])
def test_several_outputs_share_the_layers_that_find_the_point(name):
    x, _ = subset(HALF, 2000)
    y = random_targets(HALF, (len(x), 3))
    one, three = compact(x, y[:, 0], name, HALF), compact(x, y, name, HALF)
    assert three.widths[:12] == one.widths[:12]
    assert three.depth == one.depth
    check(FLOAT16, name, three, x, y)


def test_three_inputs_on_a_grid_with_holes_in_any_row_order():
    rng = np.random.default_rng(1)
    x = rng.permutation(list(itertools.product([-1, 0.5, 7], range(30), np.arange(-8, 9) / 4)))[
        :1200
    ]
    y = random_targets(HALF, len(x))
    net = compact(x, y, "tanh", HALF)
    assert max(net.widths) < 300
    check(FLOAT16, "tanh", net, x, y)


def test_pieces_over_all_of_float32():
    fmt, rng = en.Format("float32"), np.random.default_rng(2)
    breakpoints, values = np.unique(np.float32(rng.normal(size=999))), random_targets(fmt, 1000)
    net = compact(None, en.Piecewise(breakpoints, values), "relu", fmt)
    assert max(net.widths) < 300
    x = np.r_[-fmt.greatest, fmt.next_down(breakpoints), breakpoints, fmt.greatest]
    check(FLOAT32, "relu", net, x, values[np.searchsorted(breakpoints, x, side="right")])


@pytest.mark.parametrize("name", ["relu", "gelu"])
def test_every_kind_of_portable_execution(name):
    x, y = subset(HALF, 600)
    net = compact(x, y, name, HALF)
    assert max(net.widths) < 300
    orders = ["right-to-left", "lanes(3, pairwise)", "random(1)"]
    for options in itertools.product(
        orders, [False, True], [None, "f32"], ["first", "after-narrowing"]
    ):
        assert_same_values(net(x[::7], under=en.Execution(*options)), y[::7])


@pytest.mark.parametrize("name", ["relu", "tanh"])
def test_a_scope_that_may_flush(name):
    x = HALF.values(HALF.least_normal)[::40]
    net = compact(x, x[::-1], name, HALF, en.Scope(may_flush_subnormals=True))
    assert max(net.widths) < 300
    assert_same_values(net(x, under=en.Execution(flush_subnormals=True)), x[::-1])


def test_a_band_whose_members_differ_beside_zero():
    """As PyTorch's GELU does, between its vector and its scalar kernel."""
    gelu, tiny = (
        en.Activation("gelu", HALF).with_infinities(math.nan, math.inf),
        HALF.least_positive,
    )
    tables = [results_by_pattern(gelu) for _ in range(2)]
    tables[1][HALF.to_bits(-3 * tiny)] = -2 * tiny
    band = en.Activation.any_of(*(en.Activation.from_table(HALF.to_bits(t), HALF) for t in tables))
    x = np.r_[-HALF.greatest, np.arange(-1000, 1000) * tiny, HALF.greatest]
    y = random_targets(HALF, len(x))
    net = en.construct(x, y, band, layout="compact")
    assert len(band.disagreements()) == 1
    assert max(net.widths) < 300
    for table in tables:
        check(FLOAT16, table, net, x, y)


def mutant(net, rng):
    """One weight or bias is moved by an ulp, dropped, negated or doubled."""
    layers, fmt = list(net.layers), net.format
    index, field = rng.integers(net.depth), rng.choice(["data", "data", "bias"])
    values = doubles(getattr(layers[index], field))
    place = rng.integers(len(values))
    old = values[place]
    changes = doubles([fmt.next_up(old), fmt.next_down(old), 0, -old, fmt.round(2 * old)])
    values[place] = rng.choice(changes[np.isfinite(changes) & (changes != old)])
    layers[index] = dataclasses.replace(layers[index], **{field: values})
    return en.Network(layers, net.activation)


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("relu", 40),
        *(pytest.param(name, 100, marks=pytest.mark.slow) for name in ("relu", "tanh", "gelu")),
    ],
)
def test_a_mutant_is_proved_only_if_it_is_still_exact(name, turns):
    (x, y), rng, statuses = subset(HALF, 300), np.random.default_rng(turns), Counter()
    net = compact(x, y, name, HALF)
    assert max(net.widths) < 300
    for _ in range(turns):
        changed = mutant(net, rng)
        verdict = en.verify(changed, x, y)
        statuses[verdict.status] += 1
        if verdict.status == "proved":
            check_independently(FLOAT16, name, changed, x, y)
        if verdict.status == "refuted":
            assert_replays(changed, verdict)
    assert min(statuses["proved"], statuses["refuted"]) >= turns // 8


@pytest.mark.parametrize("count", [1, 2, 5, 40, 400])
@pytest.mark.parametrize("name", ["relu", "sigmoid"])
def test_a_small_table_gets_the_layout_with_fewer_parameters(name, count):
    x, y = subset(HALF, count)
    net, sparse = compact(x, y, name, HALF), en.construct(x, y, en.Activation(name, HALF))
    assert net.parameter_count <= sparse.parameter_count * (1 if count < 400 else 0.5)
    check_independently(FLOAT16, name, net, x, y)


def test_a_large_table_with_few_runs_gets_the_sparse_layout():
    x = HALF.values(1, 2)
    y = np.arange(len(x)) // 300
    assert compact(x, y, "relu", HALF).widths == en.construct(x, y, RELU).widths


def test_a_gate_closes_on_the_upper_plateau_of_logsigmoid():
    x, y = subset(HALF, 600)
    net = compact(x, y, "logsigmoid", HALF)
    assert max(net.widths) < len(x)
    check(FLOAT16, results_by_pattern(net.activation), net, x, y, count=4)


@pytest.mark.parametrize("target", [0.0, -3.0, math.inf])
def test_a_constant_table(target):
    x = HALF.values()
    net = compact(x, np.full(len(x), target), "tanh", HALF)
    assert net.parameter_count < 30
    assert (net(x) == target).all()


def test_a_search_that_gives_up_names_its_stage_and_the_sparse_layout():
    x = np.float16(np.random.default_rng(3).normal(size=(1000, 3)))
    y = random_targets(HALF, len(x))
    with pytest.raises(
        en.ConstructionError, match=r"look-up stage .* no grid; .*sparse layout"
    ) as caught:
        en.construct(x, y, RELU, layout="compact")
    assert caught.value.stage == "look-up"
    assert_same_values(en.construct(x, y, RELU)(x), y)


def test_a_large_table_with_a_sampled_activation_is_sent_to_the_sparse_layout():
    kernel = en.Activation.capture(lambda x: np.maximum(x, 0), "float32")
    x = np.arange(600)
    with pytest.raises(en.ConstructionError, match=r"carry stage .* samples .*sparse layout"):
        en.construct(x, x[::-1], kernel, layout="compact")


def test_a_table_that_no_network_gives_is_refused_as_in_the_sparse_layout():
    x = HALF.values(0)
    with pytest.raises(en.NotRepresentable):
        compact(x, x[::-1], "cos", HALF)


def test_bad_layouts():
    with pytest.raises(en.InputError, match='unknown layout "dense"; use one of sparse, compact'):
        en.construct([1], [2], RELU, layout="dense")
    with pytest.raises(en.ArgumentTypeError, match="layout must be 'sparse' or 'compact', not 3"):
        en.construct([1], [2], RELU, layout=3)
