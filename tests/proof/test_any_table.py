"""Construction for activations of any shape, in 8-bit formats."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import neurons, sparse
from oracle.exact import E4M3, E5M2
from support import (
    ORDERS,
    TEN,
    assert_same_values,
    by_tier,
    check_independently,
    random_targets,
    results_by_pattern,
    table_activation,
    tables,
)

FORMATS = st.sampled_from([E4M3, E5M2])


def by_rule(exact, rule):
    return [x if math.isnan(x) else float(rule(x)) for x in exact.patterns()]


def whole_table(exact):
    return exact.finite(), random_targets(en.Format(exact.name), len(exact.finite()))


def check_refusal(exact, table, error):
    limit = exact.greatest
    assert error.pair in neurons.inseparable_pairs(exact, table, exact.finite(), -limit, limit)


def check_portable(exact, table):
    """It is built, unless brute force shows that a pair cannot be separated."""
    x, y = whole_table(exact)
    try:
        net = en.construct(x, y, table_activation(exact, table))
    except en.NotRepresentable as error:
        check_refusal(exact, table, error)
    else:
        check_independently(exact, table, net, x, y, ["pairwise"])


@settings(max_examples=by_tier(10, 25))
@given(FORMATS, st.sampled_from(TEN), st.integers(1, 4), st.integers(0, 999))
def test_noisy_tables(exact, name, ulps, seed):
    kernel = en.Activation(name, exact.name).perturbed(ulps, seed=seed)
    check_portable(exact, results_by_pattern(kernel))


@settings(max_examples=by_tier(4, 10))
@given(FORMATS, st.sampled_from([0, 2**-4, -0.5, 1, 1.5]), st.booleans())
def test_unit_steps_and_spikes(exact, place, is_spike):
    check_portable(exact, by_rule(exact, lambda x: x == place if is_spike else x > place))


@settings(max_examples=by_tier(1, 6))
@given(FORMATS, st.integers(0, 999), st.booleans())
def test_random_permutations(exact, seed, zeros_differ):
    patterns, rng = np.array(exact.patterns()), np.random.default_rng(seed)
    table = patterns.copy()
    table[np.isfinite(table)] = rng.permutation(table[np.isfinite(table)])
    if not zeros_differ:
        table[2 ** (exact.bits - 1)] = table[0]
    check_portable(exact, table.tolist())


def test_a_permutation_with_several_inputs_and_outputs():
    fmt, rng = en.Format(E4M3.name), np.random.default_rng(3)
    shuffled = dict(zip(E4M3.finite(), rng.permutation(E4M3.finite()), strict=True))
    table = by_rule(E4M3, lambda x: shuffled.get(x, x))
    x = np.unique(rng.choice(E4M3.finite()[::9], (200, 2)), axis=0)
    y = random_targets(fmt, (len(x), 2))
    check_independently(E4M3, table, en.construct(x, y, table_activation(E4M3, table)), x, y)


@pytest.mark.parametrize("height", [1.125, pytest.param(0.0390625, marks=pytest.mark.slow)])
def test_awkward_levels_need_one_given_order(height):
    table, (x, y) = by_rule(E4M3, lambda x: height * (x > 0)), whole_table(E4M3)
    step = table_activation(E4M3, table)
    assert en.paper.condition_1(step)
    for order in ORDERS:
        net = en.construct(x, y, step, under=en.Execution(order))
        outputs = sparse.run(E4M3, net.layers, sparse.lookup(table, E4M3), x, order)
        assert_same_values(outputs[:, 0], y)
    with pytest.raises(en.ConstructionError, match=r"under=Execution\(order='left-to-right'\)"):
        en.construct(x, y, step)


def build_or_name_the_failure(exact, table):
    x, y = whole_table(exact)
    try:
        net = en.construct(x, y, table_activation(exact, table), under=en.Execution())
    except en.NotRepresentable as error:
        check_refusal(exact, table, error)
        return "refuted"
    except en.ConstructionError as error:
        assert f"the {error.stage} stage found no" in str(error)  # noqa: PT017
        return "gave up"
    assert_same_values(sparse.run(exact, net.layers, sparse.lookup(table, exact), x)[:, 0], y)
    return "built"


def test_any_table_is_built_or_names_what_failed():
    outcomes, count = Counter(), by_tier(5, 20)

    @settings(max_examples=count)
    @given(st.data())
    def check(data):
        exact = data.draw(FORMATS)
        outcomes[build_or_name_the_failure(exact, data.draw(tables(exact)))] += 1

    check()
    assert outcomes["built"] >= 0.3 * count
    assert outcomes["gave up"] <= 0.3 * count
