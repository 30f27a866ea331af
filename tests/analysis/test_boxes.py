"""A box as a domain, against all its points taken one by one."""

import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest

import exactnet as en
from oracle import mpfr, neurons
from oracle.exact import FLOAT32, Exact
from support import assert_same_values, check_independently, doubles, random_targets

SMALL = Exact(3, 2)
RELU = en.Activation("relu", "float16")


def axes_of(box):
    ends = zip(box.low, box.high, strict=True)
    return [[x for x in SMALL.finite() if low <= x <= high] for low, high in ends]


BOXES = [
    en.Box([-14, -14], 14),
    en.Box([-1, 0, 0.5], [1, 0.25, 0.5]),
    en.Box([-0.125, -14], [0.125, 14]),
    en.Box([-14, 1], [14, 2]),
]


def test_verdicts_on_boxes_agree_with_brute_force():
    statuses = Counter()
    for name, box in itertools.product(["relu", "sigmoid", "cos", "cosh", "gelu"], BOXES):
        activation, table, axes = (
            en.Activation(name, SMALL.name),
            mpfr.table(name, SMALL),
            axes_of(box),
        )
        points = np.array(list(itertools.product(*axes)))
        failing = [neurons.inseparable_pairs(SMALL, table, axis, -14, 14) for axis in axes]
        verdict = en.check_distinguishable(activation, box, en.Interval(-14, 14))
        statuses[verdict.status] += 1
        assert (verdict.status == "proved") == (not any(failing))
        if verdict.status == "proved":
            features = doubles(verdict.features(points))
            assert len(np.unique(features, axis=0)) == len(points)
            assert (np.abs(features) <= 14).all()

        universal = en.check_universal(activation, box)
        statuses["universal", universal.status] += 1
        if universal.method == "construction":
            y = random_targets(activation.format, len(points))
            assert_same_values(en.construct(points, y, activation, "any-order")(points), y)
        for pair in filter(None, [verdict.pair, universal.pair]):
            # On an axis through the origin, the other weights add only zeros.
            (axis,) = np.flatnonzero(np.any(pair, axis=0))
            assert tuple(x[axis] for x in pair) in failing[axis]
            assert set(pair) <= set(map(tuple, points))
    assert min(statuses[each] for each in ("proved", "refuted", "unknown")) >= 1
    assert statuses["universal", "proved"] >= 8
    assert statuses["universal", "refuted"] >= 2


def test_a_network_is_constructed_for_a_function_on_a_box():
    def multiply(points):
        return [SMALL.mul(a, b) for a, b in doubles(points).tolist()]

    # 0.3 rounds to 0.3125.
    box, relu = en.Box([-math.inf, 0], [math.inf, 0.3]), en.Activation("relu", SMALL.name)
    points = np.array(list(itertools.product(*axes_of(en.Box([-14, 0], [14, 0.3125])))))
    net = en.construct(box, multiply, relu)
    check_independently(SMALL, "relu", net, points, multiply(points))
    assert f"all {len(points)} inputs" in en.verify(net).reason
    assert en.verify(net, box, multiply(points))
    assert en.verify(net, en.Box(0, 0.25), multiply)
    assert en.verify(net, en.Box(0, 1), multiply).status == "refuted"


def test_a_box_of_numbers_has_one_coordinate():
    x = RELU.format.values(1, 1.01)
    assert_same_values(en.construct(en.Box(1, 1.01), np.negative, RELU)(x), -x)
    proof = en.check_distinguishable(en.Activation("relu", "float32"), en.Box(1, 2))
    assert proof.neuron(1, 2)[0] != 0


@pytest.mark.parametrize("name", ["relu", "sigmoid"])
def test_all_triples_of_float32(name):
    activation, box = en.Activation(name, "float32"), en.Box([-math.inf] * 3, math.inf)
    verdict = en.check_universal(activation, box)
    assert (verdict.method, "]^3" in verdict.reason) == ("construction", True)
    proof = pickle.loads(pickle.dumps(en.check_distinguishable(activation, box)))
    pair = [1, 0, 3], [1, FLOAT32.least, 4]
    weights, bias = (doubles(each).tolist() for each in proof.neuron(*pair))
    assert weights[0] == weights[2] == 0
    sums = [FLOAT32.add(FLOAT32.mul(weights[1], x[1]), bias) for x in pair]
    assert len({mpfr.correctly_rounded(name, x, FLOAT32) for x in sums}) == 2
    with pytest.raises(en.InputError, match="two different points"):
        proof.neuron([1, 2], [1, 3])


def test_a_box_of_images():
    assert en.check_universal(RELU, en.Box(np.zeros((8, 8)), 1))
    assert en.check_tolerance(RELU, 1, en.Box(np.zeros((8, 8)), 1))
    cos = en.Activation("cos", "float16")
    assert en.check_universal(cos, en.Box([-1, -1024], [1, 1024])).pair == ((0, 0), (0, 2**-24))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.check_universal(RELU, en.Box([0, 0], [1, 1e9])), "input 1 may be"),
        (lambda: en.check_universal(RELU, en.Box([], [])), "no coordinates"),
        (lambda: en.construct(en.Box([0] * 784, 1), np.sum, RELU), "the box has more points"),
        (lambda: en.check_distinguishable(RELU, en.Box([1, 1], 2)).lift(2), "one-dimensional"),
    ],
)
def test_bad_boxes(call, message):
    with pytest.raises(en.ExactnetError, match=message):
        call()
