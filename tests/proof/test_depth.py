"""How many layers a table with one input takes."""

import numpy as np
import pytest

import exactnet as en
from oracle.exact import FLOAT16
from support import (
    assert_same_values,
    by_tier,
    check_independently,
    doubles,
    grid,
    hard_points,
    random_targets,
)

HALF = en.Format("float16")
DEPTHS = {"relu": 4, "sigmoid": 4, "tanh": 4, "gelu": 4, "swish": 4, "mish": 4, "elu": 5, "selu": 6}


def within_reach(name, x):
    x = doubles(x)
    return x[np.abs(x) < 2**13] if name in ("gelu", "swish", "mish") else x


@pytest.mark.parametrize(
    ("name", "under"), grid(DEPTHS, ["hardware", "portable"], usual=lambda _, it: it == "hardware")
)
def test_the_hardest_points(name, under):
    x = within_reach(name, np.unique(np.r_[hard_points(HALF, 40), -8188, 8188]))
    y = random_targets(HALF, len(x))
    net = en.construct(x, y, en.Activation(name, HALF), under)
    assert net.depth == DEPTHS[name]
    assert en.recheck(net)
    check_independently(FLOAT16, name, net, x, y)


@pytest.mark.slow
@pytest.mark.parametrize("under", ["portable", "hardware"])
@pytest.mark.parametrize("name", DEPTHS)
def test_all_of_float16(name, under):
    x = within_reach(name, HALF.values())
    y = random_targets(HALF, len(x))
    net = en.construct(x, y, en.Activation(name, HALF), under)
    assert net.depth == DEPTHS[name]
    assert net.weight_count < 10 * len(x)
    sample = np.r_[0, -1, len(x) // 2 + np.arange(-2, 3), len(x) // 3]
    check_independently(FLOAT16, name, net, x[sample], y[sample], orders=["pairwise"])


@pytest.mark.parametrize("name", [name for name in DEPTHS if DEPTHS[name] == 4])
def test_drawn_tables(name):
    rng, activation = np.random.default_rng(len(name)), en.Activation(name, HALF)
    for _ in range(by_tier(4, 100)):
        values = within_reach(name, HALF.values())
        start, length = rng.integers(len(values)), 2 ** rng.integers(1, 17)
        places = (start + rng.integers(length, size=rng.integers(2, 30))) % len(values)
        x = values[np.unique(places)]
        y = rng.choice(np.r_[0, doubles(random_targets(HALF, 12))], len(x))
        net = en.construct(x, y, activation)
        assert net.depth <= 4, (x, y)
        assert_same_values(net(x, en.Execution("random(1)", fma=True)), y)


def test_long_runs_share_their_neurons_at_the_cost_of_a_layer_or_two():
    x = HALF.values(-1, 1)
    net = en.construct(x, np.sign(x), en.Activation("gelu", HALF))
    assert net.depth <= 6
    assert net.weight_count < 30
