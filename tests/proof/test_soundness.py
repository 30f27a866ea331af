"""The verifier against the truth: every tree, rounding, place of the bias and member."""

import dataclasses
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.exact import E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Bounded, Exact
from support import (
    TEN,
    assert_replays,
    by_tier,
    dense_layers,
    doubles,
    finite_values,
    hard_terms,
    points_for,
    random_targets,
    reference,
    results_by_pattern,
)

SMALL = [Exact(3, 2), Exact(4, 2), Exact(3, 4), E4M3, E5M2]
WITHOUT_INFINITIES = [
    *map(en.Format, ["e4m3fn", "e4m3fnuz", "e5m2fnuz", "e2m3fn", "e3m2fn"]),
    *(en.Format(name, overflow="saturate") for name in ["e4m3fn", "e5m2fnuz"]),
]
SCOPES = st.builds(
    en.Scope, st.sampled_from(["portable", "any-order"]), st.sampled_from([False, False, True])
)


def truth_of(exact, layers, band, x, scope):
    return dense.outcomes(
        exact, layers, band, x, scope.kind == "portable", scope.may_flush_subnormals
    )


def check(exact, layers, activation, band, x, scope):
    """Returns the status of the verdict on what one execution gives."""
    net, truth = en.Network(layers, activation), truth_of(exact, layers, band, x, scope)
    bounds = en.output_bounds(net, [x], scope)
    ends = bounds.least[0], bounds.greatest[0], bounds.nan_possible[0]
    for values, least, greatest, nan_possible in zip(truth, *ends, strict=True):
        assert all(nan_possible if math.isnan(v) else least <= v <= greatest for v in values)

    y = np.nan_to_num(doubles(net([x])), nan=0, posinf=math.inf, neginf=-math.inf)
    verdict = en.verify(net, [x], y, under=scope)
    if verdict.status == "proved":
        assert truth == [{target} for target in y[0]]
    if verdict.status == "refuted":
        assert_replays(net, verdict)
        for got, values in zip(doubles(verdict.got), truth, strict=True):
            assert (math.nan if math.isnan(got) else got) in values
    return verdict.status


def named_band(data, exact):
    names = data.draw(st.lists(st.sampled_from(TEN), min_size=1, max_size=2))
    activation = en.Activation.any_of(*(en.Activation(name, exact.name) for name in names))
    return activation, lambda value: {reference(name, exact)(value) for name in names}


def small_network(data):
    exact = data.draw(st.sampled_from([*SMALL, FLOAT16, FLOAT32, FLOAT64]))
    layers = data.draw(dense_layers(exact, widest=3, deepest=3) | dense_layers(exact, 4, 1))
    return exact, layers, *named_band(data, exact), data.draw(points_for(layers, exact))


def one_neuron(data, exact):
    x = [term for term in data.draw(hard_terms(exact, 7)) if math.isfinite(term)] or [1.0]
    weights = [data.draw(st.sampled_from([1.0, 1.0, -1.0, 1.5, 0.5])) for _ in x]
    return [([weights], [data.draw(st.sampled_from([0.0, *x]))])], x


def long_sum(data):
    exact = data.draw(st.sampled_from(SMALL))
    layers, x = one_neuron(data, exact)
    return exact, layers, *named_band(data, exact), x


def dead_neuron(data):
    """No weight reads the last hidden neuron, which may overflow."""
    exact = data.draw(st.sampled_from(SMALL))
    weight, x = data.draw(finite_values(exact)), data.draw(finite_values(exact))
    layers = [([[0.5], [weight]], [0.0, exact.greatest / 2]), ([[1.0, 0.0]], [0.0])]
    return exact, layers, *named_band(data, exact), [x]


def noisy_members(data, exact, fmt):
    clean = en.Activation(data.draw(st.sampled_from(TEN)), fmt)
    members = [clean.perturbed(2, seed=data.draw(st.integers(0, 9))) for _ in range(2)]
    tables = [dict(zip(exact.patterns(), results_by_pattern(m), strict=True)) for m in members]
    return en.Activation.any_of(*members), lambda x: {table.get(x, math.nan) for table in tables}


def noisy_band(data):
    layers = data.draw(dense_layers(E4M3, widest=2, deepest=3))
    return E4M3, layers, *noisy_members(data, E4M3, E4M3.name), data.draw(points_for(layers, E4M3))


def no_infinities(data):
    """Overflow gives NaN, or saturates."""
    fmt = data.draw(st.sampled_from(WITHOUT_INFINITIES))
    exact = Bounded.of(fmt.dtype, fmt.overflow == "saturate")
    if data.draw(st.booleans()):
        layers, x = one_neuron(data, exact)
    else:
        layers = data.draw(dense_layers(exact, widest=3, deepest=2))
        x = data.draw(points_for(layers, exact))
    return exact, layers, *noisy_members(data, exact, fmt), x


@pytest.mark.parametrize(
    ("draw", "count"),
    [
        (small_network, 600),
        (long_sum, 120),
        (dead_neuron, 150),
        (noisy_band, 150),
        (no_infinities, 200),
    ],
)
def test_verdicts_agree_with_brute_force(draw, count):
    statuses = Counter()

    @settings(max_examples=count)
    @given(st.data())
    def run(data):
        statuses[check(*draw(data), data.draw(SCOPES))] += 1

    run()
    assert statuses["proved"] > count / 6
    assert statuses["refuted"] > count / 12


