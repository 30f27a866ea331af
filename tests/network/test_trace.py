"""`Network.trace` and `Network.parameter_count`."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.exact import E5M2, FLOAT16
from support import ORDERS, assert_same_values, dense_layers, network, points_for, reference

RELU = en.Activation("relu", "float16")


@settings(max_examples=60)
@given(st.data())
def test_each_layer_is_what_exact_fractions_give(data):
    exact = data.draw(st.sampled_from([E5M2, FLOAT16]))
    name, order = data.draw(st.sampled_from(["relu", "gelu"])), data.draw(st.sampled_from(ORDERS))
    layers = data.draw(dense_layers(exact, widest=4, deepest=4))
    point, activate = data.draw(points_for(layers, exact)), reference(name, exact)
    net = network(exact, layers, name)
    trace = net.trace([point], en.Execution(order))
    assert len(trace) == len(layers)
    for depth, values in enumerate(trace, 1):
        before = dense.run(exact, layers[:depth], activate, point, order)
        assert_same_values(values.before, [before])
        assert_same_values(
            values.after, [list(map(activate, before)) if depth < net.depth else before]
        )
    assert net.parameter_count == sum(np.size(weights) + len(bias) for weights, bias in layers)


def test_a_nan_spreads_in_its_own_row_alone():
    layers = [([[2], [1]], [0, 0]), ([[0, 1], [1, 0]], [0, 0]), ([[0, 1], [0, 0]], [0, 5])]
    net = en.Network(layers, RELU)
    first, second, last = net.trace([3, 60000])
    assert_same_values(first.after, [[6, 3], [math.inf, 60000]])
    assert_same_values(second.after, [[3, 6], [math.nan, math.inf]])
    assert_same_values(last.after, [[6, 5], [math.nan, math.nan]])
    assert_same_values(last.after, net([3, 60000]))
    assert type(last) is en.LayerValues
    assert last.before.dtype == last.after.dtype == np.float16


def test_a_member_of_a_band():
    band = en.Activation.any_of(RELU, en.Activation("identity", "float16"))
    net = en.Network([([[1]], [0]), ([[1]], [1])], band)
    assert [net.trace([-3], member=member)[-1].after.item() for member in (0, 1)] == [1, -2]


def test_no_rows():
    net = en.Network([([[1], [2]], [0, 0]), ([[1, 1]], [1])], RELU)
    assert [values.after.shape for values in net.trace([])] == [(0, 2), (0, 1)]


def test_bad_input():
    net = en.Network([(np.ones((4096, 1)), np.zeros(4096))], RELU)
    for x, message in [
        ([math.nan], "inputs must be numbers"),
        ([0.1], "not a float16"),
        ([[1, 2]], "has 1 inputs"),
    ]:
        with pytest.raises(en.InputError, match=message):
            net.trace(x)
    with pytest.raises(en.InputError, match="there is no member 1"):
        net.trace([1], member=1)
    with pytest.raises(en.LimitError, match="a trace of 40,000 rows and 4,096 neurons"):
        net.trace(np.zeros(40_000))
