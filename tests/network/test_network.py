import dataclasses
import math

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Exact
from support import (
    ORDERS,
    assert_same_bits,
    by_tier,
    dense_layers,
    doubles,
    network,
    points_for,
    random_targets,
    reference,
)

RELU = en.Activation("relu", "float16")


@settings(max_examples=by_tier(130, 400))
@given(st.data())
def test_every_execution_matches_fractions(data):
    exact = data.draw(
        st.sampled_from([Exact(3, 2), E4M3, E5M2, FLOAT16, BFLOAT16, FLOAT32, FLOAT64])
    )
    name = data.draw(st.sampled_from(["identity", "relu", "sigmoid", "sin"]))
    layers = data.draw(dense_layers(exact, widest=7, deepest=3))
    x = data.draw(st.lists(points_for(layers, exact), min_size=1, max_size=3))
    order, fma, flush = data.draw(st.tuples(st.sampled_from(ORDERS), st.booleans(), st.booleans()))
    wide = data.draw(st.sampled_from([exact, FLOAT64] + [FLOAT32] * (exact != FLOAT64)))
    position = data.draw(st.sampled_from(["first", "last", "after-narrowing"]))

    got = network(exact, layers, name)(
        x, under=en.Execution(order, fma, wide.name, position, flush)
    )
    options = {"fma": fma, "wide": wide, "bias_position": position, "flush": flush}
    assert_same_bits(
        got, [dense.run(exact, layers, reference(name, exact), row, order, **options) for row in x]
    )


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("fma", [False, True])
def test_a_sparse_row_follows_the_tree_of_its_whole_width(order, fma):
    rng = np.random.default_rng(2)
    weights = doubles(np.float16(rng.normal(size=(20, 150)) * (rng.random((20, 150)) < 0.05)))
    x, bias = doubles(np.float16(rng.normal(size=150))), doubles(np.float16(rng.normal(size=20)))
    net = network(FLOAT16, [(scipy.sparse.coo_array(weights), bias)])
    expected = dense.run(
        FLOAT16, [(weights.tolist(), bias.tolist())], None, x.tolist(), order, fma=fma
    )
    assert_same_bits(net([x], under=en.Execution(order, fma))[0], expected)


@pytest.mark.parametrize(
    "name", ["float16", "bfloat16", "float32", "float8_e4m3", "e6m5", "float8_e5m2fnuz"]
)
@pytest.mark.parametrize("accumulator", [None, "float32"])
def test_back_ends_agree(name, accumulator, backend):
    fmt, rng = en.Format(name), np.random.default_rng(3)
    shapes = [(37, 5), (9, 37), (2, 9)]
    layers = [
        (fmt.round(rng.normal(size=shape)), fmt.round(rng.normal(size=shape[0])))
        for shape in shapes
    ]
    net, x = en.Network(layers, en.Activation("relu", fmt)), random_targets(fmt, (131, 5))
    executions = [
        en.Execution(order, fma, accumulator, position)
        for order, position in zip(ORDERS, ["last", "first", "after-narrowing"], strict=True)
        for fma in (False, True)
    ]
    got = [net(x, under=execution) for execution in executions]
    en.set_backend("soft")
    assert_same_bits(got, [net(x, under=execution) for execution in executions])


def test_orders_differ():
    net = network(FLOAT16, [([[1, 1, 1, 1]], [0])])
    results = [net([[1, 2048, 1, 1]], under=en.Execution(order)).item() for order in ORDERS]
    assert results == [2048, 2052, 2050]


def test_an_infinity_that_no_weight_reads_still_spoils_the_output():
    net = en.Network([([[1], [2]], [0, 0]), ([[1, 0]], [0])], RELU)
    assert_same_bits(net([1, 40000, -40000]), [[1], [math.nan], [0]])


