"""Activations, verdicts and networks in formats that no IEEE-style layout gives."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from gmpy2 import mpfr, mpq

import exactnet as en
from oracle import dense
from oracle.modes import Moded, ieee, p3109, patterns
from oracle.mpfr import LIMITS, Intervals
from support import TEN, assert_same_values, doubles, grid

# Each with whether it saturates.
FORMATS = {
    "binary6p3se": (p3109(6, 3), False),
    "binary6p3sf": (p3109(6, 3, is_extended=False), True),
    "saturating binary6p2se": (p3109(6, 2), True),
    "binary5p1se": (p3109(5, 1), False),
    "binary6p5se": (p3109(6, 5), False),
    "saturating e3m2": (ieee(3, 2), True),
    "bias 0": (ieee(3, 2, bias=0), False),
    "bias 6": (ieee(3, 2, bias=6), False),
    "bias 9": (ieee(3, 2, bias=9), False),
    "bias -3": (ieee(3, 2, bias=-3), False),
}


@cache
def made(label):
    info, saturates = FORMATS[label]
    fmt = en.Format(info, overflow="saturate" if saturates else None)
    finite = sorted({x + 0.0 for x in patterns(info) if math.isfinite(x)})
    return fmt, Moded.of(info, saturates), finite


@cache
def correctly_rounded(name, exact, x):
    if math.isnan(x):
        return x
    if math.isinf(x) and LIMITS[name][x > 0] is not None:
        return exact.round(float(LIMITS[name][x > 0]))
    if name in ("identity", "relu"):
        return x if name == "identity" else max(x, 0.0)
    ends = Intervals(512).evaluate(name, (mpfr(x), mpfr(x)))
    low, high = (exact.round(mpq(end) if abs(end) > 2**-500 else 0.0) for end in ends)
    assert low == high
    return low


@cache
def pre_activations(label):
    """Each sum that occurs, and by neuron and input, the index of the sum."""
    _, exact, finite = made(label)
    add = cache(exact.add)
    products = {tuple(exact.mul(w, x) for x in finite) for w in finite}
    sums = np.array([[add(p, b) + 0.0 for p in row] for row in products for b in finite])
    values, indices = np.unique(sums, return_inverse=True)
    return values.tolist(), indices.reshape(sums.shape)


def inseparable_pairs(label, name):
    """Those on which every neuron agrees that is finite on the whole format."""
    (_, exact, finite), (sums, indices) = made(label), pre_activations(label)
    rows = np.array([correctly_rounded(name, exact, x) for x in sums])[indices]
    columns = [column.tobytes() for column in rows[np.isfinite(rows).all(axis=1)].T + 0.0]
    pairs = itertools.permutations(zip(finite, columns, strict=True), 2)
    return {(x, y) for (x, a), (y, b) in pairs if a == b}


@pytest.mark.parametrize("label", FORMATS)
def test_activations_are_correctly_rounded(label):
    fmt, exact, finite = made(label)
    for name in TEN:
        expected = [correctly_rounded(name, exact, x) for x in finite]
        assert_same_values(en.Activation(name, fmt)(finite), expected)


@pytest.mark.parametrize("label", grid(FORMATS, usual=lambda label: label in list(FORMATS)[1::2]))
def test_verdicts_and_networks_agree_with_brute_force(label):
    (fmt, exact, x), rng, outcomes = made(label), np.random.default_rng(0), Counter()
    for name in TEN:
        activation, inseparable = en.Activation(name, fmt), inseparable_pairs(label, name)
        finite = en.Interval(-fmt.greatest, fmt.greatest)
        verdict = en.check_distinguishable(activation, x, finite)
        assert verdict.pair in inseparable if inseparable else verdict.status == "proved"

        verdict, y = en.check_universal(activation), rng.permutation(x)
        outcomes[verdict.status] += 1
        assert verdict.status != "proved" or not inseparable
        assert verdict.status != "refuted" or verdict.pair in inseparable
        if verdict.status != "proved":
            continue
        net = en.construct(x, y, activation, "any-order")
        layers = [(doubles(it.to_dense()).tolist(), doubles(it.bias).tolist()) for it in net.layers]

        def activate(value, name=name):
            return correctly_rounded(name, exact, value)

        for row in rng.choice(len(x), 1):
            assert dense.run(exact, layers, activate, [x[row]], "pairwise") == [y[row]]
    assert outcomes["unknown"] <= 2
