import dataclasses
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.exact import E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Exact
from support import (
    TEN,
    assert_same_values,
    dense_layers,
    doubles,
    network,
    points_for,
    random_targets,
    reference,
)


def assert_replays(net, verdict):
    again = net(np.reshape(verdict.input, (1, -1)), under=verdict.execution, member=verdict.member)
    assert_same_values(again.ravel(), np.ravel(verdict.got))
    assert not np.array_equal(doubles(verdict.got), doubles(verdict.expected))


def test_verdicts_agree_with_brute_force():
    statuses = Counter()

    @settings(max_examples=600)
    @given(st.data())
    def check(data):
        exact = data.draw(
            st.sampled_from([Exact(3, 2), Exact(3, 2), E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64])
        )
        names = data.draw(st.lists(st.sampled_from(TEN), min_size=1, max_size=2))
        layers = data.draw(
            dense_layers(exact, widest=3, deepest=3) | dense_layers(exact, widest=4, deepest=1)
        )
        x = data.draw(points_for(layers, exact))
        portable, may_flush = data.draw(
            st.tuples(st.booleans(), st.sampled_from([False, False, True]))
        )
        scope = en.Scope("portable" if portable else "any-order", may_flush)
        net = en.Network(
            layers, en.Activation.any_of(*(en.Activation(name, exact.name) for name in names))
        )

        def band(value):
            return {reference(name, exact)(value) for name in names}

        truth = dense.outcomes(exact, layers, band, x, portable, may_flush)
        bounds = en.output_bounds(net, [x], scope)
        ends = bounds.least[0], bounds.greatest[0], bounds.nan_possible[0]
        for values, least, greatest, nan_possible in zip(truth, *ends, strict=True):
            assert all(nan_possible if math.isnan(v) else least <= v <= greatest for v in values)

        y = np.nan_to_num(doubles(net([x])), nan=0, posinf=math.inf, neginf=-math.inf)
        verdict = en.verify(net, [x], y, under=scope)
        statuses[verdict.status] += 1
        if verdict.status == "proved":
            assert truth == [{target} for target in y[0]]
        if verdict.status == "refuted":
            assert_replays(net, verdict)
            for got, values in zip(doubles(verdict.got), truth, strict=True):
                assert (math.nan if math.isnan(got) else got) in values

    check()
    assert statuses["proved"] > 100
    assert statuses["refuted"] > 50