@pytest.mark.parametrize("count", [2, 9, 40, 150, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("term", [1.0, 1.25, -1.75, 3 * E5M2.least, 1024.0])
def test_long_sums_of_equal_terms_at_two_bits(term, count):
    """What `k` terms can sum to follows from the sums of fewer."""
    sums = [set(), {term}]
    for k in range(2, count + 1):
        splits = {(frozenset(sums[i]), frozenset(sums[k - i])) for i in range(1, k // 2 + 1)}
        pairs = {(a, b) for left, right in splits for a in left for b in right}
        sums.append(frozenset(E5M2.add(a, b) for a, b in pairs))
    net = en.Network([([[1] * count], [0])], en.Activation("relu", E5M2.name))
    for scope in ("any-order", "portable"):
        bounds = en.output_bounds(net, [[term] * count], scope)
        assert bounds.least <= min(sums[-1]) <= max(sums[-1]) <= bounds.greatest
        verdict = en.verify(net, [[term] * count], [min(sums[-1])], scope)
        assert verdict.status == ("proved" if len(sums[-1]) == 1 else "refuted")


def mutants(net):
    """Each weight and bias, moved by an ulp, dropped or negated."""
    fmt = net.format
    changes = [fmt.next_up, fmt.next_down, lambda x: 0, lambda x: -x]
    for index, layer in enumerate(net.layers):
        for field in ("data", "bias"):
            for place, change in np.ndindex(len(getattr(layer, field)), len(changes)):
                values = doubles(getattr(layer, field))
                values[place] = changes[change](values[place])
                if np.isfinite(values).all() and values[place] != getattr(layer, field)[place]:
                    changed = dataclasses.replace(layer, **{field: values})
                    yield [*net.layers[:index], changed, *net.layers[index + 1 :]]


@pytest.mark.parametrize(
    ("name", "points"),
    [("relu", 3), ("sigmoid", 3), ("sin", 3), pytest.param("gelu", 4, marks=pytest.mark.slow)],
)
def test_a_mutant_is_still_exact_or_is_not_proved(name, points):
    fmt, x = en.Format(E4M3.name), [-1.75, 0.0, E4M3.least, 12][:points]
    y, statuses = doubles(random_targets(fmt, 7))[:points], Counter()
    net = en.construct(x, y, en.Activation(name, fmt))
    for layers in mutants(net):
        mutant = en.Network(layers, net.activation)
        verdict = en.verify(mutant, x, y)
        statuses[verdict.status] += 1
        if verdict.status == "refuted":
            assert_replays(mutant, verdict)
        if verdict.status == "proved":
            lists = [
                (doubles(each.to_dense()).tolist(), doubles(each.bias).tolist()) for each in layers
            ]
            for point, target in zip(x, y, strict=True):
                truth = truth_of(
                    E4M3, lists, lambda v: {reference(name, E4M3)(v)}, [point], en.Scope()
                )
                assert truth == [{target}]
    assert min(statuses["proved"], statuses["refuted"]) > 10


@settings(max_examples=by_tier(50, 150))
@given(st.data())
def test_one_execution_is_within_its_bounds_where_there_are_no_infinities(data):
    _, layers, activation, _, x = no_infinities(data)
    net, execution = en.Network(layers, activation), en.Execution(fma=data.draw(st.booleans()))
    bounds = en.output_bounds(net, [x], execution)
    for member in range(2):
        y = doubles(net([x], execution, member=member))
        is_between = (bounds.least <= y) & (y <= bounds.greatest)
        assert np.where(np.isnan(y), bounds.nan_possible, is_between).all()


def test_a_hidden_value_may_overflow_to_nan():
    net = en.Network([([[2]], [0]), ([[1]], [0])], en.Activation("relu", "float8_e4m3fn"))
    assert en.output_bounds(net, [448], en.Execution()).nan_possible.all()


def test_a_product_that_the_tree_keeps_from_the_bias_is_not_taken_for_fused():
    """No neuron with cos splits these points, so only one layer can give the table."""
    tiny, execution = FLOAT16.least, en.Execution("pairwise", fma=True, bias_position="first")
    inputs = [0, tiny, 2 * tiny, 2048]
    x = [[0, 0, each, 0] for each in inputs]
    y = [FLOAT16.add(tiny, FLOAT16.mul(0.75, each)) for each in inputs]
    net = en.construct(x, y, en.Activation("cos", "float16"), execution)
    assert doubles(net(x, execution)).tolist() == y


@pytest.mark.parametrize("exact", [FLOAT32, Exact(8, 30), FLOAT64], ids=lambda exact: exact.name)
def test_a_product_just_below_the_normal_range_may_be_flushed(exact):
    step, normal = 2.0**-exact.fraction_bits, 2.0**exact.emin
    for weight, term in [(1 - step / 2, normal), (1 - step, normal * (1 + step))]:
        truth = dense.neuron_outcomes(exact, [weight], [term], 0.0, False, may_flush=True)
        scope = en.Scope("any-order", may_flush_subnormals=True)
        found = en.reachable_sums([term], exact.name, weights=[weight], under=scope)
        assert found.tolist() == sorted(truth) == [0, normal]
