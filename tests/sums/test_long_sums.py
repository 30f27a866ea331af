"""Outer bounds at the lengths of real layers: how wide they are, and that they hold."""

import itertools
import math

import numpy as np
import pytest

import exactnet as en
from oracle.modes import MODES
from support import doubles, in_turn

SINGLE = en.Scope("any-order", accumulator="float32")


def layer(name, n, outputs=64):
    """Results of about 1 in size."""
    fmt, rng = en.Format(name), np.random.default_rng(n)
    weights, x = (
        fmt.round(rng.normal(size=(outputs, n)) / math.sqrt(n)),
        fmt.round(rng.normal(size=(1, n))),
    )
    return en.Network([(weights, np.zeros(outputs))], en.Activation("relu", fmt)), weights, x


def mean_width(name, n, under):
    net, _, x = layer(name, n)
    bounds = en.output_bounds(net, x, under)
    return np.mean(bounds.greatest - bounds.least)


@pytest.mark.parametrize(
    ("name", "n", "textbook"),
    [("float16", 768, 0.0007), ("float16", 4096, 0.008), ("bfloat16", 4096, 0.008)],
)
def test_a_float32_accumulator_is_charged_only_its_own_roundings(name, n, textbook):
    assert mean_width(name, n, SINGLE) <= 1.25 * textbook
    net, weights, x = layer(name, n)
    estimate = en.estimate_sum_bounds(x[0], name, weights=weights[0], under=SINGLE)
    assert estimate.least <= estimate.lowest_found <= estimate.highest_found <= estimate.greatest
    assert estimate.greatest - estimate.least < 2 * textbook + 2.0**-net.format.fraction_bits
    assert en.verify(net, x, np.zeros((1, 64)), SINGLE).status == "refuted"


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("n", [64, 768, 4096, 16384])
def test_portable_bounds_stay_near_those_of_the_papers_arithmetic(name, n):
    assert mean_width(name, n, "portable") <= 2 * mean_width(name, n, "any-order") < math.inf


def creeping_sum(fmt, n):
    """After the first, each two terms add up to just over half a last place."""
    half = 2.0 ** -(fmt.fraction_bits + 1)
    terms, total = [1.0], 1.0
    while len(terms) < n:
        place = half * 2.0 ** math.floor(math.log2(total))
        terms += [place * 0.75, place * 0.375]
        total += 2 * place
    return terms


@pytest.mark.parametrize("name", ["float8_e5m2", "bfloat16", "float16"])
def test_portable_bounds_hold_a_sum_that_every_narrowing_raises(name):
    """Pairs are kept wide, and the running sum is narrowed after each."""
    fmt = en.Format(name)
    terms = creeping_sum(fmt, 41 if fmt.bits == 8 else 1001)
    total = terms[0]
    for pair in zip(terms[1::2], terms[2::2], strict=True):
        total = float(fmt.round(total + sum(pair)))
    bounds = en.estimate_sum_bounds(terms, fmt, under="portable")
    assert 1.7 * (sum(terms) - 1) < total - 1
    assert total <= bounds.greatest


@pytest.mark.parametrize(
    ("name", "mode"),
    in_turn(["float16", "float8_e4m3fn", "bfloat16", "float8_e5m2", "float32"], MODES),
)
def test_bounds_hold_what_a_greedy_search_finds(name, mode):
    fmt, rng = en.Format(name), np.random.default_rng(7)
    sizes = [fmt.least_normal, 1.0, fmt.greatest / 256]
    finite = 0
    for size, lean, (wide, flush) in itertools.product(
        sizes, [0, 2], [(None, False), (None, True), ("float32", False)]
    ):
        terms = doubles(
            fmt.round(size * (rng.normal(size=300) + lean) * rng.choice([1, 2.0**-5], 300))
        )
        weights = fmt.round(rng.uniform(0.5, 1.5, 300))
        under = en.Execution("pairwise", False, wide, flush_subnormals=flush, rounding=mode)
        found = en.estimate_sum_bounds(terms, fmt, weights=weights, under=under)
        scopes = [en.Scope("portable", flush), en.Scope("any-order", flush, wide or fmt)]
        net = en.Network([([weights], [0])], en.Activation("relu", fmt))
        wider = [en.output_bounds(net, [terms], it) for it in scopes if mode == "nearest-even"]
        for bounds, value in itertools.product(
            [found, *wider], [found.lowest_found, found.highest_found]
        ):
            assert (
                bounds.nan_possible if value != value else bounds.least <= value <= bounds.greatest
            )
        finite += math.isfinite(found.least) and math.isfinite(found.greatest)
    assert finite >= 6