def test_a_batch_gives_what_each_input_gives_alone():
    """A batch runs on specialised parts of the network, and one input on all of it."""
    fmt, rng = en.Format("float8_e5m2"), np.random.default_rng(4)
    x = fmt.values()
    built = en.construct(x, random_targets(fmt, len(x)), en.Activation("gelu", fmt))
    layers = []
    for layer in built.layers:
        data = layer.data.copy()
        data[rng.integers(len(data))] = (
            rng.choice(x[np.abs(doubles(x)) <= 64]) if layers else data[0]
        )
        layers.append(dataclasses.replace(layer, data=data if layers else layer.data))
    # One comparator now overflows on part of the domain.
    layers[1].data[len(x) // 2] = fmt.greatest
    net, inputs = en.Network(layers, built.activation), np.r_[doubles(x), math.inf]
    for execution in (en.Execution("pairwise"), en.Execution(fma=True, accumulator="float32")):
        together = doubles(net(inputs, under=execution))
        assert 1 < np.isnan(together).sum() < len(x) - 50
        assert_same_bits(together, [net(point, under=execution) for point in inputs])


def test_layers_show_their_weights():
    net = en.Network([([[0, 2], [0, 0], [3, -0.0]], [1, 2, 3])], RELU)
    (layer,) = net.layers
    assert (layer.shape, net.widths, net.depth, net.weight_count) == ((3, 2), (2, 3), 1, 2)
    assert [each.tolist() for each in (layer.indptr, layer.indices, layer.data)] == [
        [0, 1, 1, 2],
        [1, 0],
        [2, 3],
    ]
    assert layer.to_dense().tolist() == [[0, 2], [0, 0], [3, 0]]
    assert layer.bias.dtype == layer.to_dense().dtype == np.float16
    assert net(np.empty((0, 2))).shape == (0, 3)


def sparse(indptr, indices, data):
    return en.Network([en.Layer((2, 3), indptr, indices, data, [0, 0])], RELU)


def test_sparse_columns_may_come_in_any_order():
    assert sparse([0, 2, 3], [2, 0, 1], [1, 2, 0]).layers[0].to_dense().tolist() == [
        [2, 0, 1],
        [0, 0, 0],
    ]


ONE = ([[1.0]], [0.0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.Network([], RELU), "at least one layer"),
        (lambda: en.Network([ONE], "relu"), "must be an exactnet.Activation"),
        (lambda: en.Network([np.ones((2, 2))], RELU), "layer 0 must be a pair"),
        (lambda: en.Network([([1.0], [0.0])], RELU), r"shape \(1,\)"),
        (lambda: en.Network([([[1.0]], [0, 0])], RELU), r"bias has shape \(2,\)"),
        (lambda: en.Network([(np.ones((1, 0)), [0])], RELU), "0 inputs"),
        (lambda: en.Network([ONE, ([[1, 1]], [0])], RELU), "1 outputs but layer 1 has 2 inputs"),
        (lambda: en.Network([ONE, ([[0.1]], [0])], RELU), r"weights\[0, 0\] of layer 1 is 0.1"),
        (lambda: en.Network([([[1]], [math.inf])], RELU), r"bias\[0\] of layer 0 is inf"),
        (lambda: sparse([0, 2, 1], [0], [1]), "indptr must rise"),
        (lambda: sparse([0, 1, 1], [3], [1]), "column 3"),
        (lambda: sparse([0, 1, 1], [-1], [1]), r"indices\[0\] is -1"),
        (lambda: sparse([0, 2, 2], [1, 1], [1, 1]), "two weights in column 1"),
        (lambda: en.Network([ONE], RELU)([[1, 2]]), "1 inputs but x has 2"),
        (lambda: en.Network([ONE], RELU)([1, math.nan]), r"x\[1\] is nan"),
        (lambda: en.Network([ONE], RELU)([0.3]), r"x\[0\] is 0.3"),
        (lambda: en.Network([ONE], RELU)([1], under="portable"), "one Execution"),
        (lambda: en.Network([ONE], RELU)([1], member=1), "no member 1"),
        (
            lambda: en.Network([ONE], RELU)([1], en.Execution(accumulator="bf16")),
            "cannot represent",
        ),
        (
            lambda: en.Network([ONE], en.Activation("relu", "float8_e5m2fnuz"))(
                [1], en.Execution(accumulator="float16", flush_subnormals=True)
            ),
            "would lose normal values",
        ),
        (lambda: en.Execution(order="sideways"), 'unknown order "sideways"'),
        (lambda: en.Execution(bias_position="middle"), '"middle"'),
        (lambda: en.Execution(fma="no"), "True or False"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(en.ExactnetError, match=message):
        call()


def test_arrays_need_not_be_aligned():
    x = np.frombuffer(b"\0" + np.arange(6.0).tobytes(), offset=1).reshape(2, 3)
    assert not x.flags.aligned
    net = en.Network.from_steps([(x, x[0, :2])], "float64")
    assert net(x).tolist() == (x @ x.T + x[0, :2]).tolist()
    assert en.matmul(x, x.T).tolist() == (x @ x.T).tolist()
