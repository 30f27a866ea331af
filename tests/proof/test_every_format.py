"""Construction in wide formats, in the formats of hardware, and in many dimensions."""

import math
import runpy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import exactnet as en
from oracle.exact import E5M2, FLOAT16, FLOAT32, FLOAT64, Bounded, Exact
from support import (
    TEN,
    assert_same_values,
    by_tier,
    check_independently,
    doubles,
    hard_points,
    in_turn,
    random_targets,
)

SATURATING = [
    en.Format("float8_e4m3fn", overflow="saturate"),
    *map(en.Format, ["float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"]),
]
WITH_NAN = [*map(en.Format, ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2fnuz"])]


def example(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "docs" / "examples" / f"{name}.py"))


def sample(count, size):
    return np.random.default_rng(0).choice(count, size, replace=False)


def test_the_multiplication_table():
    net, x = map(example("multiplication_table").get, ["net", "x"])
    y = np.array([E5M2.mul(a, b) for a, b in doubles(x).tolist()])
    assert (len(x), y.min(), y.max()) == (61_009, -math.inf, math.inf)
    assert_same_values(net(x), y)
    # Comparators are shared along each axis.
    assert net.widths[2] <= 2 * 246
    rows = sample(len(x), 40)
    check_independently(E5M2, "relu", net, x[rows], y[rows], ["pairwise"])


def test_real_samples_with_many_features_and_outputs():
    net, x, y = map(example("photo_patches").get, ["net", "x", "y"])
    assert (np.unique(x, axis=0).shape, y.shape) == ((2000, 64), (2000, 10))
    assert_same_values(net(x), y)
    # Outputs share their leaves.
    assert net.widths[-2] < 2 * 2000
    check_independently(FLOAT16, "gelu", net, x[:100], y[:100], ["pairwise"])


def test_rounding_all_of_float32_to_float8(capsys):
    net = example("round_to_float8")["net"]
    assert "proved: the network returns the table's targets at all 4,278,190,079" in (
        capsys.readouterr().out
    )
    assert net.weight_count < 8 * 249
    single, grid = en.Format("float32"), np.r_[-65536, E5M2.finite(), 65536]
    ties = (grid[1:] + grid[:-1]) / 2
    x = np.r_[ties, single.next_up(ties), single.next_down(ties), hard_points(single, 300)]
    check_independently(FLOAT32, "relu", net, x, [E5M2.round(each) for each in x.tolist()])


@pytest.mark.parametrize("name", TEN)
@pytest.mark.parametrize(
    ("exact", "count"),
    [
        (Exact(8, 10), 300),
        (FLOAT32, by_tier(300, 1000)),
        (FLOAT64, by_tier(300, 1000)),
        pytest.param(FLOAT32, 100_000, marks=pytest.mark.slow),
    ],
    ids=["tf32", "float32", "float64", "float32-large"],
)
def test_points_of_wide_formats(exact, count, name):
    fmt = en.Format(exact.name)
    x, y = hard_points(fmt, count), random_targets(fmt, count)
    assert (len(x), x[-1], x[-2]) == (count, fmt.greatest, fmt.next_down(fmt.greatest))
    net = en.construct(x, y, en.Activation(name, fmt))
    assert_same_values(net(x), y)
    rows = [-1, np.searchsorted(x, fmt.least_positive), *sample(count, 1)]
    check_independently(exact, name, net, x[rows], y[rows], ["pairwise"])


# In this order, sigmoid meets a format with NaN in the usual tier.
@pytest.mark.parametrize(
    ("fmt", "name"),
    in_turn([*SATURATING[:2], *WITH_NAN, *SATURATING[2:], en.Format("float8_e3m4")], TEN),
    ids=str,
)
def test_whole_formats_of_hardware(fmt, name):
    x, activation = fmt.values(), en.Activation(name, fmt)
    y = random_targets(fmt, len(x))
    if fmt in WITH_NAN and name == "sigmoid":
        assert en.check_universal(activation).pair == (0, fmt.least_positive)
        with pytest.raises(en.NotRepresentable):
            en.construct(x, y, activation)
        return
    assert en.check_universal(activation).method == "construction"
    is_ieee = fmt.overflow == "infinity"
    exact = Exact(3, 4) if is_ieee else Bounded.of(fmt.dtype, fmt in SATURATING)
    check_independently(exact, name, en.construct(x, y, activation), x, y, ["pairwise"])


def test_no_neuron_splits_zero_from_its_neighbour_for_sigmoid_in_e4m3fn():
    x = np.array([0, 2**-9, -448, 448], ml_dtypes.float8_e4m3fn)
    values = np.arange(256, dtype=np.uint8).view(x.dtype)
    sums = values[:, None, None] * x + values[None, :, None]
    results = doubles((1 / (1 + np.exp(-doubles(sums)))).astype(x.dtype))
    usable = results[~np.isnan(results).any(axis=-1)]
    assert len(usable) > 10_000
    assert (usable[:, 0] == usable[:, 1]).all()


def test_an_infinite_target_needs_a_format_that_has_one():
    with pytest.raises(ValueError, match=r"y\[1\] is inf, and float8_e4m3fn has no infinity"):
        en.construct([1, 2], [1, math.inf], en.Activation("relu", "float8_e4m3fn"))


def test_a_function_as_the_target():
    fmt = en.Format("float8_e5m2")
    relu = en.Activation("relu", fmt)
    net = en.construct(en.Interval(-3, 3), lambda x: fmt.mul(x, x), relu)
    x = doubles(fmt.values(-3, 3))
    assert_same_values(net(x), [E5M2.mul(each, each) for each in x])
    assert en.verify(net, None, lambda x: fmt.mul(x, x)).status == "refuted"
    assert en.construct([[1, 2], [4, 3]], lambda x: x[:, ::-1], relu)([[4, 3]]).tolist() == [[3, 4]]
    with pytest.raises(ValueError, match=r"y\[0\] is 0\.1, which is not"):
        en.construct([1], lambda x: [0.1], relu)


@pytest.mark.parametrize("name", TEN[:-1])
def test_pieces_agree_with_every_point(name):
    fmt = en.Format("float16")
    pieces = en.Piecewise([-3, 0, 1e-7, 0.3, 2000], [[i, -math.inf] for i in (1, 0, 3, 4, 5, 6)])
    net = en.construct(None, pieces, en.Activation(name, fmt))
    assert_same_values(net(fmt.values()), pieces(fmt.values()))


@pytest.mark.parametrize("spike", [-7.25, 2**-149, 1 + 2**-23, 3e38])
def test_one_wrong_input_among_billions_is_found(spike):
    single = en.Format("float32")
    spike = float(single.round(spike))
    pieces = en.Piecewise([spike, single.next_up(spike)], [1, 2, 1])
    net = en.construct(None, pieces, en.Activation("gelu", single))
    verdict = en.verify(net, None, en.Piecewise([], [1]))
    assert (verdict.status, verdict.input, verdict.got) == ("refuted", spike, 2)


@pytest.mark.parametrize(
    ("breakpoints", "values", "message"),
    [
        ([1], [1], "make 2 pieces"),
        ([2, 1], [1, 2, 3], r"breakpoints\[1\] is 1.0; they must ascend"),
        ([math.nan], [1, 2], r"breakpoints\[0\] is nan"),
        ([1], [1, 0.1], r"values\[1\] is 0.1"),
    ],
)
def test_bad_pieces(breakpoints, values, message):
    with pytest.raises(ValueError, match=message):
        en.construct(None, en.Piecewise(breakpoints, values), en.Activation("relu", "float16"))


def test_pieces_that_never_close_end_as_unknown():
    net = en.Network([([[1], [1]], [0, 0]), ([[1, -1]], [0])], en.Activation("identity", "float32"))
    assert en.verify(net, None, en.Piecewise([], [0])).status == "unknown"