@pytest.mark.parametrize("name", ["float8_e4m3", "float16"])
def test_one_wrong_output_weight_is_refuted(name):
    fmt = en.Format(name)
    x = fmt.values()
    y = np.random.default_rng(7).choice(fmt.values(1, 100), len(x))
    net = en.construct(x, y, en.Activation("relu", fmt))
    *hidden, last = net.layers
    data = last.data.copy()
    data[len(data) // 3] = fmt.next_up(data[len(data) // 3])
    wrong = en.Network([*hidden, dataclasses.replace(last, data=data)], net.activation)

    verdict = en.verify(wrong, x, y)
    assert verdict.status == "refuted"
    assert not verdict
    assert (verdict.input, verdict.expected) == (x[verdict.row], y[verdict.row])
    assert verdict.got == fmt.next_up(verdict.expected)
    assert_replays(wrong, verdict)


def test_a_dead_neuron_that_overflows_is_found_in_a_large_network():
    fmt = en.Format("float8_e5m2")
    x, y = fmt.values(), random_targets(fmt, 247)
    built = en.construct(x, y, en.Activation("relu", fmt))
    (w0, b0), (w1, b1), *rest = [(layer.to_dense(), layer.bias) for layer in built.layers]
    first = np.vstack([doubles(w0), [1.25]]), np.r_[doubles(b0), 0]
    second = np.c_[doubles(w1), np.zeros(len(w1))], b1
    net = en.Network([first, second, *rest], built.activation)

    verdict = en.verify(net, x, y)
    assert verdict.input == 49152
    assert math.isnan(verdict.got)
    assert en.verify(net, x[:-2], y[:-2])


def summation(terms, bias=0):
    return network(FLOAT16, [([[1] * len(terms)], [bias])]), [terms]


def test_scopes_are_nested():
    net, x = summation([2048, 1], bias=-2048)
    assert en.verify(net, x, [0], under=en.Execution())
    assert en.verify(net, x, [0], under="any-order")
    assert en.verify(net, x, [0]).got == 1


def test_a_tree_that_no_sequential_order_matches():
    net, x = summation([2048, 1, 1, 3])
    assert en.verify(net, x, [2052], under=en.Execution("pairwise"))
    verdict = en.verify(net, x, [2052], under="any-order")
    assert verdict.got == 2054
    assert_replays(net, verdict)


def test_bounds_that_close_on_infinity_may_still_hide_nan():
    net = network(FLOAT16, [([[2, -1, -1]], [0])])
    assert math.isnan(en.verify(net, [[65504] * 3], [math.inf], under="any-order").got)


def test_long_sums_that_are_exact_in_any_order_are_proved():
    net, x = summation(list(range(-20, 41)))
    assert en.verify(net, x, [610])


def test_flushing_is_a_scope_of_its_own():
    net, x = summation([2.0**-20])
    assert en.verify(net, x, x)
    assert en.verify(
        net, x, x, under=en.Scope(may_flush_subnormals=True)
    ).execution.flush_subnormals


def test_a_band_is_refuted_by_the_member_that_misses():
    band = en.Activation.any_of(
        en.Activation("relu", "float16"), en.Activation("identity", "float16")
    )
    net = en.Network([([[1]], [0])] * 2, band)
    for under in ("portable", en.Execution()):
        assert en.verify(net, [2], [2], under=under)
        verdict = en.verify(net, [2, -1], [2, 0], under=under)
        assert (verdict.member, verdict.got) == (1, -1)


def test_an_unknown_verdict_is_neither_true_nor_false():
    """Each member alone gives 0, and only a mixture of them would not."""
    band = en.Activation.any_of(
        en.Activation("relu", "float16"), en.Activation("identity", "float16")
    )
    net = en.Network([([[1], [1]], [0, 0]), ([[1, -1]], [0])], band)
    for under in ("portable", en.Execution()):
        verdict = en.verify(net, [-1], [0], under=under)
        assert verdict.status == "unknown"
        assert "bounded only by [-1.0, 1.0]" in str(verdict)
        with pytest.raises(en.ExactnetError, match="neither true nor false"):
            bool(verdict)


def test_a_table_that_tells_the_zeros_apart_gives_no_false_refutation():
    bits = np.arange(256)
    bits[0x80] = 0x3C  # -0 gives 1, and all else is the identity.
    net = en.Network([([[-1]], [-0.0]), ([[1]], [0])], en.Activation.from_table(bits, "e5m2"))
    statuses = [en.verify(net, [0], [y], under=en.Execution()).status for y in (0, 1, 2)]
    assert statuses == ["unknown", "unknown", "refuted"]


def test_output_bounds_show_two_executions_that_differ():
    net, _ = summation([0] * 4)
    x = [[1, 2, 3, 4], [2048, 1, 1, 3]]
    bounds = en.output_bounds(net, x)
    assert (bounds.least.tolist(), bounds.greatest.tolist()) == ([[10], [2052]], [[10], [2054]])
    found = bounds.difference
    assert [net(x, under=each)[found.row, found.output] for each in found.executions] == [
        2052,
        2054,
    ]
    assert en.output_bounds(net, x[:1]).difference is None


def test_the_table_must_fit_the_network():
    net, x = summation([1, 2])
    with pytest.raises(ValueError, match="1 outputs but y has 2"):
        en.verify(net, x, [[3, 3]])
    with pytest.raises(ValueError, match="2 inputs but x has 1"):
        en.verify(net, [1, 2], [3, 3])
